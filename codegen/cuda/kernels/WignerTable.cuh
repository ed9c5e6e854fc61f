// Legendre and Wigner transforms from a table. Each order is a product of its own, and orders are
// neighbours in memory. So a block takes a strip of them, with a warp for each order and parity:
// all threads load whole strips, and shared memory turns them into the warps' operands and back.
// The zero triangle, and the rings where the functions vanish, are skipped by panels.

#pragma once

#include "WarpTile.cuh"
#include "WignerStrip.cuh"

template <typename S> class WignerBlock {
  using T = typename S::T;
  using Index = typename S::Index;
  using Strip = WignerStrip<S>;
  using Tile = WarpTile<T, S::kPrecision, S::kPanel, 2 * S::kTileFields>;
  using Lanes = T[S::kStripOrders][2];

  static constexpr int kStep = 8;
  static constexpr int kWarps = S::kParities * S::kStripOrders;
  static constexpr int kTableLine = padLine(S::kPanel);
  static constexpr int kDataLine = padLine(2 * S::kTileFields);

public:
  struct Shared {
    __align__(16) T table[kWarps][kStep * kTableLine];
    /// The fields of a step, and at the end as many rows of the result.
    __align__(16) T data[kWarps][kStep * kDataLine];
  };

  DEVICE WignerBlock(const S &s, Shared &shared, const Strip &strip, Index firstField)
      : s(s), shared(shared), strip(strip), firstField(firstField) {}

  /// Blocks below the strip's first degree only write zeros.
  DEVICE void analyse(int outputBlock) {
    int block = outputBlock - divideUp(strip.firstDegree, Strip::kSpan);
    if (block >= strip.degreeBlocks)
      return;
#pragma unroll 1
    for (int first = 0; block >= 0 && first < Strip::kHeldRings; first += kStep) {
      if (strip.getStart(s, first / S::kPanel) > block)
        continue;
      __syncthreads();
      stageTable(block, first / S::kPanel, first % S::kPanel);
      forEachItem(kStep, [&](int line, int field) {
        Lanes sums[S::kParities] = {};
        if (firstField + field < S::kFields)
          strip.readFolded(s, firstField + field, first + line, sums);
#pragma unroll
        for (int parity = 0; parity < S::kParities; ++parity)
          stageData(parity, line, field, sums[parity]);
      });
      multiply();
    }
    drain([&](int row, Index field, Lanes *sums) {
#pragma unroll
      for (int parity = 0; parity < S::kParities; ++parity) {
        int degree = strip.firstDegree + block * Strip::kSpan + row * S::kParities + parity;
        orient(sums[parity], degree);
        if (degree >= 0 && degree < S::kDegrees)
          strip.write(s, field, degree, sums[parity]);
      }
    });
  }

  DEVICE void synthesise(int ringBlock) {
#pragma unroll 1
    for (int first = strip.getStart(s, ringBlock) * S::kPanel;
         strip.firstDegree + first * S::kParities < S::kDegrees; first += kStep) {
      __syncthreads();
      stageTable(first / S::kPanel, ringBlock, first % S::kPanel);
      forEachItem(kStep * S::kParities, [&](int line, int field) {
        int degree = strip.firstDegree + first * S::kParities + line;
        Lanes values = {};
        if (degree < S::kDegrees && firstField + field < S::kFields)
          strip.read(s, firstField + field, degree, values);
        orient(values, degree);
        stageData(line % S::kParities, line / S::kParities, field, values);
      });
      multiply();
    }
    drain([&](int row, Index field, Lanes *sums) {
      strip.writeFolded(s, field, ringBlock * S::kPanel + row, sums);
    });
  }

private:
  template <typename Use> static DEVICE void forEachItem(int lines, Use use) {
#pragma unroll 1
    for (int item = int(threadIdx.x); item < lines * S::kTileFields; item += S::kThreads)
      use(item / S::kTileFields, item % S::kTileFields);
  }

  DEVICE void orient(Lanes &values, int degree) const {
#pragma unroll
    for (int i = 0; i < 2 * S::kStripOrders; ++i)
      values[i / 2][i % 2] = strip.orient(values[i / 2][i % 2], degree, i / 2);
  }

  /// `first` is the first of the panel's degrees or rings, whichever are summed.
  DEVICE void stageTable(int degreeBlock, int ringBlock, int first) {
    long long panel =
        strip.data / sizeof(T) + ((long long)degreeBlock * Strip::kRingBlocks + ringBlock) *
                                     (kWarps * S::kPanel * S::kPanel);
#pragma unroll
    for (int turn = 0; turn < S::kParities * S::kPanel * kStep; turn += S::kThreads) {
      int parity = turn + int(threadIdx.x);
      int ring = peel(parity, S::kAdjoint ? S::kPanel : kStep);
      int degree = peel(parity, S::kAdjoint ? kStep : S::kPanel);
      int inPanel =
          (parity * S::kPanel + degree) * S::kPanel + ring + first * (S::kAdjoint ? S::kPanel : 1);
      T values[S::kStripOrders];
      loadWide<S::kStripOrders>(values, s.values, panel + inPanel * S::kStripOrders);
#pragma unroll
      for (int lane = 0; lane < S::kStripOrders; ++lane)
        shared.table[parity * S::kStripOrders + lane]
                    [S::kAdjoint ? degree * kTableLine + ring : ring * kTableLine + degree] =
            Tile::prepare(values[lane]);
    }
  }

  DEVICE void stageData(int parity, int line, int field, const Lanes &values) {
#pragma unroll
    for (int lane = 0; lane < S::kStripOrders; ++lane) {
      T planes[2] = {Tile::prepare(values[lane][0]), Tile::prepare(values[lane][1])};
      writePack<2>(shared.data[parity * S::kStripOrders + lane] + line * kDataLine + 2 * field,
                   planes);
    }
  }

  DEVICE void multiply() {
    __syncthreads();
    tile.template add<kStep, kTableLine, kDataLine>(shared.table[threadIdx.x / kWarp],
                                                    shared.data[threadIdx.x / kWarp]);
  }

  /// Calls `use(row, field, sums)` with the sums of all warps.
  template <typename Use> DEVICE void drain(Use use) {
#pragma unroll 1
    for (int first = 0; first < S::kPanel; first += kStep) {
      __syncthreads();
      tile.visit([&](int row, int column, const T *run) {
        if (row / kStep * kStep == first)
          writePack<Tile::kRun>(shared.data[threadIdx.x / kWarp] + row % kStep * kDataLine + column,
                                run);
      });
      __syncthreads();
      forEachItem(kStep, [&](int line, int field) {
        Lanes sums[S::kParities];
#pragma unroll
        for (int warp = 0; warp < kWarps; ++warp)
          readPack<2>(sums[warp / S::kStripOrders][warp % S::kStripOrders],
                      shared.data[warp] + line * kDataLine + 2 * field);
        if (firstField + field < S::kFields)
          use(first + line, firstField + field, sums);
      });
    }
  }

  const S &s;
  Shared &shared;
  const Strip &strip;
  Index firstField;
  Tile tile;
};

/// Blocks of two neighbouring strips run together, since they share sectors of memory.
template <typename S> DEVICE void wignerByTable(const S &s) {
  using Index = typename S::Index;
  __shared__ typename WignerBlock<S>::Shared shared;
  Index row = Index(blockIdx.x);
  int outputBlock = int(peel(row, S::kOutputBlocks));
  Index firstField = peel(row, divideUp(S::kFields, S::kTileFields)) * S::kTileFields;
  Index index = peel(row, WignerStrip<S>::kStrips);
  WignerStrip<S> strip(s, row, index);
  WignerBlock<S> block(s, shared, strip, firstField);
  if constexpr (S::kAdjoint)
    block.synthesise(outputBlock);
  else
    block.analyse(outputBlock);
}
