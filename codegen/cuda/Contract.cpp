#include "codegen/cuda/Product.h"

using namespace mlir;

namespace sphere::cuda {

void ProductTile::addTo(Spec &spec) const {
  spec.set("kTileRows", rows);
  spec.set("kTileColumns", columns);
  spec.set("kWarpRows", getWarpRows());
  spec.set("kWarpColumns", getWarpColumns());
}

Point locate(Function &function, const ProductLabels &labels, ArrayRef<Coordinate> coordinates,
             ArrayRef<int64_t> wanted) {
  Point all(labels.extents.size());
  for (const auto &[flat, group] : coordinates)
    for (auto [label, index] : llvm::zip(group, function.split(flat, labels.getExtents(group))))
      all[label] = index;
  return pick(all, wanted);
}

void addPanel(Spec &spec, Value operand, ArrayRef<int64_t> operandLabels,
              const ProductLabels &labels, bool isLhs, int64_t step) {
  ArrayRef<int64_t> own = isLhs ? labels.rows : labels.columns;
  int64_t extent = labels.count(own);
  int64_t depth = labels.count(labels.depth);
  Elements function(spec);
  auto locateAt = [&](const Index &batch, const Index &across, const Index &k) {
    return locate(function, labels, {{batch, labels.batch}, {across, own}, {k, labels.depth}},
                  operandLabels);
  };
  // The corner may be padding, so the strides are probed near the middle.
  auto findStride = [&](int64_t acrossStep, int64_t depthStep) {
    int64_t across = (extent - 1) / 2;
    return Elements::findDistance(spec, operand, locateAt(0, across, 0),
                                  locateAt(0, across + acrossStep, depthStep));
  };
  bool isAlongDepth = depth > 1 && (extent == 1 || findStride(0, 1) < findStride(1, 0));
  int64_t width =
      getPackWidth(getElementType(operand), isAlongDepth ? std::gcd(depth, step) : extent);
  spec.set(isLhs ? "kLhsWidth" : "kRhsWidth", width);
  spec.setFlag(isLhs ? "kLhsAlongDepth" : "kRhsAlongDepth", isAlongDepth);

  Index batch = function.addIndex("batch", labels.count(labels.batch));
  Index across = function.addIndex("across", isAlongDepth ? extent : extent / width);
  Index k = function.addIndex("depth", isAlongDepth ? depth / width : depth);
  Points points;
  for (int64_t i = 0; i < width; ++i)
    points.push_back(isAlongDepth ? locateAt(batch, across, k * width + i)
                                  : locateAt(batch, across * width + i, k));
  function.giveValues(isLhs ? "lhs" : "rhs", function.read(operand, points));
}

void addProductOutput(Spec &spec, Value result, const ProductLabels &labels, int64_t width) {
  Elements output(spec);
  Index part = output.addIndex("part", labels.count(labels.parts));
  Index batch = output.addIndex("batch", labels.count(labels.batch));
  Index row = output.addIndex("row", labels.count(labels.rows));
  Index pack = output.addIndex("pack", labels.count(labels.columns) / width);
  Points points;
  for (int64_t i = 0; i < width; ++i)
    points.push_back(locate(output, labels,
                            {{part, labels.parts},
                             {batch, labels.batch},
                             {row, labels.rows},
                             {pack * width + i, labels.columns}},
                            countUp(0, getRank(result))));
  output.takeValues("output", result, points);
}

template <typename Op> static GeneratedStep generateProduct(Spec spec, Op op) {
  bool isSymmetric = !op.getRhs();
  Type element = getElementType(op);
  ProductLabels labels(op);
  int64_t batches = labels.count(labels.batch) * labels.count(labels.parts);
  int64_t rows = labels.count(labels.rows);
  int64_t columns = labels.count(labels.columns);
  ProductTile tile(spec);
  int64_t blocks = batches * divideUp(rows, tile.rows) * divideUp(columns, tile.columns);
  int64_t step = element.isF32() && labels.count(labels.depth) > 8 ? 16 : 8;

  spec.setElement(element);
  spec.setPrecision(op);
  spec.set("kRows", rows);
  spec.set("kColumns", columns);
  spec.set("kDepth", labels.count(labels.depth));
  spec.set("kStep", step);
  tile.addTo(spec);
  spec.set("kParts", labels.count(labels.parts));
  spec.setFlag("kIsSymmetric", isSymmetric);
  addPanel(spec, op.getLhs(), op.getLhsLabels(), labels, /*isLhs=*/true, step);
  addPanel(spec, op->getOperands().back(), op.getRhsLabels(), labels, /*isLhs=*/false, step);

  int64_t width =
      isSymmetric ? 1 : std::gcd(spec.hasTensorCores() ? 2 : getWidest(element), columns);
  spec.set("kOutputWidth", width);
  addProductOutput(spec, op, labels, width);
  return std::move(spec).finish("Contract.cuh", "contract", blocks, tile.getThreads(),
                                " in tiles of " + formatShape({tile.rows, tile.columns}));
}

GeneratedStep generateAround(Spec spec, ContractOp op) {
  if (spec.getSchedule().getRoutine() != Routine::Library)
    return generateProduct(std::move(spec), op);
  runtime::ProductCall call = *findLibraryProduct(op);
  if (call.element == ElementType::F32)
    call.precision = runtime::ProductPrecision(spec.getPrecision(op));
  return {.step = {.call = call}};
}

GeneratedStep generateAround(Spec spec, OuterSumOp op) {
  return generateProduct(std::move(spec), op);
}

} // namespace sphere::cuda
