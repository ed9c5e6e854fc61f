// A thread takes one row of the sparse matrix, which InterpolationTable.h lays out, for a few
// fields. Blocks that follow each other take the same rows, and so find them in the cache.

#pragma once

#include "Basics.cuh"

template <typename S> DEVICE void interpolate(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  constexpr int kWords = int(sizeof(T)) / 4;
  auto block = Index(blockIdx.x);
  Index first = peel(block, divideUp(S::kFields, S::kThreadFields)) * S::kThreadFields;
  Index row = block * S::kThreads + int(threadIdx.x);
  if (row >= S::kRows)
    return;
  T sums[S::kThreadFields] = {};
  for (Index entry = loadOne(s.words, row), end = loadOne(s.words, row + 1); entry < end; ++entry) {
    Index at = S::kHeaderWords / kWords + 2 * entry;
    T weight = loadOne(s.weights, at);
    Index column = loadOne(s.words, (at + 1) * kWords);
#pragma unroll
    for (int i = 0; i < S::kThreadFields; ++i) {
      T value = 0;
      if (first + i < S::kFields)
        s.input(first + i, column, &value);
      sums[i] = multiplyAdd(weight, value, sums[i]);
    }
  }
#pragma unroll
  for (int i = 0; i < S::kThreadFields; ++i)
    if (first + i < S::kFields)
      s.output(first + i, row, &sums[i]);
}
