// In the direct algorithm the lanes are longitudes. Input rings are kept as phases (see
// runtime/tables/DirectStencil.h), each followed by a copy of its first strip, so that a shifted
// strip is always one unaligned load, also where it wraps around.

#include "runtime/tables/DirectStencil.h"
#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/primitives/Stencil.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kTapFields = sizeof(tables::Tap) / sizeof(int32_t);

class DirectStencil {
public:
  DirectStencil(Builder &b, StencilBlock stencil, RingSource source)
      : b(b), block(std::move(stencil)), element(getElementType(block.op)), width(block.stripWidth),
        length(block.op.getFilter().getCentres().getNlon()),
        functionCount(block.op.getFilter().getBasis().getFunctionCount()),
        inputPhases(block.input.back() / length), outputPhases(block.result.back() / length) {
    tables::DiscoGeometry geometry(block.op.getTable());
    RingBuffer band(b, geometry, block.op.getAdjoint(), block.position);
    Shape extents = block.input;
    extents.insert(extents.begin(), band.getSlotCount());
    extents.back() = inputPhases;
    extents.push_back(length + width);
    slots = Memory::allocateRows(b, element, extents, width);
    band.update([&](Index ring, Index slot) { fillSlot(ring, slot, source); });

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
  [[nodiscard]] int64_t getPhaseStride() const { return slots.strides.end()[-2]; }

  void fillSlot(Index ring, Index slot, RingSource source) {
    int64_t rows = product(ArrayRef(block.input).drop_back());
    Pointer phases = slots.getRow(slot);
    if (inputPhases == 1) {
      Shape strides(ArrayRef(slots.strides).drop_front().drop_back(2));
      strides.push_back(1);
      source(ring, {phases, block.input, strides, roundUp(length, width), 0, 0, true});
    } else {
      Memory whole = Memory::allocateRows(b, element, block.input, width);
      source(ring, whole);
      movePhases(rows, inputPhases, whole, phases, getPhaseStride(), /*splits=*/true);
    }
    b.outline("wrap", [&] {
      b.loop(0, rows * inputPhases, [&](Index row) {
        Pointer phase = phases + row * getPhaseStride();
        for (int64_t i = 0; i < width; i += length < width ? 1 : b.getLanes()) {
          if (length < width)
            b.storeScalar(b.loadScalar(phase + i % length), phase + (length + i));
          else
            b.store(b.load(phase + i), phase + (length + i));
        }
      });
    });
  }

  /// Copies between whole rings and [row][phase][column].
  void movePhases(int64_t rows, int64_t phaseCount, const Memory &whole, Pointer phases,
                  int64_t phaseStride, bool splits) {
    b.outline("phases", [&] {
      b.loopOver({rows, phaseCount}, [&](const Indices &at) {
        Pointer ring = whole.base + (at[0] * whole.strides.end()[-2] + at[1]);
        Pointer phase = phases + (at[0] * phaseCount + at[1]) * phaseStride;
        b.unrolledLoop(length, 8, {}, [&](Index u, const Values &) {
          Pointer inRing = ring + u * phaseCount;
          Pointer inPhase = phase + u;
          b.storeScalar(b.loadScalar(splits ? inRing : inPhase), splits ? inPhase : inRing);
          return Values();
        });
      });
    });
  }

  Memory computeAllPhases() {
    int64_t rows = product(ArrayRef(block.result).drop_back());
    Memory phases = Memory::allocateRows(b, element, {rows, outputPhases, length}, width);
    b.loop(0, outputPhases, [&](Index phase) {
      selectTaps(phase);
      b.loop(0, divideUp(length, width), [&](Index strip) {
        emitStrip(strip, 0, block.countFields(block.input),
                  phases.getRow({0, phase}) + strip * width, phases.strides[0]);
      });
    });
    Memory ring = Memory::allocateRows(b, element, block.result, width);
    movePhases(rows, outputPhases, ring, phases.base, phases.strides[1], /*splits=*/false);
    return ring;
  }

  /// Finds the taps of one phase of the current ring, and where in the slots their inputs are.
  void selectTaps(Index outputPhase) {
    Index list = block.position.ring * outputPhases + outputPhase;
    Index first = b.lookUp(tapStarts, list);
    tapCount = b.lookUp(tapStarts, list + 1) - first;
    taps = allTaps + first * kTapFields;
    values = allValues + first * functionCount;
    b.loop(0, tapCount, [&](Index tap) {
      Index slot = loadTap(tap, offsetof(tables::Tap, ring)) % slots.extents[0];
      Index phase = loadTap(tap, offsetof(tables::Tap, phase));
      b.storeIndex(slot * slots.strides[0] + phase * getPhaseStride(), tapOffsets + tap);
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
    int64_t inputRow = inputPhases * getPhaseStride();
    int64_t inputField = sums ? functionCount * inputRow : inputRow;
    auto place = [&](int64_t i, int64_t fieldStride) {
      return i / vectors * fieldStride + i % vectors * b.getLanes();
    };
    auto emitTile = [&](Index field, int64_t fieldCount, Index output, int64_t rows) {
      Pointer inputs = slots.base + (firstField + field) * inputField;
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
  int64_t inputPhases, outputPhases;
  /// [slot][rows of the block][phase][column]
  Memory slots;
  std::vector<int64_t> tapStarts;
  Pointer allTaps, allValues, tapOffsets;
  /// Those of the selected phase.
  Pointer taps, values;
  Index tapCount;
};

} // namespace

Strips prepareDirectStencil(Builder &b, const StencilBlock &block, RingSource source) {
  return DirectStencil(b, block, source).prepare();
}

} // namespace sphere::cpu
