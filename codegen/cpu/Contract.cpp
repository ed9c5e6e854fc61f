// Elements of the left operand are broadcast straight from where they lie, so weights need no
// packing. A strip of the right operand is contiguous, and is cut along the summed axis into panels
// that stay in the first-level cache while all rows of the left operand pass over them.

#include "codegen/cpu/Contract.h"

#include "codegen/cpu/RegisterTile.h"

#include <map>

using namespace mlir;

namespace sphere::cpu {
namespace {

constexpr int64_t kPanelBytes = int64_t(20) << 10;
constexpr int64_t kUnroll = 4;

/// One label. A tensor without it has stride 0.
struct Axis {
  int64_t extent = 1;
  int64_t lhs = 0;
  int64_t rhs = 0;
  int64_t result = 0;
};

struct Cursor {
  Pointer lhs, rhs, result;

  [[nodiscard]] Cursor advance(const Axis &axis, Index by) const {
    return {lhs + by * axis.lhs, rhs + by * axis.rhs, result + by * axis.result};
  }
};

using Axes = SmallVector<Axis>;

/// Appends `inner`, as part of the last axis if every tensor runs through both evenly.
void append(Axes &axes, Axis inner) {
  if (!axes.empty() && axes.back().lhs == inner.lhs * inner.extent &&
      axes.back().rhs == inner.rhs * inner.extent &&
      axes.back().result == inner.result * inner.extent)
    inner.extent *= axes.pop_back_val().extent;
  axes.push_back(inner);
}

Axis takeLongest(Axes &axes) {
  if (axes.empty())
    return {};
  Axis *longest = std::ranges::max_element(axes, {}, &Axis::extent);
  Axis axis = *longest;
  axes.erase(longest);
  return axis;
}

class ContractionEmitter {
public:
  ContractionEmitter(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result)
      : b(b), element(result.base.element), stripVectors(result.getColumns() / b.getLanes()) {
    std::map<int64_t, Axis> labels;
    auto record = [&](ArrayRef<int64_t> names, const Memory &memory, int64_t Axis::*stride) {
      for (auto [axis, label] : llvm::enumerate(names)) {
        labels[label].extent = memory.extents[axis];
        labels[label].*stride = memory.strides[axis];
      }
    };
    record(op.getLhsLabels(), lhs, &Axis::lhs);
    record(op.getRhsLabels().drop_back(), rhs, &Axis::rhs);
    record(countUp(0, getRank(op) - 1), result, &Axis::result);
    for (auto [label, axis] : labels) {
      if (axis.extent == 1)
        continue;
      Axes &shared = axis.result == 0 ? otherSummed : batch;
      Axes &own = axis.rhs == 0 ? otherRows : otherColumns;
      append(axis.lhs != 0 && axis.rhs != 0 ? shared : own, axis);
    }
    rows = takeLongest(otherRows);
    summed = takeLongest(otherSummed);
    // The innermost, since its vectors are next to each other.
    if (!otherColumns.empty())
      columns = otherColumns.pop_back_val();
    tile = RegisterTile::choose(b.getTarget(), rows.extent, columns.extent, stripVectors);
    int64_t stepBytes = tile.columns * result.getColumns() * getElementBytes(element);
    panelLength = std::max<int64_t>(1, kPanelBytes / stepBytes);
  }

  [[nodiscard]] bool accumulates() const {
    return !otherSummed.empty() || summed.extent > panelLength;
  }

  void emit(const Cursor &start) {
    Axes outer = llvm::to_vector(llvm::concat<Axis>(batch, otherColumns, otherSummed));
    loopOver(outer, start, [&](const Cursor &block) {
      b.loopInEvenBlocks(columns.extent, tile.columns, [&](Index column, int64_t columnCount) {
        b.loopInEvenBlocks(summed.extent, panelLength, [&](Index step, int64_t steps) {
          Cursor panel = block.advance(columns, column).advance(summed, step);
          loopOver(otherRows, panel, [&](const Cursor &at) {
            b.loopInEvenBlocks(rows.extent, tile.rows, [&](Index row, int64_t rowCount) {
              emitTile(at.advance(rows, row), rowCount, columnCount * stripVectors, steps);
            });
          });
        });
      });
    });
  }

private:
  void loopOver(ArrayRef<Axis> axes, const Cursor &at, function_ref<void(const Cursor &)> body) {
    if (axes.empty())
      body(at);
    else
      b.loop(0, axes.front().extent,
             [&](Index i) { loopOver(axes.drop_front(), at.advance(axes.front(), i), body); });
  }

  Cursor toVector(const Cursor &at, int64_t vector) {
    Axis withinStrip{stripVectors, 0, b.getLanes(), b.getLanes()};
    return at.advance(columns, vector / stripVectors).advance(withinStrip, vector % stripVectors);
  }

  void emitTile(const Cursor &start, int64_t rowCount, int64_t vectors, int64_t steps) {
    Values zeros(rowCount * vectors, b.splat(element, 0));
    Values sums = b.unrolledLoop(steps, kUnroll, zeros, [&](Index step, const Values &partial) {
      Cursor at = start.advance(summed, step);
      return addOuterProduct(
          b, partial, rowCount, [&](int64_t row) { return b.loadSplat(at.advance(rows, row).lhs); },
          [&](int64_t vector) { return b.load(toVector(at, vector).rhs); });
    });
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      Pointer to = toVector(start.advance(rows, i / vectors), i % vectors).result;
      b.store(accumulates() ? b.add(sums[i], b.load(to)) : sums[i], to);
    }
  }

  Builder &b;
  Type element;
  int64_t stripVectors;
  /// The axes of the register tile and its loop.
  Axis rows, columns, summed;
  Axes batch, otherRows, otherColumns, otherSummed;
  RegisterTile tile{};
  int64_t panelLength;
};

} // namespace

void emitContraction(Builder &b, ContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result) {
  ContractionEmitter emitter(b, op, lhs, rhs, result);
  if (emitter.accumulates()) {
    Row zeros = [&](Lanes) { return b.splat(result.base.element, 0); };
    copyRows(b, [&](const Indices &) { return zeros; }, result);
  }
  b.outline("contract", [&] { emitter.emit({lhs.base, rhs.base, result.base}); });
}

} // namespace sphere::cpu
