#include "tools/sphere-run/StepFiles.h"

#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <iostream>

namespace sphere::run {

static bool areFinite(std::string &bytes, ElementType element) {
  runtime::TensorInfo flat{"", element, {std::ssize(bytes) / getBytes(element)}};
  return flat.visit(bytes.data(), [](auto values) {
    // Without an early exit, the loop runs on vectors.
    int hasOthers = 0;
    for (auto value : values)
      hasOthers |= int(!std::isfinite(+value));
    return hasOthers == 0;
  });
}

void StepFiles::add(std::unique_ptr<files::GrowingFile> file, std::vector<Variable> variables) {
  files.push_back({std::move(file), std::move(variables)});
}

bool StepFiles::holds(size_t result) const {
  return llvm::any_of(files, [&](const File &file) {
    return std::ranges::count(file.variables, result, &Variable::result) > 0;
  });
}

std::string StepFiles::append(GlobalResults &results) {
  std::string warnings;
  auto fetch = [&](const Variable &variable, Interval positions) {
    std::string bytes = results.readBytes(variable.result, positions, variable.element);
    if (!notFinite.contains(variable.result) && !areFinite(bytes, variable.element)) {
      notFinite.insert(variable.result);
      warnings +=
          llvm::formatv("sphere-run: warning: '{0}' holds NaN or infinity, first in step {1}\n",
                        variable.name, steps + 1);
    }
    return bytes;
  };
  try {
    for (File &each : files)
      each.file->append([&](size_t index, Interval positions) {
        return fetch(each.variables[index], positions);
      });
    for (File &each : files)
      each.file->keep();
  } catch (...) {
    revert();
    throw;
  }
  ++steps;
  return warnings;
}

void StepFiles::revert() {
  for (File &each : files) {
    try {
      each.file->revert();
    } catch (const Error &error) {
      std::cerr << std::string("sphere-run: warning: a file may hold part of a further step: ") +
                       error.what() + "\n";
    }
  }
}

void StepFiles::close() {
  for (File &each : files)
    each.file->close();
}

} // namespace sphere::run
