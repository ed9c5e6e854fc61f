#pragma once

#include "runtime/plan/Plan.h"

namespace sphere::runtime {

/// One run of a plan, on either target. It goes through the steps and the trips of the loops, and
/// knows where each buffer lies meanwhile.
class PlanRun {
public:
  /// A workspace starts with the arena and the staging area.
  PlanRun(const Plan &plan, std::span<void *const> inputs, std::span<void *const> outputs,
          std::byte *workspace)
      : plan(plan), workspace(workspace), inputs(inputs), outputs(outputs),
        cursors(plan.cursorNames.size()) {}
  virtual ~PlanRun() = default;
  PlanRun(const PlanRun &) = delete;
  PlanRun &operator=(const PlanRun &) = delete;

  void run() { runSteps(0, plan.steps.size()); }

protected:
  [[nodiscard]] void *locate(const BufferRef &buffer) const;

  [[nodiscard]] virtual void *getTable(int64_t index) const = 0;
  virtual void compute(const Step &step) = 0;
  virtual void start(int64_t exchange) = 0;
  virtual void wait(int64_t exchange) = 0;
  virtual void copy(void *to, const void *from, int64_t bytes) = 0;
  /// Called each time that a step has been performed.
  virtual void afterStep(size_t index) = 0;

  const Plan &plan;
  std::byte *workspace;

private:
  void runSteps(size_t begin, size_t end);
  void runLoop(const Loop &loop, size_t begin);

  std::span<void *const> inputs, outputs;
  std::vector<void *> cursors;
};

} // namespace sphere::runtime
