// The steps that cuFFT and cuBLAS run, which need no code.

#include "codegen/cuda/Spec.h"
#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere::cuda {

using runtime::ProductCall;

GeneratedStep generateAround(Spec spec, DftOp op) {
  // cuFFT is taken to move its data at this share of the speed of a copy.
  constexpr double kShareOfCopy = 0.8;
  double bytes = double(countBytes(op) + countBytes(op.getInput())) / kShareOfCopy;
  return {
      .step = {.call = runtime::FftCall{op.getPoints().back(), product(op.getPoints().drop_back()),
                                        toElementType(getElementType(op)), op.getReal(),
                                        op.getInverse()},
               .predictedSeconds = spec.getRoofline().timeTraffic(bytes)}};
}

static ProductCall::Matrices describeOperand(Value operand, ArrayRef<int64_t> strides) {
  bool isTransposed = strides[3] != 1;
  return {cast<BlockArgument>(operand).getArgNumber(),
          toElementType(getElementType(operand)),
          strides[0],
          isTransposed,
          strides[isTransposed ? 3 : 2],
          strides[1]};
}

GeneratedStep generateAround(Spec spec, GemmOp op) {
  KernelOp kernel = spec.getKernel();
  auto [batches, rows, columns, depth] = op.getExtents();
  ArrayRef<int64_t> whole = getShape(getWritten(kernel)->getResult(0));
  Shape origin = getWrittenOrigin(kernel);
  Type factor = getElementType(op.getLhs());
  ProductCall call{batches,
                   rows,
                   columns,
                   depth,
                   describeOperand(op.getLhs(), op.getLhsStrides()),
                   describeOperand(op.getRhs(), op.getRhsStrides()),
                   {kernel.getNumOperands(), toElementType(getElementType(op)),
                    (origin[0] * whole[1] + origin[1]) * whole[2] + origin[2], false, whole[2],
                    whole[1] * whole[2]},
                   factor.isF32() && op.getPrecision() >= Rounding::Tf32};
  auto countRead = [&](const ProductCall::Matrices &matrices, int64_t across) {
    return double(matrices.batchStride ? batches : 1) * double(across * depth);
  };
  return {.step = {.call = call,
                   .predictedSeconds = spec.getRoofline().timeLibraryProduct(
                       {batches, rows, columns, depth}, factor,
                       std::min(op.getPrecision(), Rounding::Tf32))},
          .tiling = batches > 1 ? ", as " + std::to_string(batches) + " products" : "",
          .shareRead = (countRead(call.lhs, rows) + countRead(call.rhs, columns)) /
                       double(llvm::sum_of(llvm::map_range(kernel.getInputs(), countElements)))};
}

} // namespace sphere::cuda
