// Reductions accumulate in f64, since a field has about as many points as f32 has digits for, and
// in a fixed order, so that results do not depend on the number of threads.

#include "codegen/cpu/primitives/Reduce.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

class ReductionEmitter {
public:
  ReductionEmitter(Builder &b, MapReduceOp op, const Rows &terms, ArrayRef<int64_t> domain,
                   const Memory &result)
      : b(b), kind(op.getKind()), reduced(op.getReduced()), terms(terms), domain(domain),
        result(result), columns(domain.back()), wide(b.getF64Type()) {
    for (auto [axis, extent] : llvm::enumerate(domain.drop_back()))
      (isReduced(axis) ? reducedRows : keptRows).push_back(extent);
  }

  void emit() {
    b.loopOver(keptRows, [&](const Indices &kept) {
      isReduced(domain.size() - 1) ? reduceToScalar(kept) : reduceToRow(kept);
    });
  }

private:
  [[nodiscard]] bool isReduced(size_t axis) const {
    return llvm::is_contained(reduced, int64_t(axis));
  }

  Row getRow(ArrayRef<Index> kept, ArrayRef<Index> summed) {
    Indices indices;
    for (size_t axis = 0; axis + 1 < domain.size(); ++axis)
      indices.push_back((isReduced(axis) ? summed : kept).consume_front());
    return terms(indices);
  }

  Value getIdentity() {
    if (kind == Reduction::Max || kind == Reduction::Min)
      return b.splat(wide, kind == Reduction::Max ? -HUGE_VAL : HUGE_VAL);
    return b.splat(wide, kind == Reduction::Product ? 1 : 0);
  }

  Value combine(Value total, Value term) {
    if (kind == Reduction::Max)
      return arith::MaximumFOp::create(b, total, term);
    if (kind == Reduction::Min)
      return arith::MinimumFOp::create(b, total, term);
    return kind == Reduction::Product ? b.mul(total, term) : b.add(total, term);
  }

  Value widen(Value terms) {
    if (result.base.element == wide)
      return terms;
    return arith::ExtFOp::create(b, b.getVectorType(wide), terms);
  }

  Value finish(Value total) {
    double count = double(product(domain)) / double(product(result.extents));
    if (kind == Reduction::Mean)
      total = arith::DivFOp::create(b, total, b.splat(wide, count));
    if (result.base.element == wide)
      return total;
    return arith::TruncFOp::create(b, b.getVectorType(result.base.element), total);
  }

  void reduceToScalar(ArrayRef<Index> kept) {
    int64_t lanes = b.getLanes();
    auto addRow = [&](Index flat, Values totals) {
      Row row = getRow(kept, Builder::split(flat, reducedRows));
      totals = b.loop(0, columns / lanes, totals, [&](Index vector, const Values &before) {
        return Values{combine(before[0], widen(row({vector * lanes, lanes})))};
      });
      if (int64_t rest = columns % lanes) {
        Value all = combine(totals[0], widen(row({columns - rest, rest})));
        totals[0] = arith::SelectOp::create(b, b.getMask(rest), all, totals[0]);
      }
      return totals;
    };
    Value total = b.loop(0, product(reducedRows), {getIdentity()}, addRow).front();
    for (int64_t half = lanes / 2; half > 0; half /= 2) {
      Shape partners = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return i ^ half; });
      total = combine(total, vector::ShuffleOp::create(b, total, total, partners));
    }
    Pointer to = result.base;
    if (!kept.empty()) {
      to = result.getRow(kept.drop_back());
      to = to + result.getColumnOffset(kept.back());
    }
    b.storeScalar(vector::ExtractOp::create(b, finish(total), 0), to);
  }

  /// Whole rows are added to a row of totals, so that memory is read in order.
  void reduceToRow(ArrayRef<Index> kept) {
    int64_t lanes = b.getLanes();
    Pointer totals = b.allocate(wide, roundUp(columns, lanes));
    b.loop(0, divideUp(columns, lanes),
           [&](Index i) { b.store(getIdentity(), totals + i * lanes); });
    b.loopOver(reducedRows, [&](const Indices &summed) {
      Row row = getRow(kept, summed);
      b.loopInBlocks(columns, lanes, [&](Index column, int64_t count) {
        Value term = widen(row({column, count}));
        Pointer total = totals + column;
        b.store(combine(b.load(total), term), total);
      });
    });
    Pointer to = result.getRow(kept);
    b.loopInBlocks(columns, lanes, [&](Index column, int64_t count) {
      Value total = finish(b.load(totals + column));
      b.store(total, to + result.getColumnOffset(column), result.widen(b, {column, count}));
    });
  }

  Builder &b;
  Reduction kind;
  ArrayRef<int64_t> reduced;
  const Rows &terms;
  ArrayRef<int64_t> domain;
  const Memory &result;
  int64_t columns;
  Type wide;
  Shape keptRows, reducedRows;
};

} // namespace

void emitReduction(Builder &b, MapReduceOp op, const Rows &terms, ArrayRef<int64_t> domain,
                   const Memory &result) {
  b.outline("reduce", [&] { ReductionEmitter(b, op, terms, domain, result).emit(); });
}

} // namespace sphere::cpu
