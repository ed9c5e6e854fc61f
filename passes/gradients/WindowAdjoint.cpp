// The gradient of a convolution's input is a convolution too: of the cotangent, spread out by the
// stride and padded, with the taps in reverse. So the patches exist only as a view.

#include "passes/gradients/Adjoints.h"

using namespace mlir;

namespace sphere {
namespace {

/// `count` indices, `stride` apart from `first` on, among `extent` entries that are otherwise zero.
IndexRuns spread(int64_t count, int64_t stride, int64_t first, int64_t extent) {
  IndexRuns runs({IndexRun::kFill, 0, first});
  int64_t length = stride == 1 ? count : 1;
  for (int64_t i = 0; i < count; i += length) {
    runs.append({IndexRun::kFill, 0, i == 0 ? 0 : stride - 1});
    runs.append({i, 1, length});
  }
  runs.append({IndexRun::kFill, 0, extent - runs.size()});
  return runs;
}

} // namespace

Value pullBackThroughWindows(PrimitiveBuilder &builder, ContractOp op, unsigned operand,
                             Value cotangent) {
  auto unfold = op.getOperand(operand).getDefiningOp<UnfoldOp>();
  ArrayRef<int64_t> labels = operand == 0 ? op.getLhsLabels() : op.getRhsLabels();
  size_t spatial = unfold.getStrides().size();
  ArrayRef<int64_t> taps = labels.drop_back(spatial).take_back(spatial);
  ArrayRef<int64_t> points = labels.take_back(spatial);

  Labelled weights{op.getOperand(1 - operand),
                   Shape(operand ? op.getLhsLabels() : op.getRhsLabels())};
  Labelled field = Labelled::inOrder(cotangent);
  if (llvm::is_contained(weights.labels, points.front()))
    std::swap(weights, field);
  auto hasOnly = [](const Labelled &tensor, ArrayRef<int64_t> all, ArrayRef<int64_t> none) {
    auto has = [&](int64_t label) { return llvm::is_contained(tensor.labels, label); };
    return llvm::all_of(all, has) && llvm::none_of(none, has);
  };
  if (!hasOnly(weights, taps, points) || !hasOnly(field, points, taps) ||
      !ArrayRef(field.labels).take_back(spatial).equals(points))
    return {};

  ArrayRef<int64_t> input = getShape(unfold.getInput()).take_back(spatial);
  ArrayRef<int64_t> tapCounts = getShape(unfold).drop_back(spatial).take_back(spatial);
  size_t leading = field.labels.size() - spatial;
  for (auto [i, stride, dilation] : llvm::enumerate(unfold.getStrides(), unfold.getDilations())) {
    int64_t reach = (tapCounts[i] - 1) * dilation;
    auto axis = int64_t(leading + i);
    field.value = builder.gather(
        field.value, axis, spread(getShape(field.value)[axis], stride, reach, input[i] + reach),
        stride == 1 ? std::optional(reach) : std::nullopt);
    weights.value =
        builder.gather(weights.value, llvm::find(weights.labels, taps[i]) - weights.labels.begin(),
                       IndexRuns({tapCounts[i] - 1, -1, tapCounts[i]}));
  }
  Shape shape(getShape(field.value).take_front(leading));
  llvm::append_range(shape, llvm::concat<const int64_t>(tapCounts, input));
  field.value = UnfoldOp::create(builder, unfold.getType().clone(shape), field.value,
                                 Shape(spatial, 1), unfold.getDilations());
  field.labels.insert(field.labels.begin() + leading, taps.begin(), taps.end());
  Shape result(labels.drop_back(2 * spatial));
  llvm::append_range(result, points);
  return builder.contract(weights, field, result);
}

} // namespace sphere
