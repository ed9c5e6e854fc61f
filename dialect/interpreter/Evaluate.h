// An op becomes interpretable through one overload of `evaluate`. It fills `result`, which has the
// shape of the op's result and starts as zeros. The overload of a primitive goes into
// Primitives.cpp, and that of any other op into Interpreter.cpp. One that is written elsewhere is
// declared here.

#pragma once

#include "dialect/interpreter/Interpreter.h"

namespace sphere::interpreter {

/// Visits every index of `shape` in row-major order.
inline void forEachIndex(llvm::ArrayRef<int64_t> shape,
                         llvm::function_ref<void(const Shape &)> visit) {
  Shape index(shape.size(), 0);
  for (int64_t left = mlir::ShapedType::getNumElements(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis > 0 && ++index[axis - 1] == shape[axis - 1]; --axis)
      index[axis - 1] = 0;
  }
}

template <typename T> auto &at(T &tensor, llvm::ArrayRef<int64_t> index) {
  int64_t offset = 0;
  for (auto [i, extent] : llvm::zip(index, tensor.shape))
    offset = offset * extent + i;
  return tensor.values[offset];
}

inline Shape pick(llvm::ArrayRef<int64_t> index, llvm::ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return index[resolveAxis(axis, std::ssize(index))]; });
}

/// One support entry of a DISCO table, for function k, centre ring t and sample (j, p).
struct Entry {
  int64_t k, t, j, p;
  double value;
};

std::vector<Entry> computeDiscoTable(const tables::DiscoFilter &filter);
/// The K features of each field: [..., channels x K, rings, longitudes].
Tensor computeDiscoFeatures(const tables::DiscoFilter &filter, const Tensor &input);
void resample(const tables::Grid &from, const tables::Grid &to, ResampleMode mode,
              const Tensor &input, Tensor &result);
/// Visits each term of a bilinear resampling from or onto a ring grid.
void forEachBlend(const tables::Grid &from, const tables::Grid &to,
                  llvm::function_ref<void(int64_t target, int64_t source, double weight)> visit);
/// The share of the sphere that each point of a field stands for.
std::vector<double> listAreas(const tables::Grid &grid);
double getWignerD(int64_t l, int64_t m, int64_t n, double beta);
/// The place of an entry of a symmetric matrix in its packed triangle.
int64_t locate(int64_t row, int64_t column, int64_t order);
/// Combines the terms at all points of `domain` along its `axes`.
void reduce(Reduction kind, llvm::ArrayRef<int64_t> domain, llvm::ArrayRef<int64_t> axes,
            llvm::function_ref<double(const Shape &)> getTerm, Tensor &result);

void evaluateElementwise(mlir::Operation *op, Operands operands, Tensor &result);
/// Evaluates an op that `worksByParts` and has a complex result.
void evaluateByParts(Interpretable op, Operands operands, Tensor &result);
void evaluate(Arithmetic op, Operands operands, Tensor &result);
void evaluate(AttendOp op, Operands operands, Tensor &result);
void evaluate(AttentionOp op, Operands operands, Tensor &result);
void evaluate(CrossEntropyOp op, Operands operands, Tensor &result);
void evaluate(DiscoOp op, Operands operands, Tensor &result);
void evaluate(HorizontalGradientOp op, Operands operands, Tensor &result);
void evaluate(IrfftOp op, Operands operands, Tensor &result);
void evaluate(IshtOp op, Operands operands, Tensor &result);
void evaluate(KfacDiscoFactorOp op, Operands operands, Tensor &result);
void evaluate(KfacFactorOp op, Operands operands, Tensor &result);
void evaluate(KfacInverseOp op, Operands operands, Tensor &result);
void evaluate(LaplacianOp op, Operands operands, Tensor &result);
void evaluate(PadOp op, Operands operands, Tensor &result);
void evaluate(ResampleOp op, Operands operands, Tensor &result);
void evaluate(RfftOp op, Operands operands, Tensor &result);
void evaluate(S2FftOp op, Operands operands, Tensor &result);
void evaluate(S2IfftOp op, Operands operands, Tensor &result);
void evaluate(S2MmOp op, Operands operands, Tensor &result);
void evaluate(S2RftOp op, Operands operands, Tensor &result);
void evaluate(ShtOp op, Operands operands, Tensor &result);
void evaluate(So3FftOp op, Operands operands, Tensor &result);
void evaluate(So3IfftOp op, Operands operands, Tensor &result);
void evaluate(So3IntegrateOp op, Operands operands, Tensor &result);
void evaluate(So3MmOp op, Operands operands, Tensor &result);
void evaluate(So3RftOp op, Operands operands, Tensor &result);
void evaluate(So3RotationOp op, Operands operands, Tensor &result);
void evaluate(SpectralConvOp op, Operands operands, Tensor &result);
void evaluate(SquaredErrorOp op, Operands operands, Tensor &result);
void evaluate(VorticityDivergenceOp op, Operands operands, Tensor &result);
void evaluate(WindsOp op, Operands operands, Tensor &result);

/// Two files attach this, each to its own ops, since each sees only its own overloads.
template <typename Op, bool IsPrimitive>
  requires(Op::template hasTrait<Primitive::Trait>() == IsPrimitive) &&
          requires(Op op, Operands operands, Tensor &result) { evaluate(op, operands, result); }
struct Model : Interpretable::ExternalModel<Model<Op, IsPrimitive>, Op> {
  void interpret(mlir::Operation *op, Operands operands, Tensor &result) const {
    evaluate(llvm::cast<Op>(op), operands, result);
  }
};

void registerPrimitiveModels(mlir::DialectRegistry &registry);

} // namespace sphere::interpreter
