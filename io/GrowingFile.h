#pragma once

#include "io/StagedFile.h"
#include "runtime/tables/Interval.h"

#include <functional>

namespace sphere::files {

/// The bytes of some row-major positions of the variable with that index.
using FetchValues = std::function<std::string(size_t variable, Interval positions)>;

/// A file that grows by one step of a rollout at a time. Its header counts the steps, and changes
/// only after a step's values are written, so the file is valid whenever the process dies. It takes
/// the place of an older file when its first step is kept. Failures throw Error, naming the file.
class GrowingFile {
public:
  GrowingFile(const GrowingFile &) = delete;
  GrowingFile &operator=(const GrowingFile &) = delete;
  virtual ~GrowingFile();

  /// Writes the next step. `keep` or `revert` must follow, so that several files can stay in step.
  void append(const FetchValues &fetch);
  void keep();
  /// Cuts off what was written since the last `keep`. Nothing can be appended afterwards.
  void revert();
  /// Some file systems report a full disk only now.
  void close();

protected:
  explicit GrowingFile(const std::filesystem::path &path);

  /// Writes step number `step`, counted from 0, and then the count.
  virtual void writeStep(int64_t step, const FetchValues &fetch) = 0;
  /// Makes the header say `steps`. This must work after a failure of `writeStep`.
  virtual void writeCount(int64_t steps) = 0;
  /// Makes a library let go of the file.
  virtual void release() {}

  /// At the end of the file, or else at `offset`.
  void write(std::string_view bytes, std::optional<int64_t> offset = std::nullopt);
  /// False for a pipe or a device.
  [[nodiscard]] bool isRegular() const { return regular; }

  std::filesystem::path path;
  StagedFile staged;

private:
  [[noreturn]] void fail() const;

  int descriptor;
  bool regular = false;
  int64_t keptSteps = 0;
  int64_t keptBytes = 0;
  int64_t writtenBytes = 0;
};

} // namespace sphere::files
