#include "passes/fusion/SplitReductions.h"

#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/WorkItems.h"

using namespace mlir;

namespace sphere {
namespace {

/// Each partial result stands for at least this many terms.
constexpr int64_t kShortestPart = 128;
/// A work item takes this many results, if vectors run along them.
constexpr int64_t kResultsInVectors = 256;

/// Returns the same reduction with `axis` of its domain as two, of which the first has `parts`.
MapReduceOp cutAxis(MapReduceOp op, int64_t axis, int64_t parts) {
  PrimitiveBuilder builder(op);
  Shape domain(op.getDomain());
  domain[axis] /= parts;
  domain.insert(domain.begin() + axis, parts);
  auto relabel = [&](ArrayRef<int64_t> axes) {
    Shape labels;
    for (int64_t label : axes) {
      labels.append(label == axis ? 1 : 0, axis);
      labels.push_back(label < axis ? label : label + 1);
    }
    return labels;
  };
  auto cut = cast<MapReduceOp>(builder.clone(*op));
  builder.setInsertionPoint(cut);
  SmallVector<Attribute> axisLists;
  for (auto [index, operand] : llvm::enumerate(op.getInputs())) {
    Shape labels = relabel(op.getAxesOf(index));
    Shape shape = llvm::map_to_vector(labels, [&](int64_t label) { return domain[label]; });
    if (!getShape(operand).equals(shape))
      cut.setOperand(index, builder.reshape(operand, shape));
    axisLists.push_back(builder.getDenseI64ArrayAttr(labels));
  }
  cut.setOperandAxesAttr(builder.getArrayAttr(axisLists));
  cut.setDomain(domain);
  cut.setReduced(relabel(op.getReduced()));
  op.replaceAllUsesWith(cut.getResult());
  op.erase();
  return cut;
}

/// The parts are equally long, so the mean of their means is right too.
void reduceInTwoSteps(MapReduceOp op, ArrayRef<int64_t> inner) {
  Shape shape;
  Shape outer;
  for (auto [axis, extent] : llvm::enumerate(op.getDomain())) {
    if (llvm::is_contained(inner, int64_t(axis)))
      continue;
    if (llvm::is_contained(op.getReduced(), int64_t(axis)))
      outer.push_back(std::ssize(shape));
    shape.push_back(extent);
  }
  PrimitiveBuilder builder(op);
  auto partial = cast<MapReduceOp>(builder.clone(*op));
  partial.setReduced(inner);
  partial.getResult().setType(op.getType().clone(ArrayRef(shape)));
  op.replaceAllUsesWith(builder.reduce(op.getKind(), partial, outer));
  op.erase();
}

void splitReduction(MapReduceOp op) {
  // Partial results have the result's type. Those of a product could leave its range.
  int64_t bytes = getElementBytes(getElementType(op));
  auto points = double(ShapedType::getNumElements(op.getDomain()));
  if (op.countOperations() + points * double(bytes) < kLargeKernel ||
      op.getKind() == Reduction::Product || bytes < getBytes(ElementType::F32))
    return;
  Shape inner(op.getReduced());
  llvm::sort(inner);
  int64_t items = countElements(op);
  int64_t terms = int64_t(points) / items;
  if (int64_t columns = op.getDomain().back(); inner.back() + 1 < std::ssize(op.getDomain()))
    items = items / columns * std::max<int64_t>(columns / kResultsInVectors, 1);

  int64_t before = items;
  while (items < kEnoughItems && terms / op.getDomain()[inner.front()] >= kShortestPart) {
    items *= op.getDomain()[inner.front()];
    terms /= op.getDomain()[inner.front()];
    inner.erase(inner.begin());
  }
  // The next axis is too long to be kept as a whole.
  int64_t axis = inner.front();
  int64_t most = std::min(op.getDomain()[axis], terms / kShortestPart);
  for (int64_t parts = divideUp(kEnoughItems, items); items < kEnoughItems && parts <= most;
       ++parts) {
    if (op.getDomain()[axis] % parts == 0) {
      op = cutAxis(op, axis, parts);
      items *= parts;
      for (int64_t &later : inner)
        ++later;
    }
  }
  if (items > before)
    reduceInTwoSteps(op, inner);
}

} // namespace

void splitLargeReductions(Block &body) {
  llvm::for_each(llvm::to_vector(body.getOps<MapReduceOp>()), splitReduction);
}

} // namespace sphere
