// A team of threads reduces each output: one thread, a warp or the block. Their order is fixed, and
// the running value is a double, so a long sum loses no more than a short one.

#pragma once

#include "Basics.cuh"

template <typename S> DEVICE double combineLanes(double value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    value = S::combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

/// `terms(output, i, v)` gives pack i of the terms of an output.
template <typename S> DEVICE void reduce(const S &s) {
  using Index = typename S::Index;
  int member = int(threadIdx.x) % S::kTeam;
  Index output = Index(blockIdx.x) * (S::kThreads / S::kTeam) + int(threadIdx.x) / S::kTeam;
  double total = S::getIdentity();
  if (output < S::kOutputs) {
#pragma unroll 4
    for (Index pack = member; pack < S::kPacks; pack += S::kTeam) {
      typename S::T terms[S::kWidth];
      s.terms(output, pack, terms);
#pragma unroll
      for (int i = 0; i < S::kWidth; ++i)
        total = S::combine(total, double(terms[i]));
    }
  }
  total = combineLanes<S>(total, least(S::kTeam, kWarp));
  if constexpr (S::kTeam > kWarp) {
    __shared__ double ofWarps[S::kTeam / kWarp];
    if (member % kWarp == 0)
      ofWarps[member / kWarp] = total;
    __syncthreads();
    for (int warp = 1; member == 0 && warp < S::kTeam / kWarp; ++warp)
      total = S::combine(total, ofWarps[warp]);
  }
  if (member == 0 && output < S::kOutputs) {
    auto result = typename S::T(total / S::kDivisor);
    s.output(output, &result);
  }
}
