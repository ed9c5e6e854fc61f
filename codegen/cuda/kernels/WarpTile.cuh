// The sums of a product that one warp holds in registers. Both operands lie in shared memory as
// [depth][rows or columns], each line padded so that neither kind of tile has bank conflicts.

#pragma once

#include "Basics.cuh"

/// A line of 8 more than a multiple of 16 spreads four lines of a fragment over all banks.
DEVICE constexpr int padLine(int extent) { return extent + 8; }

template <int kRun, typename Use, typename T>
DEVICE void changeRun(Use use, int row, int column, const T *run) {
#pragma unroll
  for (int i = 0; i < kRun; ++i)
    use(row, column + i, const_cast<T &>(run[i]));
}

/// On tensor cores. The depth is a multiple of 8.
template <int kRows, int kColumns> struct Fragments {
  /// How many neighbouring columns a thread holds.
  static constexpr int kRun = 2;

  /// Calls `use(row, column, run)` for all that this thread holds.
  template <typename Use> DEVICE void visit(Use use) const {
#pragma unroll
    for (int i = 0; i < kRows / 8; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns / 8; ++j)
        use(8 * i + getLane() / 4, 8 * j + getLane() % 4 * 2, sums[i / 2][j] + i % 2 * 2);
    }
  }

  /// Calls `use(row, column, sum)` for each of them, which may change it.
  template <typename Use> DEVICE void change(Use use) {
    visit([&](int row, int column, const float *run) { changeRun<kRun>(use, row, column, run); });
  }

  float sums[kRows / 16][kColumns / 8][4] = {};
};

/// `Staged` is the type in shared memory, and `prepare` makes it of a value.
template <typename T, Precision kPrecision, int kRows, int kColumns> struct WarpTile;

template <int kRows, int kColumns>
struct WarpTile<float, Precision::Tf32, kRows, kColumns> : Fragments<kRows, kColumns> {
  using Staged = float;

  static DEVICE float prepare(float value) { return roundToTf32(value); }

  template <int kDepth, int kLhsLine, int kRhsLine>
  DEVICE void add(const float *lhs, const float *rhs) {
    lhs += getLane() % 4 * kLhsLine + getLane() / 4;
    rhs += getLane() % 4 * kRhsLine + getLane() / 4;
#pragma unroll
    for (int k = 0; k < kDepth; k += 8) {
      unsigned a[kRows / 16][4];
#pragma unroll
      for (int r = 0; r < kRows / 4; ++r)
        a[r / 4][r % 4] =
            __float_as_uint(lhs[(k + r / 2 % 2 * 4) * kLhsLine + r / 4 * 16 + r % 2 * 8]);
#pragma unroll
      for (int j = 0; j < kColumns / 8; ++j) {
        unsigned b[2] = {__float_as_uint(rhs[k * kRhsLine + 8 * j]),
                         __float_as_uint(rhs[(k + 4) * kRhsLine + 8 * j])};
#pragma unroll
        for (int i = 0; i < kRows / 16; ++i)
          multiplyTf32Depth8(this->sums[i][j], a[i], b);
      }
    }
  }
};

template <int kRows, int kColumns>
struct WarpTile<float, Precision::Bf16, kRows, kColumns> : Fragments<kRows, kColumns> {
  using Staged = BFloat16;

  static DEVICE BFloat16 prepare(float value) { return value; }

  template <int kDepth, int kLhsLine, int kRhsLine>
  DEVICE void add(const BFloat16 *lhs, const BFloat16 *rhs) {
#pragma unroll
    for (int k = 0; k + 16 <= kDepth; k += 16)
      addStep<16, kLhsLine, kRhsLine>(lhs + k * kLhsLine, rhs + k * kRhsLine);
    if constexpr (constexpr int k = kDepth - 8; kDepth % 16 != 0)
      addStep<8, kLhsLine, kRhsLine>(lhs + k * kLhsLine, rhs + k * kRhsLine);
  }

private:
  /// The four matrices are the two halves of 16 rows or columns, for each half of the depth.
  template <int kDepth, int kLine> static DEVICE void read(unsigned *to, const BFloat16 *first) {
    int depth = (getLane() / 16 * 8 + getLane() % 8) % kDepth;
    readTransposedMatrices(to, first + depth * kLine + getLane() / 8 % 2 * 8);
  }

  template <int kDepth, int kLhsLine, int kRhsLine>
  DEVICE void addStep(const BFloat16 *lhs, const BFloat16 *rhs) {
    unsigned a[kRows / 16][4];
#pragma unroll
    for (int i = 0; i < kRows / 16; ++i)
      read<kDepth, kLhsLine>(a[i], lhs + 16 * i);
#pragma unroll
    for (int j = 0; j < kColumns / 8; j += 2) {
      unsigned both[4];
      read<kDepth, kRhsLine>(both, rhs + 8 * j);
#pragma unroll
      for (int n = 0; n < kRows / 8; ++n) {
        unsigned b[2] = {both[n % 2], both[n % 2 + 2]};
        if constexpr (kDepth == 16)
          multiplyBf16Depth16(this->sums[n / 2][j + n % 2], a[n / 2], b);
        else
          multiplyBf16Depth8(this->sums[n / 2][j + n % 2], a[n / 2], b);
      }
    }
  }
};

/// In full precision. The lanes form 4 rows of 8, and each takes runs of both, a pack at a time.
template <typename T, int kRows, int kColumns>
struct WarpTile<T, Precision::Full, kRows, kColumns> {
  using Staged = T;
  static constexpr int kRun = least(kWidest<T>, kColumns / 8);

  static DEVICE T prepare(T value) { return value; }

  template <int kDepth, int kLhsLine, int kRhsLine> DEVICE void add(const T *lhs, const T *rhs) {
#pragma unroll(kDepth == 16 ? kDepth : kDepth == 8 ? 2 : 4)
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

  template <typename Use> DEVICE void change(Use use) {
    visit([&](int row, int column, const T *run) { changeRun<kRun>(use, row, column, run); });
  }

  T sums[kRows / 4][kColumns / 8] = {};

private:
  static DEVICE int getRow(int i) {
    return (i / kWidest<T> * 4 + getLane() / 8) * kWidest<T> + i % kWidest<T>;
  }
  static DEVICE int getColumn(int j) { return 8 * j + int(threadIdx.x) % 8 * kRun; }
};

template <typename S>
using WarpTileOf = WarpTile<typename S::T, S::kPrecision, S::kWarpRows, S::kWarpColumns>;

/// The warps of a block, side by side.
template <typename S> struct BlockTile : WarpTileOf<S> {
  using T = typename S::T;
  using Staged = typename WarpTileOf<S>::Staged;
  /// Codegen's `ProductTile` knows this size.
  using Drained = T[S::kThreads / kWarp][S::kWarpRows][kWarp + 2];

  static constexpr int kLhsLine = padLine(S::kTileRows);
  static constexpr int kRhsLine = padLine(S::kTileColumns);

  static DEVICE int getFirstRow() {
    return int(threadIdx.x) / kWarp / (S::kTileColumns / S::kWarpColumns) * S::kWarpRows;
  }
  static DEVICE int getFirstColumn() {
    return int(threadIdx.x) / kWarp % (S::kTileColumns / S::kWarpColumns) * S::kWarpColumns;
  }

  template <int kDepth> DEVICE void multiply(const Staged *lhs, const Staged *rhs) {
    this->template add<kDepth, kLhsLine, kRhsLine>(lhs + getFirstRow(), rhs + getFirstColumn());
  }

  /// Calls `use(row, column, values)` for each pack of `kWidth` columns of the block. The sums pass
  /// through shared memory, so that the lanes of a warp take neighbouring packs. If `isMirrored`,
  /// it also calls `mirror` for each sum, with the lanes along the rows.
  template <int kWidth, typename Use, typename Mirror>
  DEVICE void drain(Drained &shared, Use use, bool isMirrored, Mirror mirror) const {
    auto &own = shared[threadIdx.x / kWarp];
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < S::kWarpColumns; first += kWarp) {
      this->visit([&](int row, int column, const T *run) {
#pragma unroll
        for (int i = 0; i < BlockTile::kRun && column / kWarp * kWarp == first; ++i)
          own[row][column % kWarp + i] = run[i];
      });
      __syncwarp();
#pragma unroll 4
      for (int i = getLane() * kWidth; i < S::kWarpRows * kWarp; i += kWarp * kWidth) {
        T values[kWidth];
        readPack<kWidth>(values, &own[i / kWarp][i % kWarp]);
        use(getFirstRow() + i / kWarp, getFirstColumn() + first + i % kWarp, values);
      }
#pragma unroll 1
      for (int i = getLane(); isMirrored && i < S::kWarpRows * kWarp; i += kWarp)
        mirror(getFirstRow() + i % S::kWarpRows, getFirstColumn() + first + i / S::kWarpRows,
               &own[i % S::kWarpRows][i / S::kWarpRows]);
      __syncwarp();
    }
  }
};
