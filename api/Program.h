// A graph from its text to its results. Failures throw Error.

#pragma once

#include "codegen/cpu/Target.h"
#include "runtime/Plan.h"

#include <memory>
#include <span>

namespace sphere {

struct CompileOptions {
  CompileOptions();

  /// Takes the options of `sphere_compile`, and the internal `vector_bytes` and `vector_registers`.
  void set(const std::string &key, const std::string &value);

  bool interprets = false;
  int threads;
  std::string function;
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
  virtual ~Program() = default;

  [[nodiscard]] virtual const runtime::Signature &getSignature() const = 0;
  [[nodiscard]] virtual std::string explain() const = 0;
  /// An estimate for the interpreter.
  [[nodiscard]] virtual int64_t getPeakBytes() const = 0;
  /// The LLVM IR of each kernel. Only before `load`.
  [[nodiscard]] virtual std::vector<std::string> printKernels() const = 0;

  /// Must be called once, before `run`.
  virtual LoadReport load() = 0;
  /// The buffers are dense and have the types of the signature.
  virtual void run(std::span<void *const> inputs, std::span<void *const> outputs) = 0;

  /// Every grid that the graph names.
  [[nodiscard]] const std::vector<tables::Grid> &getGrids() const { return grids; }

private:
  std::vector<tables::Grid> grids;
};

} // namespace sphere
