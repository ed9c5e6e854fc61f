// In the Fourier algorithm the lanes are orders. A tap is one alias of one input ring, and
// multiplies both planes of a field by a vector of the table: as it is for a real term, and times i
// for an imaginary one.

#include "runtime/tables/FourierStencil.h"
#include "codegen/cpu/builder/RegisterTile.h"
#include "codegen/cpu/primitives/Stencil.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// Terms that are treated alike, and are neighbours in the table.
struct TermGroup {
  std::vector<int64_t> functions;
  int64_t firstTerm;
  bool isImaginary;
  /// Its functions have had a real term already.
  bool isSecond;
};

class FourierStencil {
public:
  FourierStencil(Builder &b, StencilBlock stencil, RingSource source)
      : b(b), block(std::move(stencil)), element(getElementType(block.op)), width(block.stripWidth),
        inputAliases(block.input.end()[-2] / 2), outputAliases(block.result.end()[-2] / 2) {
    tables::DiscoGeometry geometry(block.op.getTable());
    tables::SpectralTerms terms(geometry.getFilter());
    groups = {{terms.real, 0, false, false},
              {terms.imaginaryOnly, std::ssize(terms.real), true, false},
              {terms.imaginaryToo, terms.size() - std::ssize(terms.imaginaryToo), true, true}};
    functionCount = groups.back().firstTerm;
    aliasStride = terms.size() * width;

    RingBuffer band(b, geometry, block.op.getAdjoint(), block.position);
    slots = Memory::allocateStrips(b, element, block.input, width, band.getSlotCount());
    band.update([&](Index ring, Index slot) {
      Memory destination = slots;
      destination.base = slots.base + slot * slots.getSpan();
      source(ring, destination);
    });
    listTaps(band);
    findTable(geometry);
  }

  void operator()(Index strip, Index firstField, const Memory &result) {
    fields = block.countFields(result.extents);
    int64_t allFields = block.countFields(block.input);
    int64_t inputField = product(ArrayRef(block.input).drop_back()) / allFields * width;
    inputAhead = fields < allFields ? fields * inputField : 0;
    resultPlaneStride = result.strides.end()[-2];
    b.outline("stencil", [&] {
      Cursor start{slots.getStrip(strip, width).base + firstField * inputField,
                   table +
                       Index(b, arith::MulIOp::create(b, b.toValue(strip), b.toValue(tapCount))) *
                           (outputAliases * aliasStride),
                   result.base};
      // The next strip's table comes from memory while this one is multiplied.
      b.loop(0, inputAhead == 0 ? tapCount : 0, [&](Index tap) {
        b.prefetch(start.table + (tapCount + tap) * (outputAliases * aliasStride),
                   outputAliases * aliasStride);
      });
      b.loop(0, width / b.getLanes(), [&](Index vector) {
        Index column = vector * b.getLanes();
        Cursor at{start.input + column, start.table + column, start.result + column};
        block.op.getSumming() ? emitSumming(at) : emitExpanding(at);
      });
    });
  }

private:
  struct Cursor {
    Pointer input, table, result;
  };

  void listTaps(const RingBuffer &band) {
    tapOffsets = b.allocate(b.getI64Type(), band.getSlotCount() * inputAliases);
    tapCount = band.getBandLength() * inputAliases;
    b.loop(0, tapCount, [&](Index tap) {
      Index slot = band.getSlot(band.getBandStart() + tap / inputAliases);
      b.storeIndex(slot * slots.getSpan() + tap % inputAliases * (2 * width), tapOffsets + tap);
    });
  }

  void findTable(const tables::DiscoGeometry &geometry) {
    Shape pairsBefore = {0};
    for (Interval band : geometry.getBands(block.op.getAdjoint()))
      pairsBefore.push_back(pairsBefore.back() + band.size());
    table = b.addTable(block.getRecipe(tables::StencilPart::Spectra), element) +
            b.lookUp(pairsBefore, block.position.ring) *
                tables::getSpectraPerRingPair(geometry.getFilter(), width);
  }

  /// Adds `rows` table vectors, `rowStride` apart, times the planes of fields `fieldStride` apart.
  Values multiply(const Values &sums, const TermGroup &group, Pointer factors, int64_t rows,
                  int64_t rowStride, Pointer input, int64_t fieldStride) {
    return addOuterProduct(
        b, sums, rows, [&](int64_t row) { return b.load(factors + row * rowStride); },
        [&](int64_t i) {
          return b.load(input + (i / 2 * fieldStride + (i % 2 ^ int(group.isImaginary)) * width));
        },
        [&](int64_t i) { return group.isImaginary && i % 2 == 0; });
  }

  void storeRow(ArrayRef<Value> sums, Pointer to, int64_t fieldStride, bool adds) {
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      Pointer at = to + (i / 2 * fieldStride + i % 2 * resultPlaneStride);
      b.store(adds ? b.add(sums[i], b.load(at)) : sums[i], at);
    }
  }

  /// A register tile is some terms by some fields.
  void emitExpanding(const Cursor &start) {
    RegisterTile tile =
        RegisterTile::choose(b.getTarget(), std::ssize(groups.front().functions), fields, 2);
    int64_t inputField = 2 * inputAliases * width;
    int64_t resultFunction = 2 * outputAliases * resultPlaneStride;
    int64_t resultField = functionCount * resultFunction;
    auto emitTile = [&](const Cursor &at, const TermGroup &group, Index term, int64_t terms,
                        int64_t fieldCount) {
      Pointer factors = at.table + (term + group.firstTerm) * width;
      Values zeros(terms * 2 * fieldCount, b.splat(element, 0));
      Values sums = b.loop(0, tapCount, zeros, [&](Index tap, const Values &partial) {
        Pointer input = at.input + b.loadIndex(tapOffsets + tap);
        if (inputAhead != 0 && group.firstTerm == 0)
          for (int64_t field = 0; field < fieldCount; ++field)
            b.prefetch(input + (inputAhead + field * inputField), 2 * width);
        return multiply(partial, group, factors + tap * (outputAliases * aliasStride), terms, width,
                        input, inputField);
      });
      for (int64_t row = 0; row < terms; ++row)
        storeRow(ArrayRef(sums).slice(row * 2 * fieldCount, 2 * fieldCount),
                 at.result + b.lookUp(group.functions, term + row) * resultFunction, resultField,
                 group.isSecond);
    };
    b.loopInEvenBlocks(fields, tile.columns, [&](Index field, int64_t fieldCount) {
      b.loop(0, outputAliases, [&](Index alias) {
        Cursor at{start.input + field * inputField, start.table + alias * aliasStride,
                  start.result + (field * resultField + alias * (2 * resultPlaneStride))};
        for (const TermGroup &group : groups)
          b.loopInEvenBlocks(
              std::ssize(group.functions), tile.rows,
              [&](Index term, int64_t terms) { emitTile(at, group, term, terms, fieldCount); });
      });
    });
  }

  /// A register tile is some output aliases by some fields, and the terms are summed like taps.
  void emitSumming(const Cursor &start) {
    constexpr int64_t kUnrolledTerms = 6;
    RegisterTile tile = RegisterTile::choose(b.getTarget(), outputAliases, fields, 2);
    int64_t inputFunction = 2 * inputAliases * width;
    int64_t inputField = functionCount * inputFunction;
    int64_t resultField = 2 * outputAliases * resultPlaneStride;
    auto emitTile = [&](const Cursor &at, int64_t aliases, int64_t fieldCount) {
      Values zeros(aliases * 2 * fieldCount, b.splat(element, 0));
      Values sums = b.loop(0, tapCount, zeros, [&](Index tap, Values partial) {
        Pointer input = at.input + b.loadIndex(tapOffsets + tap);
        Pointer factors = at.table + tap * (outputAliases * aliasStride);
        for (const TermGroup &group : groups) {
          auto addTerm = [&](Index term, const Values &before) {
            return multiply(before, group, factors + (term + group.firstTerm) * width, aliases,
                            aliasStride, input + b.lookUp(group.functions, term) * inputFunction,
                            inputField);
          };
          int64_t terms = std::ssize(group.functions);
          partial =
              b.unrolledLoop(terms, terms <= kUnrolledTerms ? kUnrolledTerms : 1, partial, addTerm);
        }
        return partial;
      });
      for (int64_t row = 0; row < aliases; ++row)
        storeRow(ArrayRef(sums).slice(row * 2 * fieldCount, 2 * fieldCount),
                 at.result + row * 2 * resultPlaneStride, resultField, /*adds=*/false);
    };
    b.loopInEvenBlocks(fields, tile.columns, [&](Index field, int64_t fieldCount) {
      b.loopInEvenBlocks(outputAliases, tile.rows, [&](Index alias, int64_t aliases) {
        emitTile({start.input + field * inputField, start.table + alias * aliasStride,
                  start.result + (field * resultField + alias * (2 * resultPlaneStride))},
                 aliases, fieldCount);
      });
    });
  }

  Builder &b;
  StencilBlock block;
  Type element;
  int64_t width;
  /// Of the current call. If it has only some, the next call's lie `inputAhead` elements further.
  int64_t fields = 0;
  int64_t inputAhead = 0;
  int64_t inputAliases, outputAliases;
  int64_t functionCount = 0;
  int64_t aliasStride = 0;
  int64_t resultPlaneStride = 0;
  std::vector<TermGroup> groups;
  Memory slots;
  Pointer tapOffsets, table;
  Index tapCount;
};

} // namespace

Strips prepareFourierStencil(Builder &b, const StencilBlock &block, RingSource source) {
  return FourierStencil(b, block, source);
}

} // namespace sphere::cpu
