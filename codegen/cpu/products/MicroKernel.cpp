#include "codegen/cpu/products/MicroKernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

Value callIntrinsic(Builder &b, StringRef name, Type result, ValueRange arguments) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr("llvm.x86." + name), arguments)
      .getResult(0);
}

VectorType getPairsType(Builder &b) { return VectorType::get(2 * b.getLanes(), b.getBF16Type()); }

/// Keeps the sums in vector registers, and broadcasts the words of the left panel.
class VectorKernel final : public MicroKernel {
public:
  VectorKernel(Builder &b, bool hasPairs)
      : MicroKernel((b.getTarget().getVectorRegisters() - 3) / MicroTile::kVectors, /*step=*/4),
        b(b), hasPairs(hasPairs) {}

  void loopOverPanels(int64_t rows, Builder::BlockBody body) override {
    b.loopInEvenBlocks(rows, mostRows, body);
  }

  void emit(const MicroTile &tile) override {
    SmallVector<Pointer> places;
    for (int64_t row = 0; row < tile.rows; ++row)
      for (Pointer vector : tile.result)
        b.prefetch(places.emplace_back(vector + row * tile.resultRowStride), 1);
    Values zeros(places.size(), b.splat(tile.rhs.element, 0));
    Values sums = b.loop(0, tile.words / step, zeros, [&](Index trip, Values partial) {
      Index first = trip * step;
      tile.prefetch(first);
      Pointer lhs = tile.lhs.base + first;
      Pointer rhs = tile.rhs + first * (MicroTile::kVectors * b.getLanes());
      for (int64_t word = 0; word < step; ++word) {
        Values columns = llvm::map_to_vector(llvm::seq(MicroTile::kVectors), [&](int64_t i) {
          return b.load(rhs + (word * MicroTile::kVectors + i) * b.getLanes());
        });
        Value *sum = partial.begin();
        for (int64_t row = 0; row < tile.rows; ++row) {
          Value factor = b.loadSplat(lhs + (row * tile.lhs.rowStride + word));
          for (Value column : columns) {
            *sum = multiplyAdd(factor, column, *sum);
            ++sum;
          }
        }
      }
      return partial;
    });
    // All loads come before the stores, since the two vectors may be the same.
    auto addResult = [&](OpBuilder &, Location) {
      Values totals;
      for (auto [sum, place] : llvm::zip(sums, places))
        totals.push_back(b.add(sum, b.load(place)));
      scf::YieldOp::create(b, totals);
    };
    auto totals = scf::IfOp::create(b, tile.adds, addResult,
                                    [&](OpBuilder &, Location) { scf::YieldOp::create(b, sums); });
    for (auto [total, place] : llvm::zip(totals.getResults(), places))
      b.store(total, place);
  }

private:
  Value multiplyAdd(Value lhs, Value rhs, Value sum) {
    if (!hasPairs)
      return b.fma(lhs, rhs, sum);
    auto asPairs = [&](Value words) { return LLVM::BitcastOp::create(b, getPairsType(b), words); };
    return callIntrinsic(b, "avx512bf16.dpbf16ps.512", sum.getType(),
                         Values{sum, asPairs(rhs), asPairs(lhs)});
  }

  Builder &b;
  bool hasPairs;
};

/// Keeps 2 x 2 of AMX's eight tiles for the sums, and two for each factor.
class AmxKernel final : public MicroKernel {
public:
  AmxKernel(Builder &b, bool isSplit) : MicroKernel(2 * kSide, kSide), b(b), isSplit(isSplit) {}

  /// The tiles are given back at the end, since a host's own code may configure them too.
  void loopOverPanels(int64_t rows, Builder::BlockBody body) override {
    if (rows >= mostRows) {
      configure(mostRows);
      b.loop(0, rows / mostRows, [&](Index panel) { body(panel * mostRows, mostRows); });
    }
    if (int64_t rest = rows % mostRows) {
      configure(rest);
      body(rows - rest, rest);
    }
    call("tilerelease", {});
  }

  void emit(const MicroTile &tile) override {
    int64_t halves = divideUp(tile.rows, kSide);
    auto forEachSum = [&](function_ref<void(int64_t half, int64_t vector)> use) {
      for (int64_t half = 0; half < halves; ++half)
        for (int64_t vector = 0; vector < MicroTile::kVectors; ++vector)
          use(half, vector);
    };
    auto moveSums = [&](StringRef name) {
      forEachSum([&](int64_t half, int64_t vector) {
        move(name, 2 * half + vector, tile.result[vector] + half * kSide * tile.resultRowStride,
             tile.resultRowStride);
      });
    };
    forEachSum([&](int64_t half, int64_t vector) { call("tilezero", {2 * half + vector}); });
    b.when(tile.adds, [&] { moveSums("tileloadd64"); });
    b.loop(0, tile.words / step, [&](Index trip) {
      Index first = trip * step;
      tile.prefetch(first);
      auto loadLhs = [&](int64_t part) {
        for (int64_t half = 0; half < halves; ++half)
          move("tileloadd64", kLhs + half,
               tile.lhs.base +
                   (first + half * kSide * tile.lhs.rowStride + part * tile.lhsPartStride),
               tile.lhs.rowStride);
      };
      auto loadRhs = [&](int64_t part) {
        for (int64_t vector = 0; vector < MicroTile::kVectors; ++vector)
          move("tileloadd64", kRhs + vector,
               tile.rhs + (first * (2 * kSide) + vector * kSide + part * tile.rhsPartStride),
               2 * kSide);
      };
      auto multiply = [&] {
        forEachSum([&](int64_t half, int64_t vector) {
          call("tdpbf16ps", {2 * half + vector, kLhs + half, kRhs + vector});
        });
      };
      loadLhs(isSplit ? 1 : 0);
      loadRhs(0);
      multiply();
      if (isSplit) {
        loadLhs(0);
        multiply();
        loadRhs(1);
        multiply();
      }
    });
    moveSums("tilestored64");
  }

private:
  /// A whole tile has this many rows of this many words.
  static constexpr int64_t kSide = 16;
  static constexpr int64_t kWordBytes = 4;
  /// The first tiles of the factors.
  static constexpr int64_t kLhs = 4;
  static constexpr int64_t kRhs = 6;

  void call(StringRef name, ArrayRef<int64_t> tiles, const Values &others = {}) {
    Values arguments = llvm::map_to_vector(
        tiles, [&](int64_t tile) -> Value { return arith::ConstantIntOp::create(b, tile, 8); });
    arguments.append(others);
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86." + name), arguments);
  }

  void move(StringRef name, int64_t tile, Pointer place, int64_t rowStride) {
    call(name, {tile}, {b.getAddress(place), b.toValue(rowStride * kWordBytes)});
  }

  /// The 64 bytes hold the palette, from byte 16 each tile's width, and from byte 48 its rows.
  void configure(int64_t rows) {
    int64_t upper = std::min(rows, kSide);
    int64_t lower = rows - upper;
    std::array heights = {upper, upper, lower, lower, upper, lower, kSide, kSide};
    std::array<int64_t, 16> words = {1};
    for (auto [tile, height] : llvm::enumerate(heights)) {
      words[4 + tile / 2] |= (height > 0 ? kSide * kWordBytes : 0) << (tile % 2 * 16);
      words[12 + tile / 4] |= height << (tile % 4 * 8);
    }
    call("ldtilecfg", {}, {b.getAddress(b.addIndices(words))});
  }

  Builder &b;
  bool isSplit;
};

} // namespace

std::unique_ptr<MicroKernel> MicroKernel::create(Builder &b, ProductUnit unit) {
  if (unit == ProductUnit::Tiles || unit == ProductUnit::SplitTiles)
    return std::make_unique<AmxKernel>(b, unit == ProductUnit::SplitTiles);
  return std::make_unique<VectorKernel>(b, unit == ProductUnit::Pairs);
}

Value roundToWords(Builder &b, Value first, Value second) {
  return LLVM::BitcastOp::create(
      b, first.getType(),
      callIntrinsic(b, "avx512bf16.cvtne2ps2bf16.512", getPairsType(b), Values{second, first}));
}

} // namespace sphere::cpu
