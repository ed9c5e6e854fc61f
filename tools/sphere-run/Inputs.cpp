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

/// Splits FILE:VARIABLE, unless a file has the whole name.
std::pair<std::string, std::string> splitSource(const std::string &source) {
  auto [path, variable] = llvm::StringRef(source).rsplit(':');
  if (std::error_code ignored;
      variable.empty() || variable.starts_with("//") || std::filesystem::exists(source, ignored))
    return {source, ""};
  return {path.str(), variable.str()};
}

std::string describeMisfit(const files::StoredArray &array, const std::vector<int64_t> &expected) {
  std::string text = "its shape is " + formatShape(array.shape) + ", but the graph expects " +
                     formatShape(expected);
  std::optional<tables::Grid> grid = array.labels.findGrid();
  if (!grid)
    return text;
  text += "; its grid is " + files::nameGrid(*grid);
  if (grid->kind == tables::GridKind::Octahedral)
    text += ", a reduced Gaussian grid";
  auto names = llvm::map_range(llvm::drop_end(array.labels.axes, grid->getRank()),
                               [](auto &axis) { return axis.name; });
  return names.empty() || (*names.begin()).empty()
             ? text
             : text + ", and --select picks from its axes " + llvm::join(names, ", ");
}

} // namespace

Buffers::Buffers(const std::vector<runtime::TensorInfo> &tensors) {
  for (const runtime::TensorInfo &tensor : tensors)
    data.push_back(owners.emplace_back(tensor.getBytes()).data());
}

Inputs::Inputs(const CommandLine &line, const Program &program)
    : weights(line, program), buffers(program.getSignature().inputs), labels(program.getAxes()) {
  const std::vector<runtime::TensorInfo> &tensors = program.getSignature().inputs;
  for (const auto &[name, source] : line.inputs)
    findTensor(tensors, name, "input");
  auto checkIsRead = [&](const char *flag, const auto &given) {
    for (const std::string &name : llvm::make_first_range(given))
      if (findTensor(tensors, name, "input"); !line.inputs.contains(name))
        throw Error(flag + (" is given for '" + name + "', which is not read from a file"));
  };
  checkIsRead("--fill", line.fills);
  checkIsRead("--grid", line.grids);
  checkIsRead("--select", line.selections);
  for (const runtime::TensorInfo &tensor : tensors)
    if (!line.seed && !line.inputs.contains(tensor.name) && !weights.holds(tensor.name))
      throw Error("input '" + tensor.name + "' is missing; " +
                  (line.weights.empty()
                       ? "give --input " + tensor.name + "=FILE or --random-inputs SEED"
                       : weights.explainAbsence(tensor.name)));
  for (auto [i, tensor] : llvm::enumerate(tensors)) {
    if (weights.holds(tensor.name))
      weights.read(tensor, buffers.data[i]);
    else if (!line.inputs.contains(tensor.name))
      fillNormal(tensor, buffers.data[i], line.seed.value_or(0), i);
    else
      read(line, tensor, buffers.data[i]);
  }
  for (const std::string &doubt : labels.compare())
    warnings += "sphere-run: warning: " + doubt + "\n";
}

void Inputs::read(const CommandLine &line, const runtime::TensorInfo &tensor, void *data) {
  try {
    files::Filler filler{openInput(line, tensor.name)};
    files::StoredArray &array = filler.array;
    runtime::TensorInfo whole = tensor.getWhole();
    if (array.isComplex != tensor.isComplex)
      throw Error(array.isComplex ? "it is complex, but the graph expects real numbers"
                                  : "it is real, but the graph expects complex numbers");
    if (!array.reshape(whole.getHostShape()))
      throw Error(describeMisfit(array, whole.getHostShape()));
    labels.add(tensor.name, array);
    if (std::optional<tables::Grid> grid = array.labels.findGrid())
      notes += "read " + tensor.name + " on " + files::nameGrid(*grid) +
               (grid->isRectangular()
                    ? llvm::formatv(", from longitude {0:F3}\n", grid->getFirstLongitude()).str()
                    : "\n");
    if (auto fill = line.fills.find(tensor.name); fill != line.fills.end())
      filler.fill = fill->second;
    fillPart(tensor, data, [&](int64_t position) { return filler(position); });
    // The rank that reports has the first part, and must count the gaps of the others too.
    bool reports = tensor.shard.term == 0 && tensor.shard.replica == 0 &&
                   llvm::all_of(tensor.shard.offset, [](int64_t offset) { return offset == 0; });
    if (!filler.fill || !reports)
      return;
    int64_t count = whole.getElementCount();
    if (tensor.getElementCount() < count) {
      filler.filled = 0;
      llvm::for_each(llvm::seq(count), std::ref(filler));
    }
    std::string filled = "in input '" + tensor.name + "', " + filler.describe(count) + "\n";
    if (filler.filled == count && count > 0)
      warnings += "sphere-run: warning: " + filled;
    else
      notes += filled;
  } catch (const Error &error) {
    throw Error("cannot read '" + line.inputs.at(tensor.name) + "' for input '" + tensor.name +
                "': " + error.what());
  }
}

bool isStream(const std::string &source) {
  std::string path = splitSource(source).first;
  std::error_code ignored;
  return path == "-" || std::filesystem::is_other(path, ignored);
}

files::StoredArray openInput(const CommandLine &line, const std::string &name) {
  auto [path, variable] = splitSource(line.inputs.at(name));
  files::ReadOptions options{variable};
  if (line.grids.contains(name))
    options.grid = line.grids.at(name);
  if (line.selections.contains(name))
    options.selections = line.selections.at(name);
  return files::openArray(path, options);
}

std::map<std::string, std::optional<double>> findFirstLongitudes(const CommandLine &line) {
  auto find = [&](const std::string &name) -> std::optional<double> {
    try {
      std::optional<tables::Grid> grid = openInput(line, name).labels.findGrid();
      return grid ? grid->firstLongitude : std::nullopt;
    } catch (const Error &) {
      // The reading of the file reports that, once the graph is known to be right.
      return std::nullopt;
    }
  };
  std::map<std::string, std::optional<double>> longitudes;
  for (const auto &[name, source] : line.inputs)
    longitudes[name] = isStream(source) ? std::nullopt : find(name);
  return longitudes;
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
