// The sums of a product that one warp holds in registers. Both operands lie in shared memory as
// [depth][rows or columns], each line padded so that neither kind of tile has bank conflicts.

#pragma once

#include "Basics.cuh"

/// A line of 8 more than a multiple of 16 spreads four lines of a fragment over all banks.
DEVICE constexpr int padLine(int extent) { return extent + 8; }

/// On tensor cores. The depth is a multiple of 8.
template <typename T, Precision kPrecision, int kRows, int kColumns> struct WarpTile {
  /// How many neighbouring columns a thread holds.
  static constexpr int kRun = 2;

  /// For each value that goes to shared memory.
  static DEVICE T prepare(T value) {
    return kPrecision == Precision::Tf32 ? roundToTf32(value) : value;
  }

  template <int kDepth, int kLhsLine, int kRhsLine> DEVICE void add(const T *lhs, const T *rhs) {
    lhs += getLane() % 4 * kLhsLine + getLane() / 4;
    rhs += getLane() % 4 * kRhsLine + getLane() / 4;
    constexpr int kPaired = kPrecision == Precision::Bf16 ? kDepth / 16 * 16 : 0;
#pragma unroll
    for (int k = 0; k < kPaired; k += 16)
      addStep<16, kLhsLine, kRhsLine>(lhs + k * kLhsLine, rhs + k * kRhsLine);
#pragma unroll
    for (int k = kPaired; k < kDepth; k += 8)
      addStep<8, kLhsLine, kRhsLine>(lhs + k * kLhsLine, rhs + k * kRhsLine);
  }

  /// Calls `use(row, column, run)` for all that this thread holds.
  template <typename Use> DEVICE void visit(Use use) const {
#pragma unroll
    for (int i = 0; i < kRows / 8; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns / 8; ++j)
        use(8 * i + getLane() / 4, 8 * j + getLane() % 4 * 2, sums[i / 2][j] + i % 2 * 2);
    }
  }

  T sums[kRows / 16][kColumns / 8][4] = {};

private:
  static DEVICE int getLane() { return int(threadIdx.x) % kWarp; }

  /// A bf16 register pairs the depths k and k + 4, not k and k + 1. Both operands do, so the sum is
  /// the same, and the reads are those of TF32.
  template <int kLine> static DEVICE unsigned readRegister(const T *line, int part) {
    if constexpr (kPrecision == Precision::Tf32)
      return __float_as_uint(line[4 * part * kLine]);
    else
      return packBf16(line[8 * part * kLine], line[(8 * part + 4) * kLine]);
  }

  template <int kDepth, int kLhsLine, int kRhsLine>
  DEVICE void addStep(const T *lhs, const T *rhs) {
    constexpr int kParts = kPrecision == Precision::Tf32 ? 2 : kDepth / 8;
    unsigned a[kRows / 16][2 * kParts];
#pragma unroll
    for (int i = 0; i < kRows / 16; ++i) {
#pragma unroll
      for (int r = 0; r < 2 * kParts; ++r)
        a[i][r] = readRegister<kLhsLine>(lhs + 16 * i + r % 2 * 8, r / 2);
    }
#pragma unroll
    for (int j = 0; j < kColumns / 8; ++j) {
      unsigned b[kParts];
#pragma unroll
      for (int r = 0; r < kParts; ++r)
        b[r] = readRegister<kRhsLine>(rhs + 8 * j, r);
#pragma unroll
      for (int i = 0; i < kRows / 16; ++i) {
        if constexpr (kPrecision == Precision::Tf32)
          multiplyTf32Depth8(sums[i][j], a[i], b);
        else if constexpr (kDepth == 16)
          multiplyBf16Depth16(sums[i][j], a[i], b);
        else
          multiplyBf16Depth8(sums[i][j], a[i], b);
      }
    }
  }
};

/// In full precision. The lanes form 4 rows of 8, and each takes runs of both, a pack at a time.
template <typename T, int kRows, int kColumns>
struct WarpTile<T, Precision::Full, kRows, kColumns> {
  static constexpr int kRun = least(kWidest<T>, kColumns / 8);

  static DEVICE T prepare(T value) { return value; }

  template <int kDepth, int kLhsLine, int kRhsLine> DEVICE void add(const T *lhs, const T *rhs) {
#pragma unroll(kDepth == 16 ? kDepth : 4)
    for (int k = 0; k < kDepth; ++k) {
      T a[kRows / 4];
      T b[kColumns / 8];
#pragma unroll
      for (int i = 0; i < kRows / 4; i += kWidest<T>)
        readPack<kWidest<T>>(a + i, lhs + k * kLhsLine + getRow(i));
#pragma unroll
      for (int j = 0; j < kColumns / 8; j += kRun)
        readPack<kRun>(b + j, rhs + k * kRhsLine + getColumn(j));
#pragma unroll
      for (int i = 0; i < kRows / 4; ++i) {
#pragma unroll
        for (int j = 0; j < kColumns / 8; ++j)
          sums[i][j] = multiplyAdd(a[i], b[j], sums[i][j]);
      }
    }
  }

  template <typename Use> DEVICE void visit(Use use) const {
#pragma unroll
    for (int i = 0; i < kRows / 4; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns / 8; j += kRun)
        use(getRow(i), getColumn(j), sums[i] + j);
    }
  }

  T sums[kRows / 4][kColumns / 8] = {};

private:
  static DEVICE int getRow(int i) {
    return (i / kWidest<T> * 4 + int(threadIdx.x) % kWarp / 8) * kWidest<T> + i % kWidest<T>;
  }
  static DEVICE int getColumn(int j) { return 8 * j + int(threadIdx.x) % 8 * kRun; }
};

/// The warps of a block, side by side.
template <typename S>
struct BlockTile : WarpTile<typename S::T, S::kPrecision, S::kWarpRows, S::kWarpColumns> {
  static constexpr int kLhsLine = padLine(S::kTileRows);
  static constexpr int kRhsLine = padLine(S::kTileColumns);

  static DEVICE int getFirstRow() {
    return int(threadIdx.x) / kWarp / (S::kTileColumns / S::kWarpColumns) * S::kWarpRows;
  }
  static DEVICE int getFirstColumn() {
    return int(threadIdx.x) / kWarp % (S::kTileColumns / S::kWarpColumns) * S::kWarpColumns;
  }

  template <int kDepth> DEVICE void multiply(const typename S::T *lhs, const typename S::T *rhs) {
    this->template add<kDepth, kLhsLine, kRhsLine>(lhs + getFirstRow(), rhs + getFirstColumn());
  }
};
