#include "passes/cublas/FeatureProduct.h"

#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

namespace sphere::cublas {
namespace {

/// With this many, a slab is already much smaller than the layer's input.
constexpr int64_t kMostSlabs = 32;

/// Builds `stencil` for some of its output rings.
Value restrictToRings(PrimitiveBuilder &builder, BandedOp stencil, Interval rings) {
  int64_t axis = getRank(stencil) - stencil.getFieldRank();
  Shape shares = {0, getShape(stencil.getInput())[axis - 1], 0, 0};
  if (stencil.getRings())
    shares = Shape(*stencil.getRings());
  shares[3] = shares[2] + rings.end;
  shares[2] += rings.begin;
  Shape shape(getShape(stencil));
  shape[axis] = rings.size();
  auto slab = cast<BandedOp>(builder.clone(*stencil));
  slab.setRings(shares);
  slab.getResult().setType(stencil.getType().clone(ArrayRef(shape)));
  return slab;
}

} // namespace

FeatureProduct::FeatureProduct(ContractOp op, unsigned operand, TargetAttr target)
    : op(op), roofline(target), factors(op, target),
      features{op.getRhs(), Shape(op.getRhsLabels())},
      other{op.getLhs(), Shape(op.getLhsLabels())} {
  if (operand == 0)
    std::swap(features, other);
}

std::optional<FeatureProduct> FeatureProduct::plan(ContractOp op, TargetAttr target) {
  for (unsigned operand : {0, 1}) {
    Value source = op.getOperand(operand);
    if (!source.getDefiningOp<BandedOp>() || !isExpansion(source) || countElements(source) == 0 ||
        countElements(op) == 0 || isExpansion(op.getOperand(1 - operand)))
      continue;
    if (FeatureProduct product(op, operand, target); product.arrange())
      return product;
  }
  return std::nullopt;
}

int64_t FeatureProduct::getRingLabel() const {
  return features.labels.end()[-getStencil().getFieldRank()];
}

bool FeatureProduct::arrange() {
  auto isShared = [&](int64_t label) { return llvm::is_contained(other.labels, label); };
  auto isSummed = [&](int64_t label) { return label >= getRank(op); };
  mixes = !isShared(getRingLabel());
  auto isPoint = [&](int64_t label) { return mixes ? !isShared(label) : isSummed(label); };
  ArrayRef<int64_t> field = ArrayRef(features.labels).take_back(getStencil().getFieldRank());
  if (!llvm::all_of(field, isPoint))
    return false;

  // The rings go first, so that a slab is a run of the points. The planes go last, as in cuFFT.
  Shape points = {field.front()};
  Shape channels;
  for (int64_t label : ArrayRef(features.labels).drop_back(field.size()))
    (isPoint(label)                        ? points
     : isShared(label) && !isSummed(label) ? arrangement.batch
                                           : channels)
        .push_back(label);
  llvm::append_range(points, llvm::reverse(field.drop_front()));
  Shape own = llvm::filter_to_vector(
      other.labels, [&](int64_t label) { return !llvm::is_contained(features.labels, label); });
  arrangement.extents = ProductLabels(op).extents;
  if (std::min({arrangement.count(own), arrangement.count(channels),
                arrangement.count(field.drop_front())}) < 2)
    return false;

  int64_t unit = factors.getUnit(factors.type);
  arrangement.pad(field.drop_front(), unit);
  std::tie(arrangement.rows, arrangement.columns, arrangement.depth) =
      mixes ? std::tuple(own, points, channels) : std::tuple(channels, own, points);
  // Padding the channels would make more features, so only the other operand is padded.
  if (mixes) {
    arrangement.isAlongDepth[0] =
        arrangement.count(channels) % unit == 0 && isSummed(other.labels.back());
    arrangement.pad(own, arrangement.isAlongDepth[0] ? 1 : unit);
  } else {
    arrangement.isAlongDepth = {true, true};
    arrangement.pad(own, factors.getUnit(getElementType(op)));
  }
  ProductSize size = arrangement.getSize();
  return std::max({size.batches, size.rows, size.columns, size.depth}) <= INT32_MAX;
}

Choice FeatureProduct::getChoice() const {
  BandedOp stencil = getStencil();
  Type element = getElementType(op);
  ProductSize size = arrangement.getSize();
  int64_t own = mixes ? size.rows : size.columns;
  int64_t channels = mixes ? size.depth : size.rows;
  int64_t tile = std::min(cuda::coverWithTile(own), cuda::getLargestTile(element));
  double stencilSeconds = roofline.timeStencil(stencil.countOperations(), element);
  auto inputBytes = double(countBytes(stencil.getInput()));
  auto fieldBytes = double(countBytes(mixes ? op.getResult() : other.value));
  auto featureBytes = double(countElements(stencil) * getElementBytes(factors.type));

  ProductSize turned{size.batches, own, mixes ? size.columns : channels, size.depth};
  double fused =
      roofline.timeStep(stencilSeconds * double(divideUp(own, tile)) +
                            roofline.timeOwnProduct(turned, tile, cuda::getLargestTile(element),
                                                    element, factors.precision),
                        inputBytes + fieldBytes);
  double library =
      roofline.timeStep(stencilSeconds, inputBytes + featureBytes) +
      roofline.timeStep(roofline.timeLibraryProduct(size, factors.type, factors.precision),
                        featureBytes + fieldBytes) +
      roofline.timeStep(0, 2 * fieldBytes);
  // A fused kernel would compute the stencil again for each tile, or could not hold its features.
  bool fusesBadly =
      own > tile || stencil.getFilter().getBasis().getFunctionCount() > cuda::kMaxFusedFunctions;
  bool isWorthPricing = std::min(own, channels) >= kLeastExtent;
  return {fused, library, fusesBadly && isWorthPricing, isWorthPricing};
}

Value FeatureProduct::multiplySlab(PrimitiveBuilder &builder, Value slab, Interval rings,
                                   const Matrices &whole) const {
  Arrangement inSlab = arrangement;
  inSlab.extents[getRingLabel()] = rings.size();
  ProductSize size = inSlab.getSize();
  Matrices stored = Operand({slab, features.labels}, inSlab, mixes, factors.type).build(builder);
  builder.precision = factors.precision;
  return multiply(builder, mixes ? whole : stored,
                  mixes ? stored : whole.from(0, size.depth / rings.size() * rings.begin, 0), size,
                  size.columns, getElementType(op));
}

Value FeatureProduct::join(PrimitiveBuilder &builder, ArrayRef<Value> pieces) const {
  Shape labels = arrangement.listResultLabels();
  Shape shape = arrangement.getExtents(labels);
  if (!mixes) {
    labels.insert(labels.begin(), getRingLabel());
    shape.insert(shape.begin(), std::ssize(pieces));
  }
  return restore(builder,
                 {builder.reshape(assemble(builder, pieces, mixes ? 2 : 0), shape), labels},
                 getShape(op));
}

void FeatureProduct::replace(ArrayRef<FeatureProduct> products, int64_t slabBytes) {
  const FeatureProduct &first = products.front();
  BandedOp stencil = first.getStencil();
  PrimitiveBuilder builder(first.op);
  auto others = llvm::map_to_vector(products, [&](const FeatureProduct &product) {
    return Operand(product.other, product.arrangement, !product.mixes, product.factors.type)
        .build(builder);
  });

  int64_t rings = first.arrangement.extents[first.getRingLabel()];
  int64_t ringBytes =
      first.arrangement.count(first.features.labels) / rings * getElementBytes(first.factors.type);
  int64_t step = splitEvenly(rings, std::max(slabBytes / ringBytes, divideUp(rings, kMostSlabs)));
  SmallVector<SmallVector<Value>> pieces(products.size());
  for (int64_t begin = 0; begin < rings; begin += step) {
    Interval inSlab{begin, std::min(begin + step, rings)};
    Value slab = restrictToRings(builder, stencil, inSlab);
    for (auto [product, whole, list] : llvm::zip(products, others, pieces))
      list.push_back(product.multiplySlab(builder, slab, inSlab, whole));
  }
  for (auto [product, list] : llvm::zip(products, pieces))
    product.op.replaceAllUsesWith(product.join(builder, list));
}

} // namespace sphere::cublas
