// Compiles a graph ahead of time, for every rank of its mesh, into one file. Failures throw Error,
// and leave what was at the path.

#pragma once

#include "driver/Program.h"
#include "io/StagedFile.h"
#include "runtime/saved/SavedFile.h"

namespace sphere::saved {

class Saver {
public:
  /// Plans the first rank, so that the caller can see which weights there may be.
  Saver(std::string_view source, std::string sourceName, CompileOptions options,
        const std::string &path);

  [[nodiscard]] const Program &getFirstRank() const { return *first; }
  /// The whole of the argument `name`, as the graph's type has it.
  [[nodiscard]] runtime::TensorInfo findArgument(const std::string &name) const;
  /// The bytes of such a whole, which must last until `publish`.
  void addWeight(const std::string &name, std::string_view bytes);

  /// Returns the entries that describe the file.
  About publish();

private:
  [[nodiscard]] About describe() const;

  std::string_view source;
  std::string sourceName;
  CompileOptions options;
  StagedFile file;
  std::unique_ptr<Program> first;
  std::map<std::string, std::string_view> weights;
};

} // namespace sphere::saved
