// The innermost loop of a packed product: a panel of a few rows of the left factor, times a panel
// of two vectors of columns of the right one. Panels count in words. A word has the size of an
// element of the result, and holds one term of the sum or a pair of them in bf16.

#pragma once

#include "codegen/cpu/builder/Builder.h"
#include "passes/schedule/cpu/ProductUnits.h"

namespace sphere::cpu {

/// Rows that each run along consecutive elements.
struct Matrix {
  Pointer base;
  int64_t rowStride;
};

struct MicroTile {
  static constexpr int64_t kVectors = 2;

  /// As [rows][words].
  Matrix lhs;
  /// As [words][kVectors][lanes].
  Pointer rhs;
  /// How many words after its high parts a panel of a split product has its low parts.
  int64_t lhsPartStride, rhsPartStride;
  int64_t rows;
  /// A multiple of the kernel's `step`.
  Index words;
  /// The first row of each vector of the result. The two may be the same.
  std::array<Pointer, kVectors> result;
  int64_t resultRowStride;
  /// Whether the products are added to the result, instead of replacing it.
  mlir::Value adds;
  /// Emits the prefetches that go with a word.
  llvm::function_ref<void(Index word)> prefetch;
};

class MicroKernel {
public:
  static std::unique_ptr<MicroKernel> create(Builder &b, ProductUnit unit);
  virtual ~MicroKernel() = default;

  /// Runs `body` for each panel of at most `mostRows` of the rows.
  virtual void loopOverPanels(int64_t rows, Builder::BlockBody body) = 0;
  virtual void emit(const MicroTile &tile) = 0;

  const int64_t mostRows;
  const int64_t step;

protected:
  MicroKernel(int64_t mostRows, int64_t step) : mostRows(mostRows), step(step) {}
};

/// Rounds two vectors of f32 to one of bf16, which it returns as words.
mlir::Value roundToWords(Builder &b, mlir::Value first, mlir::Value second);

} // namespace sphere::cpu
