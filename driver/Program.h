// A graph from its text to its results. Failures throw Error.

#pragma once

#include "driver/FieldGrids.h"
#include "driver/Options.h"
#include "runtime/HostBuffer.h"
#include "runtime/plan/LentWorkspace.h"

#include <memory>
#include <span>

namespace sphere {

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
  /// Must be called once, before `run`.
  virtual LoadReport load() = 0;
  /// All ranks call this once each has loaded, and before `run`.
  virtual void connect() {}
  /// In place of that, and without the other ranks, once they have all connected an equal program.
  virtual void reconnect() {}
  /// The buffers are in host memory, dense, and have the types of the signature.
  virtual runtime::Timeline run(std::span<void *const> inputs, std::span<void *const> outputs) = 0;
  /// What a host must lend to a run, once the program is loaded.
  [[nodiscard]] virtual int64_t getWorkspaceBytes() const = 0;
  virtual void runIn(std::span<void *const> inputs, std::span<void *const> outputs,
                     runtime::LentWorkspace workspace) = 0;

  /// The same on the memory of `device`; it only gives work to `stream`.
  virtual void launch(std::span<void *const> inputs, std::span<void *const> outputs,
                      std::optional<int> device, void *stream,
                      std::optional<runtime::LentWorkspace> workspace);
  virtual void synchronise(void *stream);
  /// Both of those in the context of `getContext`, with an event after each step.
  virtual runtime::Timeline runTimed(std::span<void *const> inputs, std::span<void *const> outputs,
                                     void *stream);
  /// Where it was loaded, if that is on a GPU.
  [[nodiscard]] virtual runtime::cuda::Context *getContext() const { return nullptr; }

  [[nodiscard]] const FieldGrids &getGrids() const { return grids; }

  /// Lines of text; empty if there are none. Loading and connecting may add to them.
  [[nodiscard]] const std::string &getWarnings() const { return warnings; }

protected:
  /// Equal on ranks whose messages will match.
  std::string fingerprint;
  std::string warnings;

private:
  FieldGrids grids;
};

} // namespace sphere
