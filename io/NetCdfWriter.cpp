#include "io/NetCdfWriter.h"

#include "io/Globe.h"
#include "io/NetCdfLibrary.h"
#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <set>

namespace fs = std::filesystem;

namespace sphere::files {
namespace {

using Nc = NetCdfLibrary;

constexpr int64_t kSlabValues = 1 << 20;
/// Of a variable in a file with 64-bit offsets, which more programs read than its successor CDF-5.
constexpr int64_t kMostClassicBytes = (int64_t(1) << 32) - 4;

std::string getExtension(const fs::path &path) {
  return llvm::StringRef(path.extension().string()).lower();
}

/// An axis without a name gets one from its variable.
std::vector<Axis> listAxes(const OutputVariable &variable) {
  const runtime::TensorInfo &tensor = variable.tensor;
  std::vector<Axis> axes(tensor.shape.size());
  if (const std::optional<Coordinates> &where = variable.coordinates) {
    llvm::copy(where->axes, axes.begin());
    size_t rings = tensor.getHostShape().size() - 2;
    axes[rings] = {"lat",
                   listLatitudes(where->grid),
                   {{"units", "degrees_north"}, {"standard_name", "latitude"}, {"axis", "Y"}}};
    axes[rings + 1] = {"lon",
                       listLongitudes(*where),
                       {{"units", "degrees_east"}, {"standard_name", "longitude"}, {"axis", "X"}}};
  }
  if (tensor.isComplex)
    axes.back().name = "complex";
  for (auto [index, axis] : llvm::enumerate(axes))
    if (axis.name.empty())
      axis.name = tensor.name + "_axis" + std::to_string(index);
  return axes;
}

class Writer {
public:
  /// Without a file, the variables can only be defined.
  Writer(StagedFile *file, bool isVersion4, const std::vector<OutputVariable> &variables)
      : file(file), isInMemory(isVersion4 || !file), variables(variables) {
    int mode = isVersion4 ? Nc::kVersion4 : Nc::kLargeOffsets;
    int64_t bytes = 0;
    for (const OutputVariable &variable : variables) {
      names.insert(variable.tensor.name);
      bytes += variable.tensor.getBytes();
      if (!isVersion4 && variable.tensor.getBytes() > kMostClassicBytes)
        mode = Nc::kLargeVariables;
    }
    if (isVersion4)
      runtime::checkMemoryFits(bytes, "a NetCDF-4 file");
    if (isInMemory)
      Nc::call(&Nc::createMemory, "output", mode, size_t(0), &id);
    else
      Nc::call(&Nc::create, file->getHandlePath().c_str(), mode, &id);
  }
  Writer(const Writer &) = delete;
  Writer &operator=(const Writer &) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only the first load of the library can throw.
  ~Writer() {
    if (id >= 0)
      Nc::attempt(&Nc::abort, id);
  }

  void define() {
    int earlier = 0;
    Nc::call(&Nc::setFill, id, int(Nc::kNoFill), &earlier);
    setAttribute(Nc::kGlobal, "Conventions", "CF-1.8");
    setAttribute(Nc::kGlobal, "source", "sphere " SPHERE_VERSION);
    for (const OutputVariable &variable : variables) {
      try {
        ids.push_back(define(variable));
      } catch (const Error &error) {
        throw Error("'" + variable.tensor.name + "': " + error.what());
      }
    }
  }

  void write(const FetchValues &fetch) {
    Nc::call(&Nc::endDefinitions, id);
    for (const Dimension &dimension : dimensions) {
      size_t start = 0;
      size_t count = dimension.axis.values.size();
      if (count > 0)
        Nc::call(&Nc::write, id, dimension.variable, &start, &count, dimension.axis.values.data());
    }
    for (size_t index = 0; index < variables.size(); ++index)
      writeSlabs(index, fetch);
    if (!isInMemory) {
      // A failure in closing could not be cleaned up, so it is provoked first.
      Nc::call(&Nc::flush, id);
      Nc::call(&Nc::close, std::exchange(id, -1));
      return;
    }
    Nc::Memory memory{};
    Nc::call(&Nc::closeMemory, std::exchange(id, -1), &memory);
    std::unique_ptr<void, decltype(&std::free)> owner(memory.bytes, &std::free);
    file->write({static_cast<const char *>(memory.bytes), memory.size});
  }

private:
  struct Dimension {
    Axis axis;
    int64_t length;
    int id = 0;
    int variable = 0;
  };

  void setAttribute(int variable, const std::string &name, const std::string &text) const {
    Nc::call(&Nc::writeText, id, variable, name.c_str(), text.size(), text.data());
  }

  /// Equal axes are shared, and others with a name that is taken get a number.
  int define(const Axis &axis, int64_t length) {
    for (const Dimension &known : dimensions)
      if (known.length == length && known.axis == axis)
        return known.id;
    std::string name = axis.name;
    for (int number = 2; !names.insert(name).second; ++number)
      name = axis.name + "_" + std::to_string(number);
    Dimension &added = dimensions.emplace_back(axis, length);
    Nc::call(&Nc::defineDimension, id, name.c_str(), size_t(length), &added.id);
    if (!axis.values.empty()) {
      Nc::call(&Nc::defineVariable, id, name.c_str(), int(Nc::kDouble), 1, &added.id,
               &added.variable);
      for (const auto &[key, text] : axis.attributes)
        setAttribute(added.variable, key, text);
    }
    return added.id;
  }

  int define(const OutputVariable &variable) {
    const runtime::TensorInfo &tensor = variable.tensor;
    if (tensor.getElementCount() == 0)
      throw Error("a NetCDF variable cannot be empty");
    std::vector<int> own;
    for (auto [axis, length] : llvm::zip(listAxes(variable), tensor.shape))
      own.push_back(define(axis, length));
    int type = std::array{Nc::kFloat, Nc::kDouble}.at(size_t(tensor.element));
    int defined = 0;
    Nc::call(&Nc::defineVariable, id, tensor.name.c_str(), type, int(own.size()), own.data(),
             &defined);
    if (!variable.units.empty())
      setAttribute(defined, "units", variable.units);
    return defined;
  }

  /// A slab is whole along the last axes, and so is one stretch of positions.
  void writeSlabs(size_t index, const FetchValues &fetch) const {
    const runtime::TensorInfo &tensor = variables[index].tensor;
    for (int64_t position = 0; position < tensor.getElementCount();) {
      // One entry more, so that a scalar has a list too.
      std::vector<size_t> start(tensor.shape.size() + 1);
      std::vector<size_t> counts(start.size(), 1);
      int64_t size = 1;
      int64_t stride = 1;
      for (size_t axis = tensor.shape.size(); axis-- > 0; stride *= tensor.shape[axis]) {
        int64_t first = position / stride % tensor.shape[axis];
        int64_t count = std::clamp<int64_t>(kSlabValues / stride, 1, tensor.shape[axis] - first);
        start[axis] = first;
        counts[axis] = count;
        size *= count;
      }
      Nc::call(&Nc::write, id, ids[index], start.data(), counts.data(),
               fetch(index, {position, position + size}).data());
      position += size;
    }
  }

  StagedFile *file;
  bool isInMemory;
  const std::vector<OutputVariable> &variables;
  int id = -1;
  std::vector<int> ids;
  std::vector<Dimension> dimensions;
  std::set<std::string> names;
};

template <typename Work> void nameFailures(const fs::path &path, Work work) {
  try {
    work();
  } catch (const Error &error) {
    if (llvm::StringRef(error.what()).starts_with("cannot write '"))
      throw;
    throw Error("cannot write '" + path.string() + "': " + error.what());
  }
}

} // namespace

bool namesNetCdf(const fs::path &path) {
  return llvm::is_contained({".nc", ".cdf", ".nc4"}, getExtension(path));
}

void writeNetCdf(StagedFile &file, const fs::path &path,
                 const std::vector<OutputVariable> &variables, const FetchValues &fetch) {
  nameFailures(path, [&] {
    Writer writer(&file, getExtension(path) == ".nc4", variables);
    writer.define();
    writer.write(fetch);
  });
}

void checkNetCdf(const fs::path &path, const std::vector<OutputVariable> &variables) {
  nameFailures(path, [&] { Writer(nullptr, getExtension(path) == ".nc4", variables).define(); });
}

} // namespace sphere::files
