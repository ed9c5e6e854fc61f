#include "passes/cublas/PlainProduct.h"

#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

namespace sphere::cublas {
namespace {

/// Eight bands multiply an eighth more than the triangle.
constexpr int64_t kMostBands = 8;
/// A band with fewer operations gains less than its launch costs.
constexpr double kLeastBandOperations = 5e8;
/// A copy that reorders goes through shared memory, and often cannot join the kernel before it.
constexpr double kReorderingFactor = 1.5;

/// Windows and features are many times as large as their source, and must not be stored whole.
bool isExpanded(Value value) {
  Operation *op = value.getDefiningOp();
  return isExpansion(value) ||
         (getTraits(op).onlyMoves() && llvm::any_of(op->getOperands(), isExpanded));
}

/// Whether a generated product would compute `value` as it reads it.
bool comesFromFormula(Value value) {
  return cuda::isPointwise(getStorage(value).getDefiningOp()) && !findNarrowSource(value);
}

void moveToFront(Shape &labels, int64_t label) {
  if (int64_t *place = llvm::find(labels, label); place != labels.end())
    std::rotate(labels.begin(), place, place + 1);
}

} // namespace

PlainProduct::PlainProduct(ContractOp op, std::optional<Triangle> triangle, TargetAttr target)
    : op(op), triangle(triangle), roofline(target), factors(op, target),
      operands{{{op.getLhs(), Shape(op.getLhsLabels())}, {op.getRhs(), Shape(op.getRhsLabels())}}} {
  ProductLabels roles(op);
  if (roles.rows.back() > roles.columns.back())
    std::swap(operands[0], operands[1]);
}

std::optional<PlainProduct> PlainProduct::plan(ContractOp op, std::optional<Triangle> triangle,
                                               TargetAttr target) {
  // A generated kernel computes only half of a symmetric product.
  if (ProductLabels roles(op); cuda::isPointwise(op) || op.getLhs() == op.getRhs() ||
                               roles.count(roles.rows) < 2 || roles.count(roles.columns) < 2 ||
                               countElements(op) == 0 || isNarrow(op.getLhs()) ||
                               llvm::any_of(op->getOperands(), isExpanded))
    return std::nullopt;
  PlainProduct product(op, triangle, target);
  int64_t unit = product.factors.getUnit(product.factors.type);
  // If both operands are copied anyway, each is padded alike for all products, which then share it.
  bool padsAll =
      isNarrow(product.factors.type) && llvm::none_of(op->getOperands(), findNarrowSource);
  for (int variant = 0; variant < (triangle ? 4 : 8); ++variant) {
    Arrangement candidate = product.arrange(variant & 4);
    auto [lhsIsAlongDepth, rhsIsAlongDepth] =
        candidate.isAlongDepth = {!(variant & 1), bool(variant & 2)};
    if (ProductSize size = candidate.getSize(); std::min({size.rows, size.columns, size.depth}) < 2)
      continue;
    candidate.pad(candidate.rows, lhsIsAlongDepth && !padsAll ? 1 : unit);
    candidate.pad(candidate.depth, lhsIsAlongDepth || rhsIsAlongDepth || padsAll ? unit : 1);
    candidate.pad(candidate.columns, rhsIsAlongDepth && !padsAll && !product.findNarrowingUser()
                                         ? product.factors.getUnit(getElementType(op))
                                         : unit);
    if (double seconds = product.predict(candidate); seconds < product.seconds) {
      product.seconds = seconds;
      product.arrangement = std::move(candidate);
    }
  }
  return product.seconds < HUGE_VAL ? std::optional(std::move(product)) : std::nullopt;
}

/// Samples lie before the channels, and so are not next to the points. As a batch they need no
/// copy.
Arrangement PlainProduct::arrange(bool batchesLeadingLabels) const {
  ProductLabels roles(op);
  Arrangement candidate{.batch = roles.batch, .extents = roles.extents};
  auto isSummed = [&](int64_t label) { return label >= getRank(op); };
  auto isOwn = [&](int64_t label) {
    return !isSummed(label) && !llvm::is_contained(roles.batch, label);
  };
  auto leads = [&](const Labelled &operand, int64_t label, auto stops) {
    return batchesLeadingLabels &&
           llvm::find(operand.labels, label) < llvm::find_if(operand.labels, stops);
  };
  for (int64_t label : llvm::make_filter_range(operands[0].labels, isOwn))
    candidate.rows.push_back(label);
  for (int64_t label : llvm::make_filter_range(operands[1].labels, isOwn))
    (leads(operands[1], label, isSummed) ? candidate.batch : candidate.columns).push_back(label);
  llvm::sort(candidate.batch);
  Shape parts;
  const Labelled &larger =
      operands[countElements(operands[1].value) >= countElements(operands[0].value)];
  for (int64_t label : llvm::make_filter_range(larger.labels, isSummed))
    (leads(operands[0], label, isOwn) && leads(operands[1], label, isOwn) ? parts : candidate.depth)
        .push_back(label);
  candidate.batch.insert(candidate.batch.begin(), parts.begin(), parts.end());
  if (triangle) {
    moveToFront(candidate.batch, triangle->degreeLabel);
    moveToFront(candidate.columns, triangle->orderLabel);
    moveToFront(candidate.depth, triangle->orderLabel);
  }
  return candidate;
}

SmallVector<PlainProduct::Band> PlainProduct::listBands(const Arrangement &candidate) const {
  ProductSize whole = candidate.getSize();
  if (!triangle || llvm::is_contained(candidate.rows, triangle->orderLabel))
    return {{0, whole}};
  int64_t degrees = candidate.extents[triangle->degreeLabel];
  int64_t orders = candidate.extents[triangle->orderLabel];
  auto count =
      int64_t(std::clamp<double>(op.countOperations() / kLeastBandOperations, 2, kMostBands));
  SmallVector<Band> bands;
  for (int64_t first = 0, step = divideUp(degrees, count); first < degrees; first += step) {
    int64_t end = std::min(first + step, degrees);
    ProductSize size = whole;
    size.batches = whole.batches / degrees * (end - first);
    int64_t &length = candidate.depth.front() == triangle->orderLabel ? size.depth : size.columns;
    int64_t kept = std::max<int64_t>(end - triangle->firstOrder, 1);
    length = std::min(length, roundUp(length / orders * kept, factors.getUnit(factors.type)));
    bands.push_back({whole.batches / degrees * first, size});
  }
  return bands;
}

double PlainProduct::predict(const Arrangement &candidate) const {
  ProductSize whole = candidate.getSize();
  if (std::max({whole.batches, whole.rows, whole.columns, whole.depth}) > INT32_MAX)
    return HUGE_VAL;
  double total = 0;
  Shape labels = candidate.listResultLabels();
  auto resultBytes = double(candidate.count(labels) * getElementBytes(getElementType(op)));
  double bytes = resultBytes;
  for (auto [isRhs, source] : llvm::enumerate(operands)) {
    Operand operand(source, candidate, isRhs, factors.type);
    bytes += double(operand.countBytes());
    if (!operand.isInPlace() || comesFromFormula(source.value))
      total += roofline.timeStep(0, double(countBytes(source.value) + operand.countBytes())) *
               (operand.isReordered() ? kReorderingFactor : 1);
  }
  for (const Band &band : listBands(candidate))
    total +=
        roofline.timeStep(roofline.timeLibraryProduct(band.size, factors.type, factors.precision),
                          bytes * double(band.size.batches) / double(whole.batches));
  llvm::erase_if(labels, [&](int64_t label) { return candidate.extents[label] == 1; });
  bool isReordered = !llvm::is_sorted(labels);
  if (isReordered || resultBytes > double(countBytes(op)) ||
      (op->hasOneUse() && cuda::isPointwise(*op->user_begin()) && !findNarrowingUser()))
    total += roofline.timeStep(0, resultBytes + double(countBytes(op))) *
             (isReordered ? kReorderingFactor : 1);
  return total;
}

Choice PlainProduct::getChoice() const {
  ProductLabels roles(op);
  ProductSize size{roles.count(roles.batch), roles.count(roles.rows), roles.count(roles.columns),
                   roles.count(roles.depth)};
  double busy = roofline.timeOwnProduct(size, cuda::coverWithTile(size.rows),
                                        cuda::coverWithTile(size.columns), getElementType(op),
                                        factors.precision);
  int64_t least = std::min({size.rows, size.columns, size.depth});
  // A generated kernel would multiply the whole square.
  bool skipsMuch = triangle && op.countOperations() >= kMostBands * kLeastBandOperations;
  return {roofline.timeStep(
              busy, double(countBytes(op) + countBytes(op.getLhs()) + countBytes(op.getRhs()))),
          seconds, least >= (skipsMuch ? kLeastExtent : kWideExtent), least >= kLeastExtent};
}

/// The only user of the product, if all that it does is to round it to the type of the factors.
MapOp PlainProduct::findNarrowingUser() const {
  auto user = op->hasOneUse() ? dyn_cast<MapOp>(*op->user_begin()) : nullptr;
  return user && isNarrow(factors.type) && getElementType(user) == factors.type &&
                 user.getNumOperands() == 1 && user.getBody().front().getOperations().size() == 2 &&
                 isReadInPlace(*op->use_begin())
             ? user
             : MapOp();
}

void PlainProduct::replace() {
  PrimitiveBuilder builder(op);
  builder.precision = factors.precision;
  Matrices lhs = Operand(operands[0], arrangement, /*isRhs=*/false, factors.type).build(builder);
  Matrices rhs = Operand(operands[1], arrangement, /*isRhs=*/true, factors.type).build(builder);
  bool hasParts = llvm::any_of(arrangement.batch, [&](int64_t i) { return i >= getRank(op); });
  MapOp narrowing = hasParts ? nullptr : findNarrowingUser();
  Value replaced = narrowing ? narrowing.getResult() : op.getResult();
  SmallVector<Value> pieces;
  for (const Band &band : listBands(arrangement))
    pieces.push_back(multiply(builder, lhs.from(band.firstBatch, 0, 0),
                              rhs.from(band.firstBatch, 0, 0), band.size,
                              arrangement.getSize().columns, getElementType(replaced)));
  Shape labels = arrangement.listResultLabels();
  Value padded = builder.reshape(assemble(builder, pieces, 0), arrangement.getExtents(labels));
  replaced.replaceAllUsesWith(restore(builder, {padded, labels}, getShape(op)));
}

} // namespace sphere::cublas
