// In the direct algorithm the lanes are longitudes. Input rings are kept as phases (see
// runtime/tables/DirectStencil.h), each followed by a copy of its first strip, so that a shifted
// strip is always one unaligned load, also where it wraps around.

#include "runtime/tables/DirectStencil.h"
#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/primitives/PhasedRings.h"
#include "codegen/cpu/primitives/Stencil.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kTapFields = sizeof(tables::Tap) / sizeof(int32_t);

class DirectStencil {
public:
  DirectStencil(Builder &b, StencilBlock stencil, const tables::DiscoGeometry &geometry,
                RingSource source)
      : b(b), block(std::move(stencil)), element(getElementType(block.op)), width(block.stripWidth),
        length(block.op.getFilter().getCentres().getNlon()),
        functionCount(block.op.getFilter().getBasis().getFunctionCount()),
        outputPhases(block.result.back() / length),
        band(b, geometry, block.op.getAdjoint(), block.position),
        slots(b, element,
              {.copies = band.getSlotCount(),
               .rows = product(ArrayRef(block.input).drop_back()),
               .phases = block.input.back() / length,
               .columns = block.input.back(),
               .wraps = true},
              width) {
    band.update([&](Index ring, Index slot) {
      slots.fill(slot, 0, block.input, [&](const Memory &rows) { source(ring, rows); });
      slots.wrap(slot);
    });

    tapStarts = tables::getTapStarts(geometry, block.op.getAdjoint());
    int64_t mostTaps = 0;
    for (size_t i = 0; i + 1 < tapStarts.size(); ++i)
      mostTaps = std::max(mostTaps, tapStarts[i + 1] - tapStarts[i]);
    tapOffsets = b.allocate(b.getI64Type(), mostTaps);
    allTaps = b.addTable(block.getRecipe(tables::StencilPart::Taps), b.getI32Type());
    allValues = b.addTable(block.getRecipe(tables::StencilPart::TapValues), element);
  }

  Strips prepare() {
    if (outputPhases == 1) {
      selectTaps(0);
      return *this;
    }
    Memory ring = computeAllPhases();
    int64_t fieldStride =
        product(ring.getRowExtents()) / block.countFields(block.input) * ring.strides.end()[-2];
    return [=, &b = b, width = width](Index strip, Index firstField, const Memory &destination) {
      Memory source = ring.getStrip(strip, width);
      source.base = source.base + firstField * fieldStride;
      copyRows(b, readRows(b, source), destination);
    };
  }

  void operator()(Index strip, Index firstField, const Memory &result) {
    emitStrip(strip, firstField, block.countFields(result.extents), result.base,
              result.strides.end()[-2]);
  }

private:
  Memory computeAllPhases() {
    PhasedRings phases(b, element,
                       {.rows = product(ArrayRef(block.result).drop_back()),
                        .phases = outputPhases,
                        .columns = block.result.back()},
                       width);
    b.loop(0, outputPhases, [&](Index phase) {
      selectTaps(phase);
      b.loop(0, divideUp(length, width), [&](Index strip) {
        emitStrip(strip, 0, block.countFields(block.input), phases.get(0, 0, phase) + strip * width,
                  phases.getRowStride());
      });
    });
    return phases.merge(block.result);
  }

  /// Finds the taps of one phase of the current ring, and where in the slots their inputs are.
  void selectTaps(Index outputPhase) {
    Index list = block.position.ring * outputPhases + outputPhase;
    Index first = b.lookUp(tapStarts, list);
    tapCount = b.lookUp(tapStarts, list + 1) - first;
    taps = allTaps + first * kTapFields;
    values = allValues + first * functionCount;
    b.loop(0, tapCount, [&](Index tap) {
      Index slot = band.getSlot(loadTap(tap, offsetof(tables::Tap, ring)));
      Index phase = loadTap(tap, offsetof(tables::Tap, phase));
      b.storeIndex(slot * slots.getCopyStride() + phase * slots.getPhaseStride(), tapOffsets + tap);
    });
  }

  Index loadTap(Index tap, size_t member) {
    return b.loadIndex(taps + (tap * kTapFields + int64_t(member / sizeof(int32_t))));
  }

  /// A register tile is some functions by some fields; if the functions are summed, it has one row.
  void emitStrip(Index strip, Index firstField, int64_t fields, Pointer result, int64_t resultRow) {
    bool sums = block.op.getSumming();
    int64_t outputs = sums ? 1 : functionCount;
    int64_t vectors = width / b.getLanes();
    int64_t inputRow = slots.getRowStride();
    int64_t inputField = sums ? functionCount * inputRow : inputRow;
    auto place = [&](int64_t i, int64_t fieldStride) {
      return i / vectors * fieldStride + i % vectors * b.getLanes();
    };
    auto emitTile = [&](Index field, int64_t fieldCount, Index output, int64_t rows) {
      Pointer inputs = slots.get(0, 0) + (firstField + field) * inputField;
      int64_t columns = fieldCount * vectors;
      Values zeros(rows * columns, b.splat(element, 0));
      Values totals = b.loop(0, tapCount, zeros, [&](Index tap, const Values &partial) {
        Index column = strip * width + loadTap(tap, offsetof(tables::Tap, shift));
        column =
            b.choose(b.compare(arith::CmpIPredicate::slt, column, length), column, column - length);
        Pointer input = inputs + (b.loadIndex(tapOffsets + tap) + column);
        Pointer factors = values + (tap * functionCount + output);
        return b.unrolledLoop(
            sums ? functionCount : 1, 3, partial, [&](Index k, const Values &sum) {
              Pointer factor = factors + k;
              Pointer shifted = input + k * inputRow;
              return addOuterProduct(
                  b, sum, rows, [&](int64_t row) { return b.loadSplat(factor + row); },
                  [&](int64_t i) { return b.load(shifted + place(i, inputField)); });
            });
      });
      Pointer to = result + (field * outputs + output) * resultRow;
      for (int64_t i = 0; i < std::ssize(totals); ++i)
        b.store(totals[i],
                to + (i / columns * resultRow + place(i % columns, outputs * resultRow)));
    };
    RegisterTile tile = RegisterTile::choose(b.getTarget(), outputs, fields, vectors);
    b.outline("stencil", [&] {
      b.loopInEvenBlocks(fields, tile.columns, [&](Index field, int64_t fieldCount) {
        b.loopInEvenBlocks(outputs, tile.rows, [&](Index output, int64_t rows) {
          emitTile(field, fieldCount, output, rows);
        });
      });
    });
  }

  Builder &b;
  StencilBlock block;
  Type element;
  int64_t width;
  /// Of a phase.
  int64_t length;
  int64_t functionCount;
  int64_t outputPhases;
  RingBuffer band;
  PhasedRings slots;
  std::vector<int64_t> tapStarts;
  Pointer allTaps, allValues, tapOffsets;
  /// Those of the selected phase.
  Pointer taps, values;
  Index tapCount;
};

} // namespace

Strips prepareDirectStencil(Builder &b, const StencilBlock &block, RingSource source) {
  return DirectStencil(b, block, tables::DiscoGeometry(BandedOp(block.op).getTable()), source)
      .prepare();
}

} // namespace sphere::cpu
