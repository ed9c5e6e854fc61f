// A complex FFT of any length in which every lane is a transform of its own, so it needs no
// shuffles. It works in place, which keeps a ring of 720 points within the first-level cache.

#pragma once

#include "codegen/cpu/builder/Memory.h"
#include "runtime/tables/Fourier.h"

namespace sphere::cpu {

struct ComplexVector {
  mlir::Value re, im;
};

/// Arithmetic on complex vectors. In memory a point is its real vector, then its imaginary one.
class ComplexBuilder {
public:
  ComplexBuilder(Builder &b, mlir::Type element) : b(b), element(element) {}

  [[nodiscard]] int64_t getPointStride() const { return 2 * b.getLanes(); }
  Pointer allocatePoints(int64_t count) { return b.allocate(element, count * getPointStride()); }
  Pointer addConstants(llvm::ArrayRef<tables::Complex> values);

  ComplexVector load(Pointer at) { return {b.load(at), b.load(at + b.getLanes())}; }
  /// One of `addConstants`, in every lane.
  ComplexVector loadConstant(Pointer constants, Index position);
  void store(ComplexVector z, Pointer at);
  ComplexVector getZero() { return {b.splat(element, 0), b.splat(element, 0)}; }
  ComplexVector conjugate(ComplexVector z) { return {z.re, b.neg(z.im)}; }
  ComplexVector add(ComplexVector x, ComplexVector y) {
    return {b.add(x.re, y.re), b.add(x.im, y.im)};
  }
  ComplexVector sub(ComplexVector x, ComplexVector y) {
    return {b.sub(x.re, y.re), b.sub(x.im, y.im)};
  }
  ComplexVector mul(ComplexVector x, ComplexVector y);
  /// x * y + z.
  ComplexVector fma(ComplexVector x, ComplexVector y, ComplexVector z);

  /// The discrete Fourier transform of a few points, unrolled.
  llvm::SmallVector<ComplexVector> butterfly(llvm::ArrayRef<ComplexVector> x);

  Builder &b;
  mlir::Type element;

private:
  ComplexVector rotate(ComplexVector z, int64_t numerator, int64_t denominator);
  llvm::SmallVector<ComplexVector> primeButterfly(llvm::ArrayRef<ComplexVector> x);
};

/// The passes of an FFT whose length has only small factors.
std::vector<int64_t> chooseRadices(int64_t length, TargetAttr target);

/// Transforms `length` points forward. Returns the point at which each frequency then lies.
/// Each butterfly asks for a little of `ahead`.
std::vector<int64_t> emitComplexFft(ComplexBuilder &c, Pointer points, int64_t length,
                                    llvm::ArrayRef<Lookahead> ahead = {});

} // namespace sphere::cpu
