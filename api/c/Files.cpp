// Internal: files for the Python package. No header declares this. All but the values passes as
// JSON, in the form of `toJson`.

#include "api/c/Boundary.h"
#include "io/Globe.h"
#include "io/NetCdfWriter.h"
#include "runtime/AvailableMemory.h"

#include "llvm/Support/JSON.h"

using namespace sphere;
namespace json = llvm::json;

namespace sphere::files {

static bool fromJSON(const json::Value &value, Axis &axis, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("name", axis.name) && fields.map("values", axis.values) &&
         fields.map("attributes", axis.attributes);
}

} // namespace sphere::files

struct sphere_internal_field {
  std::string path;
  files::StoredArray array;
  std::string description;
};

namespace {

json::Value toJson(const files::StoredArray &array) {
  json::Array axes;
  for (const files::Axis &axis : array.coordinates->axes) {
    json::Object attributes;
    for (const auto &[key, text] : axis.attributes)
      attributes[key] = text;
    axes.push_back(json::Object{
        {"name", axis.name}, {"values", axis.values}, {"attributes", std::move(attributes)}});
  }
  return json::Object{
      {"shape", array.shape},
      {"kind", std::string(tables::kGridKindNames[size_t(array.coordinates->grid.kind)])},
      {"first_longitude", array.coordinates->firstLongitude},
      {"units", array.units},
      {"axes", std::move(axes)}};
}

/// The package has checked the grid and the axes against the shape.
files::OutputVariable describeVariable(const json::Value &value, const DLTensor &data) {
  files::OutputVariable variable{c::readType(data.dtype, data.ndim, data.shape, "a field")};
  files::Coordinates &where = variable.coordinates.emplace();
  std::string kind;
  json::Path::Root root;
  json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("name", variable.tensor.name) || !fields.map("kind", kind) ||
      !fields.map("first_longitude", where.firstLongitude) ||
      !fields.map("units", variable.units) || !fields.map("axes", where.axes))
    throw Error("a field has a part of the wrong type: " + llvm::toString(root.getError()));
  where.grid = {
      tables::GridKind(llvm::find(tables::kGridKindNames, kind) - tables::kGridKindNames.begin()),
      data.shape[data.ndim - 2], data.shape[data.ndim - 1]};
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

/// `description` is valid as long as the field.
SPHERE_API sphere_error *sphere_internal_open_field(const char *path, const char *variable,
                                                    const double *fill, int32_t elementBytes,
                                                    sphere_internal_field **opened,
                                                    const char **description) {
  return guardReading(path, [&] {
    auto field = std::make_unique<sphere_internal_field>(
        path, files::openArray(path, variable, fill ? std::optional(*fill) : std::nullopt));
    if (!field->array.coordinates)
      throw Error("a .npy file has no coordinates; use numpy.load");
    runtime::TensorInfo values{.shape = field->array.shape};
    runtime::checkMemoryFits(values.getElementCount() * elementBytes, "the field");
    llvm::raw_string_ostream(field->description) << toJson(field->array);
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
            value = field->array.at(first++);
        });
  });
}

SPHERE_API void sphere_internal_close_field(sphere_internal_field *field) { delete field; }

SPHERE_API sphere_error *sphere_internal_write_fields(const char *path, const char *descriptions,
                                                      const DLTensor *data) {
  return c::guard([&] {
    if (!files::namesNetCdf(path))
      throw Error("cannot write '" + std::string(path) + "': it must end in .nc, .cdf or .nc4");
    llvm::Expected<json::Value> list = json::parse(descriptions);
    if (!list)
      throw Error("cannot describe the fields: " + llvm::toString(list.takeError()));
    std::vector<files::OutputVariable> variables;
    for (const json::Value &description : *list->getAsArray())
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
