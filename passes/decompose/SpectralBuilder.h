// Inside a graph, complex values end in [..., 2, orders]: a plane of real parts and one of
// imaginary parts, with vectors along the orders.

#pragma once

#include "passes/PrimitiveBuilder.h"

#include <complex>

namespace sphere {

class SpectralBuilder {
public:
  using Complex = std::complex<double>;
  /// A factor for each index of one axis, counted from the end.
  struct Factors {
    int64_t axis;
    std::function<double(int64_t)> get;
  };

  explicit SpectralBuilder(PrimitiveBuilder &builder) : builder(builder) {}

  /// The lowest `orders` of the last axis' real transform, and its adjoint.
  mlir::Value fft(mlir::Value field, int64_t orders);
  mlir::Value adjointFft(mlir::Value spectrum, int64_t points);

  /// From rings to `degrees`, or with `adjoint` from the degrees that `input` has to the rings.
  /// `rows` is empty or the first m and its step.
  mlir::Value wigner(mlir::Value input, const tables::Grid &grid, int64_t degrees,
                     llvm::ArrayRef<int64_t> rows, bool adjoint,
                     std::optional<Functions> functions);

  mlir::Value scale(mlir::Value input, llvm::ArrayRef<Factors> factors);
  /// The quadrature weights of the rings on `axis`, times `factor`.
  static Factors weighRings(int64_t axis, const tables::Grid &grid, double factor);
  /// a + factor b.
  mlir::Value add(mlir::Value a, mlir::Value b, double factor = 1);
  mlir::Value conjugate(mlir::Value input) { return scale(input, Factors{-2, alternate}); }
  mlir::Value timesI(mlir::Value input);
  /// The real matrix [out, plane, in, plane] of a complex one with `columns` columns.
  mlir::Value getRealMatrix(llvm::ArrayRef<Complex> matrix, int64_t columns, mlir::Type element);

  /// The entries `wanted` of an axis, counted from the end, with zeros where it has none.
  mlir::Value window(mlir::Value input, int64_t axis, Interval wanted);
  /// `count` entries of an axis, counted from the end, downwards from `first`.
  mlir::Value reverse(mlir::Value input, int64_t axis, int64_t first, int64_t count);
  /// Axis i of the result is axis `order[i]` of the input.
  mlir::Value permute(mlir::Value input, llvm::ArrayRef<int64_t> order);
  mlir::Value swapLastAxes(mlir::Value input);
  mlir::Value concat(llvm::ArrayRef<mlir::Value> parts, int64_t axis);

  /// (−1)^i.
  static double alternate(int64_t i) { return i % 2 == 0 ? 1 : -1; }

  PrimitiveBuilder &builder;
};

} // namespace sphere
