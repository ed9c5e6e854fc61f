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

/// Adds the function that copies 16 bytes of an operand straight to shared memory.
static void addCopy(Spec &spec, BlockArgument operand, ArrayRef<int64_t> operandLabels,
                    const ProductLabels &labels, ArrayRef<int64_t> own, const std::string &name) {
  Spec::Buffer buffer = spec.getOperand(operand.getArgNumber());
  Function function;
  Index batch = function.addIndex("batch", labels.count(labels.batch));
  Index across = function.addIndex("pack", labels.count(own) / buffer.widest) * buffer.widest;
  Index k = function.addIndex("depth", labels.count(labels.depth));
  Point point = locate(function, labels, {{batch, labels.batch}, {across, own}, {k, labels.depth}},
                       operandLabels);
  function.addParameter("void *to");
  function.addLine(buffer.name + ".copyToShared(" +
                   function.spell(function.flatten(point, getShape(operand))) + ", to);");
  spec.addMember(function.print(name));
}

void addPanel(Spec &spec, Value operand, ArrayRef<int64_t> operandLabels,
              const ProductLabels &labels, bool isLhs, int64_t step) {
  ArrayRef<int64_t> own = isLhs ? labels.rows : labels.columns;
  int64_t extent = labels.count(own);
  int64_t depth = labels.count(labels.depth);
  Type element = getElementType(operand);
  Elements function(spec);
  auto locateAt = [&](const Index &batch, const Index &across, const Index &k) {
    return locate(function, labels, {{batch, labels.batch}, {across, own}, {k, labels.depth}},
                  operandLabels);
  };
  // The corner may be padding, and any one place the end of a row, so three places vote.
  auto findStride = [&](int64_t acrossStep, int64_t depthStep) {
    auto strides = llvm::map_to_vector(Shape{37, 50, 61}, [&](int64_t percent) {
      int64_t across = (extent - 1) * percent / 100;
      return Elements::findDistance(spec, operand, locateAt(0, across, 0),
                                    locateAt(0, across + acrossStep, depthStep));
    });
    llvm::sort(strides);
    return strides[1];
  };
  bool isAlongDepth = depth > 1 && (extent == 1 || findStride(0, 1) < findStride(1, 0));
  int64_t width = getPackWidth(widen(element), isAlongDepth ? std::gcd(depth, step) : extent);
  bool isLarge = countElements(operand) >= kLargeTensor;
  bool startsOnLine =
      depth == 1 || extent == 1 ||
      findStride(isAlongDepth, !isAlongDepth) % (kLineBytes / getElementBytes(element)) == 0;
  // Along the depth, a warp takes pieces of several rows, each of which costs a line or two.
  if (isLarge)
    width = std::gcd(width, std::max<int64_t>(getWidest(widen(element)) / (startsOnLine ? 1 : 2) /
                                                  (isAlongDepth ? 2 : 1),
                                              1));
  if (isLarge && !isAlongDepth && extent > 1 && findStride(1, 0) > 1)
    width = 1;
  auto stored = dyn_cast<BlockArgument>(operand);
  bool canCopy = stored && !isAlongDepth && (startsOnLine || !isLarge) && !own.empty() &&
                 operandLabels.back() == own.back() &&
                 labels.extents[own.back()] % getWidest(element) == 0;
  std::string side = isLhs ? "Lhs" : "Rhs";
  spec.set("k" + side + "Width", width);
  spec.setFlag("k" + side + "AlongDepth", isAlongDepth);
  spec.set("k" + side + "CopiedBytes", canCopy ? getElementBytes(element) : 0);
  if (canCopy)
    addCopy(spec, stored, operandLabels, labels, own, "copy" + side);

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

  spec.addProductTime({labels.count(labels.batch), isSymmetric ? divideUp(rows, 2) : rows, columns,
                       labels.count(labels.depth)},
                      tile.rows, tile.columns);

  int64_t width = isSymmetric ? 1 : std::gcd(2, columns);
  spec.set("kOutputWidth", width);
  addProductOutput(spec, op, labels, width);
  return std::move(spec).finish("Contract.cuh", "contract", blocks, tile.getThreads(),
                                " in tiles of " + formatShape({tile.rows, tile.columns}));
}

GeneratedStep generateAround(Spec spec, ContractOp op) {
  return generateProduct(std::move(spec), op);
}

GeneratedStep generateAround(Spec spec, OuterSumOp op) {
  return generateProduct(std::move(spec), op);
}

} // namespace sphere::cuda
