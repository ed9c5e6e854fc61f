// A program becomes an executable in two steps. Planning runs the passes on a graph, or reads their
// result from a saved file, and is enough to explain the graph. Loading makes or maps the machine
// code, and builds the tables. Failures throw Error.

#pragma once

#include "runtime/AxisTrace.h"
#include "runtime/Executable.h"
#include "runtime/HostBuffer.h"
#include "runtime/plan/LentWorkspace.h"

#include <map>
#include <memory>
#include <span>

namespace sphere {

class Program {
public:
  /// Every rank of the communicator calls this, with a function that plans its graph. It checks
  /// that all succeed and hold the same one.
  static std::unique_ptr<Program>
  planTogether(runtime::Communicator &communicator,
               const std::function<std::unique_ptr<Program>()> &planOwn);
  /// Plans, loads and connects. All ranks of `communicator` call this; it may be null.
  static std::unique_ptr<Program> compile(runtime::Communicator *communicator,
                                          const std::function<std::unique_ptr<Program>()> &planOwn,
                                          std::string &explanation);
  virtual ~Program() = default;

  /// Null for the interpreter.
  [[nodiscard]] virtual const runtime::Plan *getPlan() const = 0;
  [[nodiscard]] int64_t getRankCount() const {
    return getPlan() ? std::ssize(getPlan()->bytesSent) : 1;
  }
  /// By this rank, in each run.
  [[nodiscard]] int64_t predictBytesSent() const {
    return getPlan() ? getPlan()->bytesSent[getPlan()->rank] : 0;
  }

  [[nodiscard]] virtual const runtime::Signature &getSignature() const = 0;
  [[nodiscard]] virtual std::string explain() const = 0;
  /// An estimate for the interpreter.
  [[nodiscard]] virtual int64_t getPeakBytes() const = 0;
  /// The part of that which is in host memory.
  [[nodiscard]] virtual int64_t getHostBytes() const { return getPeakBytes(); }
  /// Contents by name.
  using Files = std::map<std::string, std::string>;
  /// The LLVM IR of each kernel, or its CUDA source, PTX and resources. Only before `load`.
  [[nodiscard]] virtual Files printKernels() const = 0;

  /// All ranks call this before they allocate. A host may hold its inputs and outputs already.
  void checkRanksFit(runtime::Communicator &communicator, bool tensorsAreToCome) const;
  /// Makes the executable, and drops the compiler's state. It must be called once.
  virtual runtime::LoadReport load() = 0;
  /// Connects the executable, and keeps its warnings.
  void connect() { warnings += executable->connect(); }
  [[nodiscard]] runtime::Executable &getExecutable() const { return *executable; }

  [[nodiscard]] const AxisTrace &getAxes() const { return axes; }

  /// Lines of text; empty if there are none. Loading and connecting may add to them.
  [[nodiscard]] const std::string &getWarnings() const { return warnings; }
  /// For what its maker has found.
  void addWarnings(const std::string &lines) { warnings.insert(0, lines); }
  void setAxes(AxisTrace traced) { axes = std::move(traced); }

  /// Equal on ranks whose messages will match.
  std::string fingerprint;

protected:
  std::string warnings;
  std::unique_ptr<runtime::Executable> executable;

private:
  AxisTrace axes;
};

} // namespace sphere
