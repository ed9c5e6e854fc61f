// A team of threads reduces each output: one thread, a warp or the block. Their order is fixed, and
// the running value is a double, so a long sum loses no more than a short one.

#pragma once

#include "Basics.cuh"

/// `terms(output, i, v)` gives pack i of the terms of an output. If the outputs are the neighbours
/// in memory, and not the terms, the teams of a block are interleaved.
template <typename S> DEVICE void reduce(const S &s) {
  using Index = typename S::Index;
  constexpr int kTeams = S::kThreads / S::kTeam;
  constexpr int kStride = S::kIsInterleaved ? kTeams : 1;
  constexpr int kInWarp = least(S::kTeam, kWarp / kStride);
  int member = int(threadIdx.x) / kStride % S::kTeam;
  int team = S::kIsInterleaved ? int(threadIdx.x) % kTeams : int(threadIdx.x) / S::kTeam;
  Index output = Index(blockIdx.x) * kTeams + team;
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
  for (int distance = kInWarp / 2; distance > 0; distance /= 2)
    total = S::combine(total, __shfl_xor_sync(kAllLanes, total, distance * kStride));
  if constexpr (S::kTeam > kInWarp) {
    __shared__ double ofWarps[kTeams][S::kTeam / kInWarp];
    if (member % kInWarp == 0)
      ofWarps[team][member / kInWarp] = total;
    __syncthreads();
    for (int warp = 1; member == 0 && warp < S::kTeam / kInWarp; ++warp)
      total = S::combine(total, ofWarps[team][warp]);
  }
  if (member == 0 && output < S::kOutputs) {
    auto result = typename S::T(total / S::kDivisor);
    s.output(output, &result);
  }
}
