// Legendre and Wigner transforms with no table of values. A block takes one order of one field, and
// its threads run the recurrence of their rings, in doubles. A ring joins at the first block of
// degrees where its functions matter; until then its state is zero, and stays so.

#pragma once

#include "WignerStrip.cuh"

template <typename S> class Recurrence {
  using Strip = WignerStrip<S>;

public:
  /// The factors a, b and g of the table's header, for one block of degrees.
  struct Steps {
    double at[Strip::kSpan][3];
  };

  static DEVICE void stage(const S &s, const Strip &strip, int block, Steps &steps) {
    long long first = strip.data / 8 + 2 * Strip::kRingBlocks * S::kPanel;
    for (int i = int(threadIdx.x); i < 3 * Strip::kSpan; i += S::kThreads)
      steps.at[i / 3][i % 3] = loadOne(s.values, first + 3 * Strip::kSpan * block + i);
  }

  DEVICE void place(const S &s, const Strip &strip, int held) {
    ring = held;
    start = held < Strip::kHeldRings ? strip.getStart(s, held / S::kPanel) : strip.degreeBlocks;
    cosine = held < Strip::kHeldRings ? loadOne(s.values, S::kHeaderLength + held) : 0;
  }

  /// Returns whether the ring has joined.
  DEVICE bool enter(const S &s, const Strip &strip, int block) {
    if (block == start) {
      Pack<double, 2> state = s.values.template load<2>(strip.data / 8 + 2 * ring);
      current = state.at[0];
      previous = state.at[1];
    }
    return block >= start;
  }

  /// Returns q of one degree, and moves on to the next.
  DEVICE double advance(const double *step) {
    double next = fma(fma(step[0], cosine, -step[1]), current, -previous);
    previous = current;
    current = next;
    return previous;
  }

private:
  int ring, start;
  double cosine, current = 0, previous = 0;
};

template <typename S> DEVICE void wignerSynthesisByRecurrence(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  using Strip = WignerStrip<S>;
  __shared__ typename Recurrence<S>::Steps steps;
  __shared__ Pack<double, 2> coefficients[Strip::kSpan];
  Index field = Index(blockIdx.x);
  int firstRing = int(peel(field, S::kOutputBlocks)) * S::kThreadRings * S::kThreads;
  Index order = peel(field, S::kOrders);
  Index row = peel(field, S::kRows);
  Strip strip(s, row, order);
  Recurrence<S> rings[S::kThreadRings];
  double sums[S::kThreadRings][S::kParities][2] = {};
  // A warp's rings are neighbours, so they join together.
  firstRing += int(threadIdx.x) / kWarp * kWarp * S::kThreadRings + getLane();
#pragma unroll
  for (int r = 0; r < S::kThreadRings; ++r)
    rings[r].place(s, strip, firstRing + r * kWarp);

#pragma unroll 1
  for (int block = 0; block < strip.degreeBlocks; ++block) {
    __syncthreads();
    Recurrence<S>::stage(s, strip, block, steps);
    __syncthreads();
    for (int i = int(threadIdx.x); i < 2 * Strip::kSpan; i += S::kThreads) {
      int k = i / 2;
      T planes[2];
      strip.readOriented(s, field, strip.firstDegree + block * Strip::kSpan + k, 0, planes);
      coefficients[k].at[i % 2] = (i % 2 == 0 ? planes[0] : planes[1]) * steps.at[k][2];
    }
    __syncthreads();
    bool matters = false;
#pragma unroll
    for (int r = 0; r < S::kThreadRings; ++r)
      matters |= rings[r].enter(s, strip, block);
#pragma unroll 2
    for (int first = 0; matters && first < Strip::kSpan; first += S::kParities) {
#pragma unroll
      for (int parity = 0; parity < S::kParities; ++parity) {
        Pack<double, 2> coefficient = coefficients[first + parity];
#pragma unroll
        for (int r = 0; r < S::kThreadRings; ++r) {
          double q = rings[r].advance(steps.at[first + parity]);
          sums[r][parity][0] = fma(q, coefficient.at[0], sums[r][parity][0]);
          sums[r][parity][1] = fma(q, coefficient.at[1], sums[r][parity][1]);
        }
      }
    }
  }

#pragma unroll
  for (int r = 0; r < S::kThreadRings; ++r) {
    T rounded[S::kParities][2];
#pragma unroll
    for (int i = 0; i < 2 * S::kParities; ++i)
      rounded[i / 2][i % 2] = T(sums[r][i / 2][i % 2]);
    strip.writeFolded(s, field, firstRing + r * kWarp, 0, rounded);
  }
}

/// A block holds all rings. Every few degrees, a team for each adds up the threads' sums.
template <typename S> DEVICE void wignerAnalysisByRecurrence(const S &s) {
  using T = typename S::T;
  using Index = typename S::Index;
  using Strip = WignerStrip<S>;
  constexpr int kRound = 8;
  constexpr int kTeam = S::kThreads / kRound;
  __shared__ typename Recurrence<S>::Steps steps;
  __shared__ Pack<double, 2> partial[kRound][S::kThreads];
  Index field = Index(blockIdx.x);
  Index order = peel(field, S::kOrders);
  Index row = peel(field, S::kRows);
  Strip strip(s, row, order);
  int thread = int(threadIdx.x);
  Recurrence<S> rings[S::kThreadRings];
  T inputs[S::kThreadRings][S::kParities][2];
#pragma unroll
  for (int r = 0; r < S::kThreadRings; ++r) {
    int held = (thread / kWarp * S::kThreadRings + r) * kWarp + getLane();
    rings[r].place(s, strip, held);
    strip.readFolded(s, field, held, 0, inputs[r]);
  }
  for (int degree = thread; degree < strip.firstDegree; degree += S::kThreads) {
    T zero[2] = {};
    strip.write(s, field, degree, 0, zero);
  }

#pragma unroll 1
  for (int block = 0; block < strip.degreeBlocks; ++block) {
    Recurrence<S>::stage(s, strip, block, steps);
    bool matters = false;
#pragma unroll
    for (int r = 0; r < S::kThreadRings; ++r)
      matters |= rings[r].enter(s, strip, block);
    __syncthreads();
    int firstDegree = strip.firstDegree + block * Strip::kSpan;
#pragma unroll 1
    for (int first = 0; first < Strip::kSpan && firstDegree + first < S::kDegrees;
         first += kRound) {
#pragma unroll
      for (int k = 0; k < kRound; ++k) {
        Pack<double, 2> sum = {};
        if (matters) {
#pragma unroll
          for (int r = 0; r < S::kThreadRings; ++r) {
            double q = rings[r].advance(steps.at[first + k]);
            sum.at[0] = fma(q, double(inputs[r][k % S::kParities][0]), sum.at[0]);
            sum.at[1] = fma(q, double(inputs[r][k % S::kParities][1]), sum.at[1]);
          }
        }
        partial[k][thread] = sum;
      }
      __syncthreads();
      int k = thread / kTeam;
      int degree = firstDegree + first + k;
      double totals[2] = {};
#pragma unroll
      for (int i = 0; i < kRound; ++i) {
        Pack<double, 2> sum = partial[k][i * kTeam + thread % kTeam];
        totals[0] += sum.at[0];
        totals[1] += sum.at[1];
      }
      T planes[2];
#pragma unroll
      for (int plane = 0; plane < 2; ++plane) {
        for (int distance = kTeam / 2; distance > 0; distance /= 2)
          totals[plane] += __shfl_xor_sync(kAllLanes, totals[plane], distance);
        planes[plane] = strip.orient(T(totals[plane] * steps.at[first + k][2]), degree, 0);
      }
      if (thread % kTeam == 0 && degree < S::kDegrees)
        strip.write(s, field, degree, 0, planes);
      __syncthreads();
    }
  }
}
