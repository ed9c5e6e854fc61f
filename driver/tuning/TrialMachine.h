// All that the tuner needs of a back end: other schedules, their code, and a timed run of it.

#pragma once

#include "codegen/plan/EmitPlan.h"
#include "driver/Options.h"
#include "driver/tuning/TrialTensors.h"
#include "runtime/Executable.h"

namespace sphere::tuning {

class TrialMachine {
public:
  /// `options` must outlive it.
  static std::unique_ptr<TrialMachine> create(TargetAttr target, const CompileOptions &options);
  virtual ~TrialMachine() = default;

  /// Describes all that the speed of some code depends on. Throws Error if nothing can run.
  [[nodiscard]] virtual std::string identify() const = 0;
  /// Returns the operations that take as long as moving one byte.
  [[nodiscard]] virtual double getBytePrice() const = 0;

  [[nodiscard]] virtual bool canTune(KernelOp kernel) const = 0;
  /// Returns the schedules near `around`, with the most promising first.
  [[nodiscard]] virtual llvm::SmallVector<KernelScheduleAttr>
  listAlternatives(KernelOp kernel, KernelScheduleAttr around) const = 0;
  [[nodiscard]] virtual bool canFollow(KernelOp kernel, KernelScheduleAttr schedule) const = 0;
  [[nodiscard]] virtual mlir::FailureOr<GeneratedStep> generate(KernelOp kernel) const = 0;

  /// `plan` has one step, whose first arguments this gives the places of `tensors`.
  [[nodiscard]] virtual std::unique_ptr<runtime::Executable>
  load(runtime::Plan plan, const GeneratedKernel &kernel, const TrialTensors &tensors) const = 0;
  /// Returns the seconds of one run.
  virtual double time(runtime::Executable &executable, const TrialTensors &tensors) const = 0;
};

} // namespace sphere::tuning
