// The lanes are orders, so any number of fields fills them. For each vector of orders the transform
// is a matrix product between the rings and the degrees. The matrix comes in square panels, from
// the table or from the recurrence. A short run of them along the summed axis stays in the
// first-level cache while all columns pass by it.

#include "codegen/cpu/transforms/Wigner.h"

#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/transforms/PairedRecurrence.h"

using namespace mlir;
using mlir::arith::CmpIPredicate;
using sphere::tables::WignerTable;

namespace sphere::cpu {
namespace {

/// The side of a panel. Every height of a register tile divides it.
constexpr int64_t kPanelSide = 6;
/// The most panels in a run. The recurrence makes those of both parities at once.
constexpr int64_t kLongestRun = 12;
constexpr int64_t kLongestMadeRun = 8;

class PanelProducts {
public:
  PanelProducts(WignerSides &sides, const WignerSides::Strip &strip)
      : sides(sides), strip(strip), b(sides.b), table(sides.table), element(sides.element),
        lanes(sides.lanes), adjoint(sides.adjoint), panelLength(kPanelSide * kPanelSide * lanes),
        blockLength(table.getParities() * panelLength) {
    int64_t registers = b.getTarget().getVectorRegisters();
    int64_t width = sides.blockColumns;
    while (kPanelSide % tileHeight != 0 ||
           (tileHeight + 1) * width + 1 > registers + int64_t(tileHeight < width))
      --tileHeight;
  }

  // Blocks of degrees are counted from the strip's first degree. Those of one side are summed, and
  // those of the other are written.
  void emit() {
    Index degreeBlocks = b.loadIndex(strip.entry + WignerTable::kDegreeBlocks);
    Index summed = adjoint ? degreeBlocks : table.countRingBlocks();
    int64_t most = adjoint ? divideUp(table.degrees, table.getPanelSpan()) : summed.constant;
    int64_t longest = table.recurs ? kLongestMadeRun / table.getParities() : kLongestRun;
    int64_t run = divideUp(most, divideUp(most, longest));
    if (table.recurs) {
      made = b.allocate(element, run * blockLength);
      copyStates();
    }
    if (table.recurs && adjoint)
      scaleDegrees();
    // The first run writes its sums even if they are empty, and the others add to them.
    Index runs = most <= run ? 1 : maximum((summed + (run - 1)) / run, 1);
    b.loop(0, runs, [&](Index number) {
      b.loop(0, adjoint ? table.countRingBlocks() : degreeBlocks, [&](Index written) {
        Run blocks = findBlocks(written, {number * run, b.minimum(number * run + run, summed)});
        Value isFirst = b.compare(CmpIPredicate::eq, number, 0);
        Value hasWork = b.compare(CmpIPredicate::slt, blocks.begin, blocks.end);
        b.when(arith::OrIOp::create(b, isFirst, hasWork), [&] {
          if (table.recurs)
            b.outline("recurrence", [&] { makePanels(written, blocks); });
          b.outline("wigner", [&] { multiply(written, blocks, number); });
        });
      });
    });
    if (table.recurs && !adjoint)
      scaleDegrees();
  }

private:
  struct Run {
    Index begin, end;
  };

  /// One side of the product with a panel.
  struct Operand {
    Pointer first;
    int64_t stride, blockStride, panelStride;
  };

  Index maximum(Index x, Index y) { return x + y - b.minimum(x, y); }

  Index getStart(Index ringBlock) {
    return b.loadIndex(strip.entry + (ringBlock + WignerTable::kStarts));
  }

  /// The part of `all` on which the functions of a written block matter.
  Run findBlocks(Index written, Run all) {
    if (adjoint)
      return {maximum(getStart(written), all.begin), all.end};
    Values hull = b.loop(all.begin, all.end, {b.toValue(all.end), b.toValue(all.begin)},
                         [&](Index block, const Values &before) -> Values {
                           Value matters = b.compare(CmpIPredicate::sle, getStart(block), written);
                           Index begin(b, before[0]);
                           return {b.toValue(b.choose(matters, b.minimum(begin, block), begin)),
                                   b.toValue(b.choose(matters, block + 1, {b, before[1]}))};
                         });
    return {{b, hull[0]}, {b, hull[1]}};
  }

  void multiply(Index written, Run blocks, Index runNumber) {
    int64_t parities = table.getParities();
    Index degreeBlock = adjoint ? blocks.begin : written;
    Index ringBlock = adjoint ? written : blocks.begin;
    Pointer panels =
        table.recurs
            ? made
            : strip.data + (degreeBlock * table.countRingBlocks() + ringBlock) * blockLength;
    b.loop(0, parities, [&](Index parity) {
      const WignerSides::Side &rings = sides.rings;
      const WignerSides::Side &degrees = sides.degrees;
      Index ring = parity * sides.ringsPerParity + ringBlock * kPanelSide;
      Index degree = strip.firstDegree + degreeBlock * table.getPanelSpan() + parity;
      Operand ringSide{strip.rings + ring * rings.entryStride, rings.entryStride, rings.blockStride,
                       lanes};
      Operand degreeSide{strip.degrees + degree * degrees.entryStride,
                         parities * degrees.entryStride, degrees.blockStride, kPanelSide * lanes};
      multiplyRun(panels + parity * panelLength, blocks.end - blocks.begin,
                  adjoint ? degreeSide : ringSide, adjoint ? ringSide : degreeSide, runNumber);
    });
  }

  void multiplyRun(Pointer panels, Index count, const Operand &in, const Operand &out,
                   Index runNumber) {
    int64_t degreeStep = table.countRingBlocks() * blockLength;
    int64_t summedStep = adjoint && !table.recurs ? degreeStep : blockLength;
    int64_t writtenStep = adjoint ? blockLength : degreeStep;
    int64_t tiles = kPanelSide / tileHeight;
    int64_t blockColumns = sides.blockColumns;
    int64_t lineLength = 64 / getElementBytes(element);
    // Each register tile asks for its share of the panels of the next block that is written.
    int64_t share = roundUp(divideUp(panelLength, tiles * sides.countColumnBlocks()), lanes);
    b.loopInBlocks(sides.columns, blockColumns, [&](Index column, int64_t width) {
      Pointer inputs = in.first + column * (in.blockStride / blockColumns);
      b.loop(0, tiles, [&](Index tile) {
        Pointer to = out.first +
                     (column * (out.blockStride / blockColumns) + tile * (tileHeight * out.stride));
        auto place = [&](int64_t i) { return to + (i / width * out.stride + i % width * lanes); };
        for (int64_t row = 0; row < tileHeight; ++row)
          b.prefetch(place(row * width), width * lanes);
        Pointer own = panels + tile * (tileHeight * out.panelStride);
        Pointer later = panels + (b.minimum((column / blockColumns * tiles + tile) * share,
                                            panelLength - share) +
                                  writtenStep);
        Values sums(tileHeight * width, b.splat(element, 0));
        sums = b.loop(0, count, sums, [&](Index panel, Values partial) {
          Pointer next = later + panel * summedStep;
          Pointer factors = own + panel * summedStep;
          Pointer input = inputs + panel * (kPanelSide * in.stride);
          for (int64_t at = 0; at < kPanelSide; ++at) {
            // A burst of requests would hold up the loads behind it.
            for (int64_t line = at * lineLength; !table.recurs && line < share;
                 line += kPanelSide * lineLength)
              b.prefetch(next + line, 1);
            partial = addOuterProduct(
                b, partial, tileHeight,
                [&](int64_t i) {
                  return b.load(factors + (at * in.panelStride + i * out.panelStride));
                },
                [&](int64_t i) { return b.load(input + (at * in.stride + i * lanes)); });
          }
          return partial;
        });
        for (bool adds : {false, true}) {
          b.when(b.compare(adds ? CmpIPredicate::ne : CmpIPredicate::eq, runNumber, 0), [&] {
            for (auto [i, sum] : llvm::enumerate(sums))
              b.store(adds ? b.add(sum, b.load(place(int64_t(i)))) : sum, place(int64_t(i)));
          });
        }
      });
    });
  }

  void copyStates() {
    states = b.allocate(b.getF64Type(), 2 * sides.ringsPerParity * lanes);
    b.loop(0, 2 * sides.ringsPerParity,
           [&](Index i) { b.store(b.load(strip.data + i * lanes), states + i * lanes); });
  }

  [[nodiscard]] Pointer getCoefficients(Index degree) const {
    return strip.data + (degree * 3 + 2 * sides.ringsPerParity) * lanes;
  }

  Value narrow(Value wide) {
    if (element.isF64())
      return wide;
    // Rounds away what would be a denormal.
    Value floor = b.splat(b.getF64Type(), 1e-14);
    return arith::TruncFOp::create(b, b.getVectorType(element), b.sub(b.add(wide, floor), floor));
  }

  void scaleDegrees() {
    const WignerSides::Side &degrees = sides.degrees;
    b.outline("scale", [&] {
      b.loop(0, sides.countColumnBlocks(), [&](Index block) {
        b.loop(strip.firstDegree, table.degrees, [&](Index degree) {
          Value factor = narrow(b.load(getCoefficients(degree - strip.firstDegree) + 2 * lanes));
          Pointer at = strip.degrees + (block * degrees.blockStride + degree * degrees.entryStride);
          for (int64_t i = 0; i < sides.blockColumns; ++i)
            b.store(b.mul(b.load(at + i * lanes), factor), at + i * lanes);
        });
      });
    });
  }

  void makePanels(Index written, Run blocks) {
    b.loop(blocks.begin, blocks.end, [&](Index block) {
      Index degreeBlock = adjoint ? block : written;
      Index ringBlock = adjoint ? written : block;
      Pointer panels = made + (block - blocks.begin) * blockLength;
      Index start = getStart(ringBlock);
      b.when(b.compare(CmpIPredicate::sle, start, degreeBlock),
             [&] { recur(degreeBlock, ringBlock, panels); });
      b.when(b.compare(CmpIPredicate::sgt, start, degreeBlock), [&] {
        b.loop(0, blockLength / lanes,
               [&](Index i) { b.store(b.splat(element, 0), panels + i * lanes); });
      });
    });
  }

  /// Several rings at once hide the latency of the multiply-add.
  void recur(Index degreeBlock, Index ringBlock, Pointer panels) {
    int64_t registers = countRegistersOfDoubles(b);
    int64_t chains = registers >= 32 ? 6 : registers >= 16 ? 3 : 2;
    Pointer coefficients = getCoefficients(degreeBlock * table.getPanelSpan());
    b.loop(0, kPanelSide / chains, [&](Index group) {
      Index ring = ringBlock * kPanelSide + group * chains;
      Pointer state = states + ring * (2 * lanes);
      Pointer panel = panels + group * (chains * lanes);
      Values x = llvm::map_to_vector(llvm::seq(chains), [&](int64_t i) {
        return b.loadSplat(sides.getCosines() + (ring + i));
      });
      Values q = llvm::map_to_vector(llvm::seq(2 * chains),
                                     [&](int64_t i) { return b.load(state + i * lanes); });
      q = b.unrolledLoop(kPanelSide, 2, q, [&](Index line, Values values) {
        for (int64_t parity = 0; parity < table.getParities(); ++parity) {
          Pointer at = coefficients + (line * table.getParities() + parity) * (3 * lanes);
          Pointer to = panel + (line * (kPanelSide * lanes) + parity * panelLength);
          Value slope = b.load(at);
          Value shift = table.folds() ? Value() : b.neg(b.load(at + lanes));
          for (int64_t i = 0; i < chains; ++i) {
            b.store(narrow(values[2 * i]), to + i * lanes);
            Value factor = shift ? b.fma(slope, x[i], shift) : b.mul(slope, x[i]);
            values[2 * i + 1] = b.fma(factor, values[2 * i], b.neg(values[2 * i + 1]));
            std::swap(values[2 * i], values[2 * i + 1]);
          }
        }
        return values;
      });
      for (auto [i, value] : llvm::enumerate(q))
        b.store(value, state + int64_t(i) * lanes);
    });
  }

  WignerSides &sides;
  const WignerSides::Strip &strip;
  Builder &b;
  const WignerTable &table;
  Type element;
  int64_t lanes;
  bool adjoint;
  /// A block has a panel for each parity.
  int64_t panelLength, blockLength;
  int64_t tileHeight = kPanelSide;
  /// Of the recurrence.
  Pointer states, made;
};

} // namespace

Rows emitWigner(Builder &b, WignerOp op, const RingReader &source, const Indices &origin,
                ArrayRef<int64_t> extents) {
  WignerTable table = op.getTable(b.getLanes(), extents.back());
  table.panelDegrees = table.panelRings = kPanelSide;
  if (suitsPairedRecurrence(b, op))
    pairDegrees(table);
  WignerSides sides(b, op, table, origin, extents);
  sides.pack(source);
  sides.forEachStrip([&](const WignerSides::Strip &strip) {
    if (table.pairsDegrees)
      emitPairedRecurrence(sides, strip);
    else
      PanelProducts(sides, strip).emit();
  });
  return [sides](const Indices &indices) mutable { return sides.readResult(indices); };
}

} // namespace sphere::cpu
