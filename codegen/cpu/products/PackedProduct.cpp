#include "codegen/cpu/products/PackedProduct.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kLhsPanelBytes = 32 << 10;
constexpr int64_t kRhsBlockBytes = 384 << 10;
constexpr int64_t kFewestPrefetchedRows = 3;
constexpr int64_t kMostPrefetchedRows = 8;
constexpr int64_t kTileVectors = MicroTile::kVectors;

Value bitcast(Builder &b, Value vector, Type element) {
  int64_t bits = cast<VectorType>(vector.getType()).getNumElements() *
                 cast<VectorType>(vector.getType()).getElementTypeBitWidth();
  return LLVM::BitcastOp::create(
      b, VectorType::get(bits / element.getIntOrFloatBitWidth(), element), vector);
}

/// The nearest bf16, as an f32. An infinity goes into the low part instead, where it meets no low
/// part of the other factor, which could be zero or of the other sign.
Value findHighPart(Builder &b, Value vector) {
  Type integer = b.getI32Type();
  Value bits = arith::AddIOp::create(b, bitcast(b, vector, integer), b.splat(integer, 0x8000));
  Value high =
      bitcast(b, arith::AndIOp::create(b, bits, b.splat(integer, -0x10000)), b.getF32Type());
  Value isFinite =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, math::AbsFOp::create(b, high),
                            b.splat(b.getF32Type(), HUGE_VAL));
  return arith::SelectOp::create(b, isFinite, high, b.splat(b.getF32Type(), 0));
}

/// Makes word i from the bf16 numbers i of the two halves.
Value interleaveHalves(Builder &b, Value words) {
  int64_t lanes = b.getLanes();
  Value halves = bitcast(b, words, b.getI16Type());
  auto picks =
      llvm::map_to_vector(llvm::seq(2 * lanes), [&](int64_t i) { return i / 2 + i % 2 * lanes; });
  return bitcast(b, vector::ShuffleOp::create(b, halves, halves, picks), b.getF32Type());
}

Index roundUpIndex(Index index, int64_t unit) { return (index + (unit - 1)) / unit * unit; }

} // namespace

PackedProduct::PackedProduct(Builder &b, ProductUnit unit, Type element, int64_t rows, Extent depth)
    : b(b), unit(unit), kernel(MicroKernel::create(b, unit)), element(element), rows(rows),
      depth(depth), termsOfWord(unit == ProductUnit::Exact ? 1 : 2),
      parts(unit == ProductUnit::SplitTiles ? 2 : 1), lhsPanel(), rhsPanels() {}

void PackedProduct::allocatePanels(int64_t vectors) {
  int64_t lanes = b.getLanes();
  int64_t wordBytes = parts * getElementBytes(element);
  int64_t most = std::min(kLhsPanelBytes / (kernel->mostRows * wordBytes),
                          kRhsBlockBytes / (vectors * lanes * wordBytes));
  int64_t unitWords = std::max(lanes, kernel->step);
  blockWords = roundUp(splitEvenly(divideUp(depth.most, termsOfWord), most), unitWords);
  // The extra vectors keep the rows out of each other's cache sets.
  lhsPanel.rowStride = parts * blockWords + lanes;
  lhsPanel.base = b.allocate(element, kernel->mostRows * lhsPanel.rowStride);
  rhsPanels.rowStride = (parts * blockWords + 1) * kTileVectors * lanes;
  rhsPanels.base = b.allocate(element, divideUp(vectors, kTileVectors) * rhsPanels.rowStride);
}

void PackedProduct::loopOverBlocks(function_ref<void(const Block &)> body) {
  Index words = roundUpIndex((depth.count + (termsOfWord - 1)) / termsOfWord, kernel->step);
  b.loop(0, (words + (blockWords - 1)) / blockWords, [&](Index block) {
    body({block * blockWords, b.minimum(words - block * blockWords, blockWords)});
  });
}

void PackedProduct::loopOverChunks(const Block &block, function_ref<void(Index, int64_t)> use) {
  int64_t lanes = b.getLanes();
  int64_t terms = termsOfWord * lanes;
  Index whole = b.minimum(depth.count / terms * lanes - block.firstWord, blockWords);
  b.loop(0, whole / lanes, [&](Index chunk) { use(chunk * lanes, terms); });
  if (depth.count.value)
    return;
  // The kernel reads up to a whole step, so that ends in zeros.
  int64_t rest = depth.most % terms;
  int64_t left =
      roundUp(divideUp(depth.most, termsOfWord), kernel->step) - depth.most / terms * lanes;
  if (left > 0)
    b.when(b.compare(arith::CmpIPredicate::slt, whole, block.words), [&] {
      for (int64_t word = 0; word < left; word += lanes)
        use(whole + word, word == 0 ? rest : 0);
    });
}

Values PackedProduct::convert(const Values &vectors) {
  if (unit == ProductUnit::Exact)
    return vectors;
  if (unit != ProductUnit::SplitTiles)
    return {roundToWords(b, vectors[0], vectors[1])};
  Values high = llvm::map_to_vector(vectors, [&](Value vector) { return findHighPart(b, vector); });
  return {roundToWords(b, high[0], high[1]),
          roundToWords(b, b.sub(vectors[0], high[0]), b.sub(vectors[1], high[1]))};
}

Values PackedProduct::readChunk(Pointer first, int64_t terms) {
  int64_t lanes = b.getLanes();
  bool isRounded = first.element.isBF16();
  if (isRounded)
    first.element = b.getI16Type();
  Values vectors = llvm::map_to_vector(llvm::seq(termsOfWord), [&](int64_t i) {
    int64_t count = std::min(terms - i * lanes, lanes);
    return count > 0 ? b.load(first + i * lanes, count) : b.splat(first.element, 0);
  });
  if (isRounded && roundsToBf16(unit))
    return {bitcast(b, vector::ShuffleOp::create(b, vectors[0], vectors[1], countUp(0, 2 * lanes)),
                    element)};
  for (Value &vector : isRounded ? MutableArrayRef(vectors) : MutableArrayRef<Value>()) {
    Value bits = arith::ExtUIOp::create(b, b.getVectorType(b.getI32Type()), vector);
    vector = bitcast(b, arith::ShLIOp::create(b, bits, b.splat(b.getI32Type(), 16)), element);
  }
  return convert(vectors);
}

void PackedProduct::storeRhs(Index word, Index vector, const Values &words) {
  Pointer to = rhsPanels.base + vector / kTileVectors * rhsPanels.rowStride +
               (word * kTileVectors + vector % kTileVectors) * b.getLanes();
  for (auto [part, value] : llvm::enumerate(words))
    b.store(value, to + int64_t(part) * blockWords * kTileVectors * b.getLanes());
}

void PackedProduct::multiplyBlock(const Matrix &lhs, const Block &block, Extent vectors,
                                  const Result &result) {
  int64_t lanes = b.getLanes();
  int64_t partStride = blockWords * kTileVectors * lanes;
  Index last = vectors.count - 1;
  // A vector without a partner is computed twice.
  b.when(b.compare(arith::CmpIPredicate::eq, last % kTileVectors, 0), [&] {
    b.loop(0, parts * blockWords, [&](Index word) {
      Pointer at = rhsPanels.base +
                   (last / kTileVectors * rhsPanels.rowStride + word * kTileVectors * lanes);
      b.store(b.load(at), at + lanes);
    });
  });
  int64_t prefetchedRows =
      std::min(kMostPrefetchedRows,
               std::max(kFewestPrefetchedRows,
                        divideUp(kernel->mostRows, divideUp(vectors.most, kTileVectors))));
  b.outline("product", [&] {
    Value adds = b.compare(arith::CmpIPredicate::ne, block.firstWord + result.earlierSums, 0);
    kernel->loopOverPanels(rows, [&](Index firstRow, int64_t count) {
      Pointer source = lhs.base + (firstRow * lhs.rowStride + block.firstWord * termsOfWord);
      b.loop(0, count, [&](Index row) {
        loopOverChunks(block, [&](Index word, int64_t terms) {
          Values words = readChunk(source + (row * lhs.rowStride + word * termsOfWord), terms);
          for (auto [part, value] : llvm::enumerate(words))
            b.store(value,
                    lhsPanel.base + (row * lhsPanel.rowStride + word + int64_t(part) * blockWords));
        });
      });
      b.loop(0, last / kTileVectors + 1, [&](Index tile) {
        // Each tile asks for its share of the next panel's rows.
        Pointer ahead =
            source + (b.minimum(tile * prefetchedRows, count - 1) + count) * lhs.rowStride;
        auto prefetch = [&](Index word) {
          Pointer at = ahead + word * termsOfWord;
          for (int64_t row = 0; row < prefetchedRows; ++row)
            b.prefetch(at + row * lhs.rowStride, kernel->step * termsOfWord);
        };
        auto locate = [&](int64_t i) {
          return result.locate(b.minimum(tile * kTileVectors + i, last)) +
                 firstRow * result.rowStride;
        };
        kernel->emit({lhsPanel,
                      rhsPanels.base + tile * rhsPanels.rowStride,
                      blockWords,
                      partStride,
                      count,
                      block.words,
                      {locate(0), locate(1)},
                      result.rowStride,
                      adds,
                      prefetch});
      });
    });
  });
}

void PackedProduct::multiply(const Matrix &lhs, ReadRows rhs, Extent vectors,
                             const Result &result) {
  allocatePanels(vectors.most);
  Value zeros = b.splat(element, 0);
  loopOverBlocks([&](const Block &block) {
    b.outline("pack", [&] {
      b.loop(0, block.words, [&](Index word) {
        Indices terms;
        Values exists;
        for (int64_t i = 0; i < termsOfWord; ++i) {
          Index term = (block.firstWord + word) * termsOfWord + i;
          terms.push_back(b.minimum(term, depth.count - 1));
          exists.push_back(b.compare(arith::CmpIPredicate::slt, term, depth.count));
        }
        rhs(terms, [&](Index vector, Values read) {
          if (depth.most % (kernel->step * termsOfWord) != 0)
            for (auto [value, isReal] : llvm::zip(read, exists))
              value = arith::SelectOp::create(b, isReal, value, zeros);
          Values words = convert(read);
          for (Value &value : words)
            value = termsOfWord == 2 ? interleaveHalves(b, value) : value;
          storeRhs(word, vector, words);
        });
      });
    });
    multiplyBlock(lhs, block, vectors, result);
  });
}

void PackedProduct::multiplyByTransposed(const Matrix &lhs, const Matrix &rhs, int64_t columns,
                                         const Matrix &result, Index earlierSums) {
  int64_t lanes = b.getLanes();
  int64_t all = divideUp(columns, lanes);
  int64_t words = std::min<int64_t>(divideUp(depth.most, termsOfWord), 384);
  int64_t most =
      splitEvenly(all, kRhsBlockBytes / (words * parts * lanes * getElementBytes(element)) / 2 * 2,
                  kTileVectors);
  allocatePanels(most);
  b.loop(0, divideUp(all, most), [&](Index group) {
    Index first = group * most;
    Extent vectors(b.minimum(Index(all) - first, most), most);
    loopOverBlocks([&](const Block &block) {
      b.outline("pack", [&] {
        b.loop(0, vectors.count, [&](Index vector) {
          auto starts = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
            return b.minimum((first + vector) * lanes + i, columns - 1) * rhs.rowStride;
          });
          loopOverChunks(block, [&](Index word, int64_t terms) {
            Pointer at = rhs.base + (block.firstWord + word) * termsOfWord;
            SmallVector<Values> squares(parts);
            for (Index start : starts)
              for (auto [square, value] : llvm::zip(squares, readChunk(at + start, terms)))
                square.push_back(value);
            for (Values &square : squares)
              square = b.transpose(square);
            for (int64_t i = 0; i < lanes; ++i)
              storeRhs(word + i, vector, llvm::map_to_vector(squares, [&](const Values &square) {
                         return square[i];
                       }));
          });
        });
      });
      multiplyBlock(lhs, block, vectors,
                    {[&](Index vector) { return result.base + (first + vector) * lanes; },
                     result.rowStride, earlierSums});
    });
  });
}

} // namespace sphere::cpu
