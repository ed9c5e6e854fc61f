#include "io/NetCdfWriter.h"

#include "io/NetCdfCoordinates.h"
#include "io/NetCdfLibrary.h"
#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Endian.h"

#include <bit>
#include <cmath>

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

/// With a named axis for each of the stored tensor.
Labels completeAxes(const OutputVariable &variable) {
  const runtime::TensorInfo &tensor = variable.tensor;
  Labels labels = variable.labels;
  labels.axes.resize(tensor.shape.size());
  if (tensor.isComplex)
    labels.axes.back().name = "complex";
  for (auto [index, axis] : llvm::enumerate(labels.axes))
    if (axis.name.empty())
      axis.name = tensor.name + "_axis" + std::to_string(index);
  return labels;
}

class Writer {
public:
  /// Without a file, the variables can only be defined.
  Writer(StagedFile *file, bool isVersion4, const std::vector<OutputVariable> &variables)
      : file(file), isInMemory(isVersion4 || !file),
        mode(isVersion4 ? Nc::kVersion4 : Nc::kLargeOffsets), variables(variables) {
    int64_t bytes = 0;
    std::set<std::string> names;
    for (const OutputVariable &variable : variables) {
      names.insert(variable.tensor.name);
      bytes += variable.tensor.getBytes();
      if (!isVersion4 && variable.tensor.getBytes() > kMostClassicBytes)
        mode = Nc::kLargeVariables;
    }
    if (isVersion4)
      runtime::checkMemoryFits(bytes, "a NetCDF-4 file");
    // The library reads and writes whole blocks, also to change the count of steps.
    size_t blockBytes = std::clamp<size_t>(std::bit_floor(size_t(bytes) / 16), 1 << 12, 1 << 18);
    if (isInMemory)
      Nc::call(&Nc::createMemory, "output", mode, size_t(0), &id);
    else
      Nc::call(&Nc::create, file->getHandlePath().c_str(), mode, size_t(0), &blockBytes, &id);
    coordinates.emplace(id, std::move(names));
  }
  Writer(const Writer &) = delete;
  Writer &operator=(const Writer &) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only the first load of the library can throw.
  ~Writer() {
    if (id >= 0)
      Nc::attempt(&Nc::abort, id);
  }

  /// Before `define`. It puts this axis, with no limit, in front of all variables.
  void defineSteps(const Coordinate &axis) { steps = coordinates->defineUnlimited(axis); }

  void define() {
    int earlier = 0;
    Nc::call(&Nc::setFill, id, int(Nc::kNoFill), &earlier);
    setAttribute(id, Nc::kGlobal, "Conventions", "CF-1.8");
    setAttribute(id, Nc::kGlobal, "source", "sphere " SPHERE_VERSION);
    for (const OutputVariable &variable : variables) {
      try {
        ids.push_back(define(variable));
      } catch (const Error &error) {
        throw Error("'" + variable.tensor.name + "': " + error.what());
      }
    }
  }

  void writeCoordinates() {
    Nc::call(&Nc::endDefinitions, id);
    coordinates->write();
  }

  /// The count of steps in the file changes last.
  void writeStep(size_t step, double coordinate, const FetchValues &fetch) {
    size_t count = 1;
    Nc::call(&Nc::write, id, steps->second, &step, &count, &coordinate);
    for (size_t index = 0; index < variables.size(); ++index)
      writeSlabs(index, fetch, step);
    Nc::call(&Nc::flush, id);
  }

  [[nodiscard]] bool hasWideCounts() const { return mode == Nc::kLargeVariables; }

  void write(const FetchValues &fetch) {
    writeCoordinates();
    for (size_t index = 0; index < variables.size(); ++index)
      writeSlabs(index, fetch, 0);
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
  int define(const OutputVariable &variable) {
    const runtime::TensorInfo &tensor = variable.tensor;
    if (tensor.getElementCount() == 0)
      throw Error("a NetCDF variable cannot be empty");
    std::vector<int> own;
    if (steps)
      own.push_back(steps->first);
    Labels labels = completeAxes(variable);
    for (auto [axis, length] : llvm::zip(labels.axes, tensor.shape))
      own.push_back(coordinates->define(axis, length));
    int type = std::array{Nc::kFloat, Nc::kDouble}.at(size_t(tensor.element));
    int defined = 0;
    Nc::call(&Nc::defineVariable, id, tensor.name.c_str(), type, int(own.size()), own.data(),
             &defined);
    double gap = NAN;
    Nc::call(&Nc::writeNumbers, id, defined, "_FillValue", type, size_t(1), &gap);
    if (!labels.units.empty())
      setAttribute(id, defined, "units", labels.units);
    coordinates->attach(defined, labels, tensor.shape);
    return defined;
  }

  /// A slab is whole along the last axes, and so is one stretch of positions.
  void writeSlabs(size_t index, const FetchValues &fetch, size_t step) const {
    const runtime::TensorInfo &tensor = variables[index].tensor;
    for (int64_t position = 0; position < tensor.getElementCount();) {
      // The first entry is for the axis of steps, and the last so that a scalar has a list too.
      std::vector<size_t> start(tensor.shape.size() + 2, step);
      std::vector<size_t> counts(start.size(), 1);
      int64_t size = 1;
      int64_t stride = 1;
      for (size_t axis = tensor.shape.size(); axis-- > 0; stride *= tensor.shape[axis]) {
        int64_t first = position / stride % tensor.shape[axis];
        int64_t count = std::clamp<int64_t>(kSlabValues / stride, 1, tensor.shape[axis] - first);
        start[axis + 1] = first;
        counts[axis + 1] = count;
        size *= count;
      }
      Nc::call(&Nc::write, id, ids[index], &start[steps ? 0 : 1], &counts[steps ? 0 : 1],
               fetch(index, {position, position + size}).data());
      position += size;
    }
  }

  StagedFile *file;
  bool isInMemory;
  int mode;
  const std::vector<OutputVariable> &variables;
  int id = -1;
  std::vector<int> ids;
  std::optional<NetCdfCoordinates> coordinates;
  /// The dimension of the steps, and its variable.
  std::optional<std::pair<int, int>> steps;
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

class GrowingNetCdf final : public GrowingFile {
public:
  GrowingNetCdf(const fs::path &path, std::vector<OutputVariable> ownVariables,
                const StepLength &length)
      : GrowingFile(path), variables(std::move(ownVariables)), stepLength(length.amount),
        writer(std::in_place, &staged, /*isVersion4=*/false, variables),
        countBytes(writer->hasWideCounts() ? 8 : 4) {
    Coordinate axis{"step", {}, {{"long_name", "steps since the start"}}};
    if (!length.units.empty())
      axis.attributes = {{"long_name", "time since the start"},
                         {"standard_name", "forecast_period"},
                         {"units", length.units}};
    writer->defineSteps(axis);
    writer->define();
    writer->writeCoordinates();
  }

private:
  void writeStep(int64_t step, const FetchValues &fetch) override {
    nameFailures(path, [&] { writer->writeStep(step, double(step + 1) * stepLength, fetch); });
  }

  /// The library cannot take a step back. The count follows the four bytes that name the format.
  void writeCount(int64_t steps) override {
    std::array<char, 8> count{};
    llvm::support::endian::write64be(count.data(), steps);
    write({count.end() - countBytes, count.end()}, 4);
  }

  void release() override { writer.reset(); }

  std::vector<OutputVariable> variables;
  double stepLength;
  std::optional<Writer> writer;
  int countBytes;
};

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

std::unique_ptr<GrowingFile> growNetCdf(const fs::path &path, std::vector<OutputVariable> variables,
                                        const StepLength &length) {
  std::unique_ptr<GrowingFile> file;
  nameFailures(path, [&] {
    if (getExtension(path) == ".nc4")
      throw Error("a NetCDF-4 file would not survive an interruption; write the steps to a file "
                  "that ends in .nc");
    file = std::make_unique<GrowingNetCdf>(path, std::move(variables), length);
  });
  return file;
}

} // namespace sphere::files
