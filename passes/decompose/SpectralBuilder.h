// This builder makes the steps from which all harmonic transforms are put together. Primitives have
// no complex type, so a complex value ends in [..., 2, orders]: one plane of real parts and one of
// imaginary parts. The orders come last so that vectors can run along them.

#pragma once

#include "passes/PrimitiveBuilder.h"

#include <complex>

namespace sphere {

class SpectralBuilder {
public:
  using Complex = std::complex<double>;
  /// Gives a factor for each index of one axis, which is counted from the end.
  struct Factors {
    int64_t axis;
    std::function<double(int64_t)> get;
  };

  explicit SpectralBuilder(PrimitiveBuilder &builder) : builder(builder) {}

  /// Returns the lowest `orders` of the real Fourier transform of the last axis.
  mlir::Value fft(mlir::Value field, int64_t orders);
  /// Applies the adjoint of `fft`, which gives a last axis of `points`.
  mlir::Value adjointFft(mlir::Value spectrum, int64_t points);

  /// Returns `orders` of each ring of a field, as [..., rings, 2, orders]. On a rectangular grid,
  /// their phases count from the first longitude.
  mlir::Value transformRings(mlir::Value field, GridAttr grid, int64_t orders);
  mlir::Value transformRingsBack(mlir::Value spectrum, GridAttr grid);
  /// Resamples the last axis, which has all the points of a grid.
  mlir::Value interpolate(mlir::Value points, GridAttr from, GridAttr to);
  /// Multiplies each order m by exp(i m `degrees`), which moves a field west by that much.
  mlir::Value turn(mlir::Value input, double degrees);

  /// Transforms from the rings to `degrees` degrees, or with `adjoint` from the degrees that
  /// `input` has to the rings. `rows` is either empty, or holds the first m and its step.
  mlir::Value wigner(mlir::Value input, const tables::Grid &grid, int64_t degrees,
                     llvm::ArrayRef<int64_t> rows, bool adjoint,
                     std::optional<Functions> functions);

  using Transform = llvm::function_ref<mlir::Value(mlir::Value)>;
  /// Analyses `field`, and then adds, so many times, the analysis of what the synthesis misses.
  mlir::Value solve(mlir::Value field, uint64_t iterations, Transform analyse,
                    Transform synthesise);

  mlir::Value scale(mlir::Value input, llvm::ArrayRef<Factors> factors);
  /// Returns the quadrature weights of the rings on `axis`, times `factor`.
  static Factors weighRings(int64_t axis, const tables::Grid &grid, double factor);
  /// Computes a + factor b.
  mlir::Value add(mlir::Value a, mlir::Value b, double factor = 1);
  mlir::Value conjugate(mlir::Value input) { return scale(input, Factors{-2, alternate}); }
  mlir::Value timesI(mlir::Value input);
  /// Writes a complex matrix of `columns` columns as a real constant [out, plane, in, plane].
  mlir::Value getRealMatrix(llvm::ArrayRef<Complex> matrix, int64_t columns, mlir::Type element);

  /// Returns the entries `wanted` of `axis`, with zeros for those that it lacks. The axis is
  /// counted from the end.
  mlir::Value window(mlir::Value input, int64_t axis, Interval wanted);
  /// Returns `count` entries of `axis`, going down from `first`. The axis is counted from the end.
  mlir::Value reverse(mlir::Value input, int64_t axis, int64_t first, int64_t count);
  /// Reorders the axes, so that axis i of the result is axis `order[i]` of the input.
  mlir::Value permute(mlir::Value input, llvm::ArrayRef<int64_t> order);
  mlir::Value swapLastAxes(mlir::Value input);
  mlir::Value concat(llvm::ArrayRef<mlir::Value> parts, int64_t axis);

  /// Returns (−1)^i.
  static double alternate(int64_t i) { return i % 2 == 0 ? 1 : -1; }

  PrimitiveBuilder &builder;
};

} // namespace sphere
