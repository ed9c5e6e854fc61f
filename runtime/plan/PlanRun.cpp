#include "runtime/plan/PlanRun.h"

namespace sphere::runtime {

void *PlanRun::locate(const BufferRef &buffer) const {
  switch (buffer.space) {
  case BufferRef::Space::Input:
    return inputs[buffer.position];
  case BufferRef::Space::Output:
    return outputs[buffer.position];
  case BufferRef::Space::Table:
    return getTable(buffer.position);
  case BufferRef::Space::Arena:
    return workspace + buffer.position;
  case BufferRef::Space::Staging:
    return workspace + plan.arenaBytes + buffer.position;
  case BufferRef::Space::Cursor:
    return cursors[buffer.position];
  }
  return nullptr;
}

void PlanRun::runSteps(size_t begin, size_t end) {
  for (size_t index = begin; index < end; ++index) {
    const Step &step = plan.steps[index];
    if (step.kind == Step::Kind::Kernel)
      compute(step);
    else if (step.kind == Step::Kind::Start)
      start(step.index);
    else if (step.kind == Step::Kind::Wait)
      wait(step.index);
    afterStep(index);
    if (step.kind == Step::Kind::Loop) {
      runLoop(plan.loops[step.index], index + 1);
      index = plan.loops[step.index].lastStep;
    }
  }
}

void PlanRun::runLoop(const Loop &loop, size_t begin) {
  for (int64_t trip = 0; trip < loop.trips; ++trip) {
    int64_t toCome = loop.trips - 1 - trip;
    auto findEntry = [&](const Loop::Stack &stack) {
      return static_cast<std::byte *>(locate(stack.whole)) +
             (loop.isReversed ? toCome : trip) * stack.entryBytes;
    };
    auto aim = [&](const Loop::Stack &stack) {
      cursors[stack.cursor] = stack.aligned ? locate(*stack.aligned) : findEntry(stack);
    };
    for (const Loop::Carried &value : loop.carried) {
      cursors[value.current] = trip == 0 ? locate(value.initial) : cursors[value.next];
      cursors[value.next] = locate(toCome % 2 == 0 ? value.last : value.spare);
    }
    for (const Loop::Stack &stack : loop.scanned)
      if (aim(stack); stack.aligned)
        copy(cursors[stack.cursor], findEntry(stack), stack.entryBytes);
    for (const Loop::Stack &stack : loop.stacked)
      aim(stack);
    runSteps(begin, loop.lastStep + 1);
    for (const Loop::Stack &stack : loop.stacked)
      if (stack.aligned)
        copy(findEntry(stack), cursors[stack.cursor], stack.entryBytes);
  }
}

} // namespace sphere::runtime
