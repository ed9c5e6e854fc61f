#include "codegen/cuda/Elements.h"
#include "codegen/cuda/ScalarOps.h"

using namespace mlir;

namespace sphere::cuda {

static void addCombiner(Spec &spec, Reduction kind, Type wide) {
  std::pair<StringRef, double> rule = {"a + b", 0};
  if (kind == Reduction::Product)
    rule = {"a * b", 1};
  else if (kind == Reduction::Max)
    rule = {"maximum(a, b)", -HUGE_VAL};
  else if (kind == Reduction::Min)
    rule = {"minimum(a, b)", HUGE_VAL};
  spec.addMember("  static DEVICE double getIdentity() { return " + spellNumber(rule.second, wide) +
                 "; }\n  static DEVICE double combine(double a, double b) { return " +
                 rule.first.str() + "; }\n");
}

GeneratedStep generateAround(Spec spec, MapReduceOp op) {
  Shape reducedShape;
  for (auto [axis, extent] : llvm::enumerate(op.getDomain()))
    if (llvm::is_contained(op.getReduced(), int64_t(axis)))
      reducedShape.push_back(extent);
  int64_t outputs = countElements(op);
  int64_t terms = ShapedType::getNumElements(reducedShape);
  int64_t width = spec.getSchedule().getLanes();
  int64_t packs = terms / width;
  int64_t threads = spec.getSchedule().getThreads();
  int64_t team = threads / spec.getSchedule().getTileSizes().front();

  spec.setElement(getElementType(op));
  spec.set("kOutputs", outputs);
  spec.set("kPacks", packs);
  spec.set("kWidth", width);
  spec.set("kTeam", team);
  int64_t innermost = std::ssize(op.getDomain()) - 1;
  while (innermost > 0 && op.getDomain()[innermost] == 1)
    --innermost;
  spec.setFlag("kIsInterleaved", team == 32 && !llvm::is_contained(op.getReduced(), innermost));
  spec.set("kDivisor", op.getKind() == Reduction::Mean ? terms : 1);
  addCombiner(spec, op.getKind(), Float64Type::get(op.getContext()));

  Elements input(spec);
  Point kept = input.split(input.addIndex("output", outputs), getShape(op));
  Index pack = input.addIndex("pack", packs);
  Points points(width);
  for (auto [i, point] : llvm::enumerate(points)) {
    Point reduced = input.split(pack * width + int64_t(i), reducedShape);
    std::array next = {kept.begin(), reduced.begin()};
    for (int64_t axis : llvm::seq(std::ssize(op.getDomain())))
      point.push_back(*next[llvm::is_contained(op.getReduced(), axis) ? 1 : 0]++);
  }
  input.giveValues("terms", input.readRegion(op, points));
  Elements output(spec);
  output.takeValues("output", op, output.split(output.addIndex("index", outputs), getShape(op)));
  return std::move(spec).finish("Reduce.cuh", "reduce", divideCeilSigned(outputs, threads / team),
                                threads, " in teams of " + std::to_string(team));
}

} // namespace sphere::cuda
