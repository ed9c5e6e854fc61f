#pragma once

#include "io/GrowingFile.h"
#include "tools/sphere-run/GlobalResults.h"

#include <set>

namespace sphere::run {

/// The files to which a rollout writes each step. All of them hold the same steps.
class StepFiles {
public:
  /// A variable of a file.
  struct Variable {
    size_t result;
    std::string name;
    /// As the file stores it.
    ElementType element;
  };

  void add(std::unique_ptr<files::GrowingFile> file, std::vector<Variable> variables);
  [[nodiscard]] bool holds(size_t result) const;
  [[nodiscard]] int64_t countSteps() const { return steps; }

  /// Writes a step to all files or, if that fails, to none. Returns a warning for each result that
  /// is not finite for the first time.
  std::string append(GlobalResults &results);
  void close();

private:
  struct File {
    std::unique_ptr<files::GrowingFile> file;
    std::vector<Variable> variables;
  };

  void revert();

  std::vector<File> files;
  int64_t steps = 0;
  std::set<size_t> notFinite;
};

} // namespace sphere::run
