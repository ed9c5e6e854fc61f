// A map whose large operand has other neighbours than its result. A block computes a box of the
// result in the order of the operand, and writes it from shared memory in the order of the result.

#pragma once

#include "Basics.cuh"

template <typename S> DEVICE void transpose(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  constexpr int kReadPacks = S::kItems / S::kReadWidth;
  constexpr int kTurns = divideUp(kReadPacks, S::kThreads);
  __shared__ T box[S::kItems + S::kItems / S::kLine];
  auto at = [&](Index place) -> T & { return box[place + quotient(place, Index(S::kLine))]; };

  // All loads start before the first is needed.
  T values[kTurns][S::kReadWidth] = {};
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn)
    if (int pack = turn * S::kThreads + int(threadIdx.x); pack < kReadPacks)
      s.input(Index(blockIdx.x), pack, values[turn]);
#pragma unroll
  for (int i = 0; i < kTurns * S::kReadWidth; ++i) {
    if (int pack = i / S::kReadWidth * S::kThreads + int(threadIdx.x); pack < kReadPacks) {
      Index place = 0;
      s.findPlace(pack * S::kReadWidth + i % S::kReadWidth, &place);
      at(place) = values[i / S::kReadWidth][i % S::kReadWidth];
    }
  }
  __syncthreads();
#pragma unroll 4
  for (int pack = int(threadIdx.x); pack < S::kItems / S::kWriteWidth; pack += S::kThreads) {
    T written[S::kWriteWidth];
#pragma unroll
    for (int i = 0; i < S::kWriteWidth; ++i)
      written[i] = at(pack * S::kWriteWidth + i);
    s.output(Index(blockIdx.x), pack, written);
  }
}
