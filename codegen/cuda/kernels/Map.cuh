// Maps and indexed copies. `compute(i)` makes and stores one pack of neighbouring elements.

#pragma once

#include "Basics.cuh"

template <typename S> DEVICE void map(const S &s) {
  using Index = typename S::Index;
  Index pack = Index(blockIdx.x) * S::kThreads + Index(threadIdx.x);
  if (pack < S::kPacks)
    s.compute(pack);
}
