// Internal: files for the Python package. No header declares this. All but the values passes as
// JSON.

#include "api/c/Boundary.h"
#include "api/c/Json.h"
#include "io/NetCdfWriter.h"
#include "io/StoredArray.h"
#include "runtime/AvailableMemory.h"

using namespace sphere;
namespace json = llvm::json;

namespace sphere::files {

static bool fromJSON(const json::Value &value, Selection &selection, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("axis", selection.axis) && fields.map("entries", selection.entries);
}

} // namespace sphere::files

struct sphere_internal_field {
  std::string path;
  files::Filler filler;
  std::string description;
};

namespace {

json::Value describeField(const files::StoredArray &array, const tables::Grid &grid) {
  std::vector<files::Coordinate> axes(array.labels.axes.begin(),
                                      array.labels.axes.end() - grid.getRank());
  return json::Object{{"shape", array.shape},
                      {"grid", grid},
                      {"units", array.labels.units},
                      {"axes", axes},
                      {"scalars", array.labels.scalars}};
}

/// The package has checked the grid and the axes against the shape.
files::OutputVariable describeVariable(const json::Value &value, const DLTensor &data) {
  files::OutputVariable variable{c::readType(data.dtype, data.ndim, data.shape, "a field")};
  std::vector<files::Coordinate> axes;
  tables::Grid grid{};
  c::readObject(value, "a field", [&](json::ObjectMapper &fields) {
    return fields.map("name", variable.tensor.name) && fields.map("grid", grid) &&
           fields.map("units", variable.labels.units) && fields.map("axes", axes) &&
           fields.map("scalars", variable.labels.scalars);
  });
  for (const files::Coordinate &axis : axes)
    variable.labels.axes.push_back({axis});
  variable.labels.axes.resize(data.ndim);
  variable.labels.setGrid(grid);
  return variable;
}

template <typename Work> sphere_error *guardReading(const std::string &path, Work work) {
  return c::guard([&] {
    try {
      work();
    } catch (const Error &error) {
      throw Error("cannot read '" + path + "': " + error.what());
    }
  });
}

} // namespace

extern "C" {

/// `request` has the members of `ReadOptions`. `description` is valid until the next call.
SPHERE_API sphere_error *sphere_internal_open_field(const char *path, const char *request,
                                                    const double *fill, int32_t elementBytes,
                                                    sphere_internal_field **opened,
                                                    const char **description) {
  return guardReading(path, [&] {
    files::ReadOptions options;
    c::readObject(c::parseJson(request), "the request", [&](json::ObjectMapper &fields) {
      return fields.map("variable", options.variable) && fields.map("grid", options.grid) &&
             fields.map("selections", options.selections);
    });
    auto field = std::make_unique<sphere_internal_field>(
        path,
        files::Filler{files::openArray(path, options), fill ? std::optional(*fill) : std::nullopt});
    const files::StoredArray &array = field->filler.array;
    std::optional<tables::Grid> grid = array.labels.findGrid();
    if (!grid || array.isComplex)
      throw Error(array.explainGap ? "it is no real field on a global grid; open it with xarray"
                                   : "a .npy file has no coordinates; use numpy.load");
    runtime::TensorInfo values{.shape = array.shape};
    runtime::checkMemoryFits(values.getElementCount() * elementBytes, "the field");
    llvm::raw_string_ostream(field->description) << describeField(array, *grid);
    *description = field->description.c_str();
    *opened = field.release();
  });
}

/// Fills `data` with the values from position `first` on.
SPHERE_API sphere_error *sphere_internal_read_field(sphere_internal_field *field, int64_t first,
                                                    const DLTensor *data) {
  return guardReading(field->path, [&] {
    c::readType(data->dtype, data->ndim, data->shape, "a field")
        .visit(data->data, [&](auto values) {
          for (auto &value : values)
            value = field->filler(first++);
        });
  });
}

/// Gives how many values the fill has replaced, and a sentence that says so.
SPHERE_API sphere_error *sphere_internal_count_filled(sphere_internal_field *field, int64_t *filled,
                                                      const char **description) {
  return guardReading(field->path, [&] {
    *filled = field->filler.filled;
    field->description = field->filler.describe(product(field->filler.array.shape));
    *description = field->description.c_str();
  });
}

SPHERE_API void sphere_internal_close_field(sphere_internal_field *field) { delete field; }

SPHERE_API sphere_error *sphere_internal_write_fields(const char *path, const char *descriptions,
                                                      const DLTensor *data) {
  return c::guard([&] {
    if (!files::namesNetCdf(path))
      throw Error("cannot write '" + std::string(path) + "': it must end in .nc, .cdf or .nc4");
    json::Value list = c::parseJson(descriptions);
    std::vector<files::OutputVariable> variables;
    for (const json::Value &description : *list.getAsArray())
      variables.push_back(describeVariable(description, data[variables.size()]));
    StagedFile file(path);
    files::writeNetCdf(file, path, variables, [&](size_t index, Interval positions) {
      return variables[index].tensor.visit(data[index].data, [&](auto values) {
        auto part = values.subspan(positions.begin, positions.size());
        return std::string(reinterpret_cast<const char *>(part.data()), part.size_bytes());
      });
    });
    file.publish();
  });
}

} // extern "C"
