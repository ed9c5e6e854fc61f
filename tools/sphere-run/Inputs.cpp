#include "tools/sphere-run/Inputs.h"

#include "dialect/ir/Dialect.h"
#include "io/Globe.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "tools/sphere-run/ShardRows.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <filesystem>
#include <numbers>

namespace sphere::run {
namespace {

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

template <typename At> void fillPart(const runtime::TensorInfo &tensor, void *data, const At &at) {
  if (tensor.shard.term != 0)
    return;
  tensor.visit(data, [&](auto elements) {
    forEachRow(tensor, {0, std::ssize(elements)}, [&](Interval local, int64_t global) {
      for (int64_t i = local.begin; i < local.end; ++i)
        elements[i] = at(global++);
    });
  });
}

/// The numbers depend only on the seed, the argument and the global position.
void fillNormal(const runtime::TensorInfo &tensor, void *data, uint64_t seed, uint64_t argument) {
  constexpr uint64_t kStep = 0x9E3779B97F4A7C15;
  uint64_t stream = scramble(scramble(seed + kStep) + argument);
  fillPart(tensor, data, [&](uint64_t position) {
    uint64_t bits = scramble(stream + position * kStep);
    double radius = std::sqrt(-2 * std::log((double(bits >> 32) + 0.5) * 0x1p-32));
    return radius * std::cos(2 * std::numbers::pi * double(uint32_t(bits)) * 0x1p-32);
  });
}

} // namespace

Buffers::Buffers(const std::vector<runtime::TensorInfo> &tensors) {
  for (const runtime::TensorInfo &tensor : tensors)
    data.push_back(owners.emplace_back(tensor.getBytes()).data());
}

Inputs::Inputs(const CommandLine &line, const Program &program)
    : weights(line, program), buffers(program.getSignature().inputs) {
  const std::vector<runtime::TensorInfo> &tensors = program.getSignature().inputs;
  for (const auto &[name, source] : line.inputs)
    findTensor(tensors, name, "input");
  for (const auto &[name, value] : line.fills)
    if (findTensor(tensors, name, "input"); !line.inputs.contains(name))
      throw Error("--fill is given for '" + name + "', which is not read from a file");
  for (const runtime::TensorInfo &tensor : tensors)
    if (!line.seed && !line.inputs.contains(tensor.name) && !weights.holds(tensor.name))
      throw Error("input '" + tensor.name + "' is missing; " +
                  (line.weights.empty()
                       ? "give --input " + tensor.name + "=FILE or --random-inputs SEED"
                       : weights.explainAbsence(tensor.name)));
  for (auto [i, tensor] : llvm::enumerate(tensors)) {
    auto source = line.inputs.find(tensor.name);
    auto fill = line.fills.find(tensor.name);
    if (weights.holds(tensor.name))
      weights.read(tensor, buffers.data[i]);
    else if (source == line.inputs.end())
      fillNormal(tensor, buffers.data[i], line.seed.value_or(0), i);
    else
      read(source->second, fill == line.fills.end() ? std::nullopt : std::optional(fill->second),
           tensor, buffers.data[i], program.getGrids());
  }
}

void Inputs::read(const std::string &source, std::optional<double> fill,
                  const runtime::TensorInfo &tensor, void *data, const FieldGrids &grids) {
  try {
    auto [path, variable] = splitSource(source);
    files::StoredArray array = files::openArray(path, variable, fill);
    std::vector<int64_t> expected = tensor.getWhole().getHostShape();
    if (array.isComplex != tensor.isComplex)
      throw Error(array.isComplex ? "it is complex, but the graph expects real numbers"
                                  : "it is real, but the graph expects complex numbers");
    if (dropLeadingOnes(array.shape) != dropLeadingOnes(expected))
      throw Error(
          "its shape is " + formatShape(array.shape) + ", but the graph expects " +
          formatShape(expected) +
          (array.coordinates ? "; its grid is " + files::spell(array.coordinates->grid) : ""));
    if (array.coordinates)
      addField({tensor.name, array.shape, *array.coordinates, array.units}, grids);
    fillPart(tensor, data, array.at);
  } catch (const Error &error) {
    throw Error("cannot read '" + source + "' for input '" + tensor.name + "': " + error.what());
  }
}

// Every op turns with the globe, so a first longitude other than 0 is harmless if all share it.
void Inputs::addField(Field field, const FieldGrids &grids) {
  const files::Coordinates &own = field.coordinates;
  auto expected = llvm::make_second_range(llvm::make_range(grids.inputs.equal_range(field.name)));
  auto fits = [&](const tables::Grid &grid) { return files::haveSameRings(grid, own.grid); };
  if (!expected.empty() && llvm::none_of(expected, fits))
    throw Error("its grid is " + files::spell(own.grid) + ", but the graph takes it to be " +
                files::spell(*expected.begin()));
  for (const Field &other : fields) {
    double step = 360 / double(std::max(own.grid.nlon, other.coordinates.grid.nlon));
    if (std::abs(own.firstLongitude - other.coordinates.firstLongitude) >
        files::kToleranceInSteps * step)
      throw Error(llvm::formatv("its columns start at longitude {0:F3}, but those of input '{1}' "
                                "at {2:F3}",
                                own.firstLongitude, other.name, other.coordinates.firstLongitude));
  }
  fields.push_back(std::move(field));
}

std::string Inputs::summarise() const {
  std::string text;
  for (const Field &field : fields)
    text += llvm::formatv("read {0} on {1}, from longitude {2:F3}\n", field.name,
                          files::spell(field.coordinates.grid), field.coordinates.firstLongitude);
  return text + weights.summarise();
}

std::pair<std::string, std::string> splitSource(const std::string &source) {
  auto [path, variable] = llvm::StringRef(source).rsplit(':');
  if (std::error_code ignored; variable.empty() || std::filesystem::exists(source, ignored))
    return {source, ""};
  return {path.str(), variable.str()};
}

size_t findTensor(const std::vector<runtime::TensorInfo> &tensors, const std::string &name,
                  const std::string &role) {
  auto names = llvm::map_range(tensors, [](const runtime::TensorInfo &each) { return each.name; });
  if (auto found = llvm::find(names, name); found != names.end())
    return found - names.begin();
  throw Error("the graph has no " + role + " '" + name + "'; it has: " + llvm::join(names, ", ") +
              suggest(name, names));
}

std::vector<int64_t> dropLeadingOnes(std::span<const int64_t> shape) {
  return {std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }), shape.end()};
}

} // namespace sphere::run
