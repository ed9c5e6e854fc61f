#include "codegen/plan/EmitLoop.h"

#include "passes/memory/Arena.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using sphere::runtime::BufferRef;

namespace sphere {

EmittedLoop emitLoop(LoopOp loop, ArrayRef<BufferRef> operands, ArrayRef<BufferRef> results,
                     int64_t arenaStart, runtime::Plan &plan) {
  ArrayRef<int64_t> offsets = loop->getAttrOfType<DenseI64ArrayAttr>(kArenaOffsetsAttr);
  LoopSlots slots(loop);
  auto findSpare = [&](unsigned slot) {
    return offsets[slot] < 0
               ? std::nullopt
               : std::optional(BufferRef{BufferRef::Space::Arena, arenaStart + offsets[slot]});
  };
  EmittedLoop emitted{{.kind = runtime::Step::Kind::Loop, .index = std::ssize(plan.loops)},
                      operands,
                      results,
                      arenaStart + offsets[slots.body]};
  // The names count the steps of the whole plan, so that those of nested loops differ.
  auto aim = [&](BufferRef &buffer, StringRef role, unsigned number) {
    buffer = {BufferRef::Space::Cursor, std::ssize(plan.cursorNames)};
    plan.cursorNames.push_back(llvm::formatv("{0} {1}.{2}", role, plan.steps.size(), number));
    return buffer.position;
  };

  runtime::Loop &added = plan.loops.emplace_back(loop.countTrips(), loop.getReversed());
  unsigned carried = loop.countCarried();
  for (unsigned i = 0; i < carried; ++i)
    added.carried.push_back({operands[i], results[i], *findSpare(slots.resultSpares + i),
                             aim(emitted.arguments[i], "state", i),
                             aim(emitted.results[i], "next state", i)});
  for (unsigned i = carried; loop.isScanned(i); ++i)
    added.scanned.push_back({operands[i], countBytes(loop.getGraph().getArgument(i)),
                             aim(emitted.arguments[i], "entry", i - carried),
                             findSpare(slots.scannedSpares + i - carried)});
  for (unsigned i = carried; i < results.size(); ++i)
    added.stacked.push_back({results[i], countBytes(loop.getYielded()[i]),
                             aim(emitted.results[i], "new entry", i - carried),
                             findSpare(slots.resultSpares + i)});
  emitted.step.summary = llvm::formatv("loop of {0} trips{1}", loop.countTrips(),
                                       loop.getReversed() ? " backwards" : "");
  if (auto place = loop.getLoc()->findInstanceOf<FileLineColLoc>())
    emitted.step.notes.push_back("source: line " + std::to_string(place.getLine()));
  return emitted;
}

} // namespace sphere
