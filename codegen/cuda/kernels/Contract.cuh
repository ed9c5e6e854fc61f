// A batched product, of [rows, depth] by [depth, columns]. Since the generated `lhs` and `rhs` may
// compute any index, this is also a convolution without a matrix of patches, and `so3_mm`. For
// an `outer_sum` the depth is cut into parts, each with a result of its own.

#pragma once

#include "Panel.cuh"

/// Neighbouring blocks share their columns, so the larger operand is read from memory once.
template <typename S> DEVICE void contract(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  using Tile = BlockTile<S>;
  __shared__ __align__(16) union {
    struct {
      typename Tile::Staged lhs[S::kStep * Tile::kLhsLine], rhs[S::kStep * Tile::kRhsLine];
    } steps[2];
    typename Tile::Drained drained;
  } shared;
  Index batch = Index(blockIdx.x);
  Index firstRow = peel(batch, divideUp(S::kRows, S::kTileRows)) * S::kTileRows;
  Index firstColumn = peel(batch, divideUp(S::kColumns, S::kTileColumns)) * S::kTileColumns;

  Index part = S::kParts > 1 ? peel(batch, S::kParts) : 0;
  if (S::kIsSymmetric && firstColumn > firstRow)
    return;
  bool isMirrored = S::kIsSymmetric && firstColumn < firstRow;
  constexpr long long kSteps = divideUp(S::kDepth, S::kStep);
  Index begin = Index(part * kSteps / S::kParts) * S::kStep;
  Index end = Index((part + 1) * kSteps / S::kParts) * S::kStep;

  Panel<S, true, S::kStep> lhs;
  Panel<S, false, S::kStep> rhs;
  auto fetch = [&](Index depth, int side) {
    lhs.fetch(s, batch, firstRow, depth, shared.steps[side].lhs);
    rhs.fetch(s, batch, firstColumn, depth, shared.steps[side].rhs);
  };

  Tile tile;
  if (begin < end)
    fetch(begin, 0);
  int side = 0;
#pragma unroll 1
  for (Index depth = begin; depth < end; depth += S::kStep, side ^= 1) {
    lhs.deposit(shared.steps[side].lhs);
    rhs.deposit(shared.steps[side].rhs);
    __syncthreads();
    if (depth + S::kStep < end)
      fetch(depth + S::kStep, side ^ 1);
    tile.template multiply<S::kStep>(shared.steps[side].lhs, shared.steps[side].rhs);
  }

  auto store = [&](Index row, Index column, const T *values) {
    if (row < S::kRows && column < S::kColumns)
      s.output(part, batch, row, quotient(column, Index(S::kOutputWidth)), values);
  };
  tile.template drain<S::kOutputWidth>(
      shared.drained,
      [&](int row, int column, const T *sums) {
        store(firstRow + row, firstColumn + column, sums);
      },
      isMirrored,
      [&](int row, int column, const T *sum) { store(firstColumn + column, firstRow + row, sum); });
}
