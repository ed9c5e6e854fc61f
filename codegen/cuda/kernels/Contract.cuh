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
  __shared__ __align__(16) T lhsSteps[2][S::kStep * Tile::kLhsLine];
  __shared__ __align__(16) T rhsSteps[2][S::kStep * Tile::kRhsLine];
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

  Panel<S, S::kRows, S::kTileRows, S::kStep, S::kLhsWidth, S::kLhsAlongDepth> lhs;
  Panel<S, S::kColumns, S::kTileColumns, S::kStep, S::kRhsWidth, S::kRhsAlongDepth> rhs;
  auto fetch = [&](Index depth) {
    lhs.fetch(firstRow, depth, [&](Index row, Index k, T *v) { s.lhs(batch, row, k, v); });
    rhs.fetch(firstColumn, depth, [&](Index column, Index k, T *v) { s.rhs(batch, column, k, v); });
  };

  Tile tile;
  fetch(begin);
  int side = 0;
#pragma unroll 1
  for (Index depth = begin; depth < end; depth += S::kStep, side ^= 1) {
    lhs.deposit(lhsSteps[side]);
    rhs.deposit(rhsSteps[side]);
    __syncthreads();
    if (depth + S::kStep < end)
      fetch(depth + S::kStep);
    tile.template multiply<S::kStep>(lhsSteps[side], rhsSteps[side]);
  }

  firstRow += Tile::getFirstRow();
  firstColumn += Tile::getFirstColumn();
  tile.visit([&](int row, int column, const T *run) {
#pragma unroll
    for (int i = 0; i < Tile::kRun; i += S::kOutputWidth) {
      Index at = firstColumn + column + i;
      if (firstRow + row >= S::kRows || at >= S::kColumns)
        continue;
      s.output(part, batch, firstRow + row, quotient(at, Index(S::kOutputWidth)), run + i);
      if (isMirrored)
        s.output(part, batch, at, firstRow + row, run + i);
    }
  });
}
