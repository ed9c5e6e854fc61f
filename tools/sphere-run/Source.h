#pragma once

#include "runtime/saved/SavedFile.h"
#include "tools/sphere-run/CommandLine.h"

#include "llvm/Support/MemoryBuffer.h"

namespace sphere::run {

/// The file that a command line names: a graph, or a saved program. Failures throw Error.
class Source {
public:
  /// Adds to `line` what the files say: the first longitudes, and the open extents of a graph or
  /// the target of a program.
  explicit Source(CommandLine &line);

  [[nodiscard]] std::unique_ptr<Program> plan(const CompileOptions &options) const;
  [[nodiscard]] int64_t countRanks(const CompileOptions &options) const;
  /// A saved program holds its graph too.
  [[nodiscard]] std::string_view getGraph() const;

  std::string name;
  /// Null for a graph.
  std::shared_ptr<const saved::SavedFile> saved;
  /// A line for each extent that had to be guessed.
  std::string guesses;

private:
  std::unique_ptr<llvm::MemoryBuffer> text;
};

} // namespace sphere::run
