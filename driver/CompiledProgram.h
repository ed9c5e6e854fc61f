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
  return {options.communicator, options.reservesWorkspace, options.threads, options.device,
          options.transport};
}

std::unique_ptr<Program> planForCpu(ParsedGraph graph, const CompileOptions &options);
std::unique_ptr<Program> planForCuda(ParsedGraph graph, const CompileOptions &options);

} // namespace sphere
