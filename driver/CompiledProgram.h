// What the programs of both back ends share: the pipeline, and the plan that comes out of it.

#pragma once

#include "codegen/plan/EmitPlan.h"
#include "driver/Program.h"
#include "driver/Workbench.h"

namespace sphere {

struct ParsedGraph {
  std::unique_ptr<Workbench> workbench;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

class CompiledProgram : public Program {
public:
  [[nodiscard]] const runtime::Plan *getPlan() const override { return &generated.plan; }
  [[nodiscard]] const runtime::Signature &getSignature() const override {
    return generated.plan.signature;
  }

  /// Equal keys stand for equal kernels. These two are for saving, in place of `load`.
  [[nodiscard]] virtual std::vector<std::string> listKernelKeys() const = 0;
  /// The object files or cubins of the kernels at `places` in that list.
  virtual std::vector<std::string> compileKernels(const std::vector<size_t> &places) = 0;
  /// With the target as the graph has settled it.
  [[nodiscard]] const CompileOptions &getOptions() const { return options; }

protected:
  CompiledProgram(ParsedGraph graph, const CompileOptions &options);

  std::unique_ptr<Workbench> workbench;
  CompileOptions options;
  GeneratedPlan generated;

private:
  void settleTarget(mlir::ModuleOp module);
  void checkRankCount(mlir::func::FuncOp function, int ranks);
};

inline runtime::LoadOptions getLoadOptions(const CompileOptions &options) {
  return {options.communicator, options.reservesWorkspace, options.getThreads(), options.device,
          options.transport};
}

std::unique_ptr<Program> planForCpu(ParsedGraph graph, const CompileOptions &options);
std::unique_ptr<Program> planForCuda(ParsedGraph graph, const CompileOptions &options);

} // namespace sphere
