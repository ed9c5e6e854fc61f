// Legendre and Wigner transforms from a table. Each order is a product of its own, and orders are
// neighbours in memory. So a block takes a strip of them that fills a cache line, with a warp for
// each. In global memory the lanes run along the orders, and shared memory turns that into the
// warps' operands and back. The zero triangle, and the rings where the functions vanish, are
// skipped by panels.

#pragma once

#include "WarpTile.cuh"
#include "WignerStrip.cuh"

template <typename S> class WignerBlock {
  using T = typename S::T;
  using Index = typename S::Index;
  using Strip = WignerStrip<S>;
  using Tile = WarpTile<T, S::kPrecision, S::kPanel, 2 * S::kTileFields>;

  static constexpr int kStep = 8;
  static constexpr int kLine = padLine(S::kPanel);
  /// A thread moves one order of this many pairs of a line and a field.
  static constexpr int kItems = kStep * S::kTileFields / kWarp;
  static constexpr int kTablePacks = kStep / kWidest<T>;
  static constexpr int kPacksInStrip = S::kStripOrders / kWidest<T>;
  using Items = T[kItems][S::kParities][2];

public:
  /// Each order has one step of the table and one of the fields, for one parity at a time. At the
  /// end the two hold rows of the result, for both parities.
  struct Shared {
    __align__(16) T at[2][S::kStripOrders][kStep * kLine + kWidest<T>];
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
      Items items;
#pragma unroll
      for (int i = 0; i < kItems; ++i)
        strip.readFolded(s, firstField + getField(), first + getLine(i), getOrder(), items[i]);
      multiply(items, block, first / S::kPanel, first % S::kPanel);
    }
    drain([&](int row, Index field, T(*sums)[2]) {
#pragma unroll
      for (int parity = 0; parity < S::kParities; ++parity) {
        int degree = strip.firstDegree + block * Strip::kSpan + row * S::kParities + parity;
        T planes[2] = {strip.orient(sums[parity][0], degree, getOrder()),
                       strip.orient(sums[parity][1], degree, getOrder())};
        if (degree >= 0 && degree < S::kDegrees)
          strip.write(s, field, degree, getOrder(), planes);
      }
    });
  }

  DEVICE void synthesise(int ringBlock) {
#pragma unroll 1
    for (int first = strip.getStart(s, ringBlock) * S::kPanel;
         strip.firstDegree + first * S::kParities < S::kDegrees; first += kStep) {
      Items items;
#pragma unroll
      for (int i = 0; i < kItems * S::kParities; ++i) {
        int item = i / S::kParities, parity = i % S::kParities;
        int degree = strip.firstDegree + (first + getLine(item)) * S::kParities + parity;
        strip.readOriented(s, firstField + getField(), degree, getOrder(), items[item][parity]);
      }
      multiply(items, first / S::kPanel, ringBlock, first % S::kPanel);
    }
    drain([&](int row, Index field, T(*sums)[2]) {
      strip.writeFolded(s, field, ringBlock * S::kPanel + row, getOrder(), sums);
    });
  }

private:
  // What this thread moves between global and shared memory.
  static DEVICE int getOrder() { return int(threadIdx.x) % S::kStripOrders; }
  static DEVICE int getField() { return int(threadIdx.x) / S::kStripOrders % S::kTileFields; }
  static DEVICE int getLine(int item) {
    return (item * kWarp + int(threadIdx.x) / S::kStripOrders) / S::kTileFields;
  }

  struct TablePlace {
    int order, degree, ring;
  };

  /// A warp takes four cache lines, whose values then fall into different banks.
  static DEVICE TablePlace locateInTable(int turn) {
    int rest = turn * S::kThreads + int(threadIdx.x);
    int order = peel(rest, kPacksInStrip) * kWidest<T>;
    int ring = peel(rest, S::kAdjoint ? S::kPanel : 2);
    int degree = peel(rest, S::kAdjoint ? kStep : S::kPanel);
    return {order, degree, ring + 2 * rest};
  }

  /// `first` is the first of the panel's degrees or rings, whichever are summed.
  DEVICE void multiply(const Items &items, int degreeBlock, int ringBlock, int first) {
    constexpr int kPanelValues = S::kPanel * S::kPanel * S::kStripOrders;
    Index panel =
        Index(strip.data / sizeof(T)) +
        (Index(degreeBlock) * Strip::kRingBlocks + ringBlock) * S::kParities * kPanelValues +
        first * (S::kAdjoint ? S::kPanel : 1) * S::kStripOrders;
    T table[kTablePacks][kWidest<T>];
    auto fetchTable = [&](int parity) {
#pragma unroll
      for (int turn = 0; turn < kTablePacks; ++turn) {
        TablePlace at = locateInTable(turn);
        loadWide<kWidest<T>>(table[turn], s.values,
                             panel + parity * kPanelValues +
                                 (at.degree * S::kPanel + at.ring) * S::kStripOrders + at.order);
      }
    };
    // Without tensor cores, the product needs the registers in which the table would wait.
    constexpr bool kFetchesAhead = S::kPrecision != Precision::Full;
#pragma unroll
    for (int parity = 0; parity < S::kParities; ++parity) {
      if (parity == 0 || !kFetchesAhead)
        fetchTable(parity);
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kStep; ++i) {
        TablePlace at = locateInTable(i / kWidest<T>);
        shared.at[0][at.order + i % kWidest<T>]
                 [S::kAdjoint ? at.degree * kLine + at.ring : at.ring * kLine + at.degree] =
            Tile::prepare(table[i / kWidest<T>][i % kWidest<T>]);
      }
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        T planes[2] = {Tile::prepare(items[i][parity][0]), Tile::prepare(items[i][parity][1])};
        writePack<2>(shared.at[1][getOrder()] + getLine(i) * kLine + 2 * getField(), planes);
      }
      if (kFetchesAhead && parity + 1 < S::kParities)
        fetchTable(parity + 1);
      __syncthreads();
      tiles[parity].template add<kStep, kLine, kLine>(shared.at[0][threadIdx.x / kWarp],
                                                      shared.at[1][threadIdx.x / kWarp]);
    }
  }

  /// Calls `use(row, field, sums)` with the sums of both parities of this thread's order.
  template <typename Use> DEVICE void drain(Use use) {
#pragma unroll 1
    for (int first = 0; first < S::kPanel; first += kStep) {
      __syncthreads();
#pragma unroll
      for (int parity = 0; parity < S::kParities; ++parity)
        tiles[parity].visit([&](int row, int column, const T *run) {
          if (row / kStep * kStep == first)
            writePack<Tile::kRun>(
                shared.at[parity][threadIdx.x / kWarp] + row % kStep * kLine + column, run);
        });
      __syncthreads();
#pragma unroll 1
      for (int i = 0; i < kItems; ++i) {
        T sums[S::kParities][2];
#pragma unroll
        for (int parity = 0; parity < S::kParities; ++parity)
          readPack<2>(sums[parity],
                      shared.at[parity][getOrder()] + getLine(i) * kLine + 2 * getField());
        use(first + getLine(i), firstField + getField(), sums);
      }
    }
  }

  const S &s;
  Shared &shared;
  const Strip &strip;
  Index firstField;
  Tile tiles[S::kParities];
};

/// The blocks of one strip run together, so its table is read from memory once.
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
