// A graph from its text to its results. Failures throw Error.

#pragma once

#include "codegen/cpu/Target.h"
#include "runtime/cpu/Executor.h"

#include <memory>
#include <span>

namespace sphere {

struct CompileOptions {
  /// Takes the options of `sphere_compile`, and the internal `vector_bytes` and `vector_registers`.
  void set(const std::string &key, const std::string &value);

  /// Unless it is set, an equal share of the cores among the ranks of this machine.
  [[nodiscard]] int getThreads() const;

  bool interprets = false;
  int threads = 0;
  std::string function;
  std::string mesh;
  /// Without one, the plan is that of rank 0, and can be loaded only if there is no other.
  std::shared_ptr<runtime::Communicator> communicator;
  cpu::Target target = cpu::Target::detectHost();
};

struct LoadReport {
  int kernelsCompiled = 0;
  int kernelsFromCache = 0;
  std::string cacheProblem;
  double tableSeconds = 0;
};

class Program {
public:
  /// Plans the graph. That compiles no machine code and allocates no table.
  static std::unique_ptr<Program> plan(std::string_view source, const std::string &sourceName,
                                       const CompileOptions &options);
  /// Every rank of the communicator calls this, with a function that plans its graph. It checks
  /// that all succeed and hold the same one.
  static std::unique_ptr<Program>
  planTogether(runtime::Communicator &communicator,
               const std::function<std::unique_ptr<Program>()> &planOwn);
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
  /// The LLVM IR of each kernel. Only before `load`.
  [[nodiscard]] virtual std::vector<std::string> printKernels() const = 0;

  /// Must be called once, before `run`.
  virtual LoadReport load() = 0;
  /// The buffers are dense and have the types of the signature.
  virtual runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) = 0;

  /// Every grid that the graph names.
  [[nodiscard]] const std::vector<tables::Grid> &getGrids() const { return grids; }

  /// Located lines of text; empty if there are none.
  [[nodiscard]] const std::string &getWarnings() const { return warnings; }

protected:
  /// Equal on ranks whose messages will match.
  std::string fingerprint;

private:
  std::vector<tables::Grid> grids;
  std::string warnings;
};

} // namespace sphere
