#include "tools/sphere-run/InputShapes.h"

#include "driver/Workbench.h"
#include "driver/extents/SharedExtents.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Inputs.h"

namespace sphere::run {
namespace {

/// A file may have more or fewer extents of 1 than its argument. The first ones give way.
Shape alignToRank(std::span<const int64_t> stored, size_t rank) {
  Shape shape(stored.begin(), stored.end());
  while (shape.size() > rank && llvm::is_contained(shape, 1))
    shape.erase(llvm::find(shape, 1));
  shape.insert(shape.begin(), rank - std::min(rank, shape.size()), 1);
  return shape;
}

std::optional<Shape> readShape(const CommandLine &line, const DeclaredInput &input) {
  std::string source;
  try {
    if (auto file = line.inputs.find(input.name); file != line.inputs.end()) {
      source = file->second;
      if (isStream(source))
        throw Error("a stream can be read only once, so give the input's extents with --shapes");
      return alignToRank(openInput(line, input.name).shape, input.shape.size());
    }
    for (const std::string &path : line.weights) {
      training::SafetensorsReader reader(source = path);
      auto entry = reader.entries.find(input.name);
      if (entry == reader.entries.end())
        continue;
      std::span<const int64_t> stored = entry->second.shape;
      bool hasPairs = input.isComplex && entry->second.type != "C64" && !stored.empty();
      return alignToRank(stored.first(stored.size() - (hasPairs ? 1 : 0)), input.shape.size());
    }
  } catch (const Error &error) {
    throw Error("cannot read '" + source + "' for input '" + input.name + "': " + error.what());
  }
  return std::nullopt;
}

} // namespace

std::string completeShapes(CommandLine &line, llvm::StringRef source) {
  GivenShapes &shapes = line.compile.shapes;
  std::vector<DeclaredInput> unknown;
  SharedExtents shared;
  for (const DeclaredInput &input :
       Workbench::listOpenInputs(source, line.graph, line.compile.function)) {
    Shape axes = listOpenAxes(input.shape);
    if (axes.empty())
      continue;
    if (!shapes.contains(input.name))
      if (std::optional<Shape> shape = readShape(line, input))
        shapes[input.name] = *shape;
    if (!shapes.contains(input.name))
      unknown.push_back(input);
    else if (std::ssize(shapes[input.name]) > axes.back())
      shared.add(input.shape, shapes[input.name]);
  }
  std::string guesses;
  for (const DeclaredInput &input : unknown) {
    Shape shape = shared.complete(input.shape).value_or(takeOpenAsOne(input.shape));
    shapes[input.name] = shape;
    // Otherwise the input is about to be reported as missing.
    if (line.seed || line.compile.onlyPlans)
      guesses += "sphere-run: input '" + input.name + "' has no file, and is taken to be " +
                 formatShape(shape) + "; --shapes sets its extents\n";
  }
  return guesses;
}

} // namespace sphere::run
