// A complex product is one real product of twice the depth, whose right factor holds each number
// once as it is and once times i. In a spectral mix there is one such product for each degree, with
// only as many vectors of orders as the degree has. The weights have their degrees last, so a block
// of them is transposed in scratch on its way in, and that of their gradient on its way out.

#include "codegen/cpu/products/ComplexContract.h"

#include "codegen/cpu/builder/Transpose.h"
#include "codegen/cpu/products/PackedProduct.h"
#include "dialect/primitives/ProductLabels.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

/// The rows of a spectrum are far apart, so each is asked for this many rows ahead.
constexpr int64_t kSpectraAhead = 4;

/// A block whose axes are found by their labels.
struct LabelledBlock {
  [[nodiscard]] size_t find(int64_t label) const {
    return llvm::find(labels, label) - labels.begin();
  }
  [[nodiscard]] Shape getExtents(ArrayRef<int64_t> some) const {
    return llvm::map_to_vector(some, [&](int64_t label) { return memory.extents[find(label)]; });
  }
  [[nodiscard]] int64_t count(ArrayRef<int64_t> some) const { return product(getExtents(some)); }
  [[nodiscard]] int64_t getStride(int64_t label) const { return memory.strides[find(label)]; }
  /// Of the entry `flat` of the labels `some`, in row-major order.
  [[nodiscard]] Index getOffset(ArrayRef<int64_t> some, Index flat) const {
    Index offset;
    for (auto [label, index] : llvm::zip(some, Builder::split(flat, getExtents(some))))
      offset = offset + index * getStride(label);
    return offset;
  }
  [[nodiscard]] Memory permute(ArrayRef<int64_t> order) const {
    Shape extents = getExtents(order);
    return {memory.base, extents,
            llvm::map_to_vector(order, [&](int64_t label) { return getStride(label); }),
            extents.back()};
  }

  Memory memory;
  Shape labels;
};

class ComplexContraction {
public:
  ComplexContraction(Builder &b, ComplexContractOp op, const Memory &lhs, const Memory &rhs,
                     const Memory &result, Indices origin)
      : b(b), op(op), roles(op), element(getElementType(op)), lanes(b.getLanes()),
        unit(*choosePackedUnit(op, b.getTarget(), lanes)), parts(op.getPartLabel()),
        lhs{lhs, Shape(op.getLhsLabels())}, rhs{rhs, Shape(op.getRhsLabels())},
        result{result, countUp(0, getRank(op))}, origin(std::move(origin)),
        orders(rhs.getColumns()), rows(this->lhs.count(roles.rows)),
        batch(this->lhs.count(roles.batch)) {}

  void emitMix() {
    int64_t inputs = lhs.count(roles.depth);
    LabelledBlock weights = allocateMatrices(lhs, roles.depth, 2 * inputs);
    Memory given = lhs.permute(weights.labels);
    copy(given, weights.memory, given);
    ArrayRef<int64_t> others = ArrayRef(roles.columns).drop_back();
    int64_t fields = rhs.count(others);
    int64_t mostVectors = divideUp(orders, lanes) * fields * 2;
    Matrix sums{{}, (mostVectors + 1) * lanes};
    sums.base = b.allocate(element, rows * sums.rowStride);

    b.loop(0, batch, [&](Index entry) {
      Index vectors = countVectors(entry, origin.back());
      Pointer spectra = rhs.memory.base + rhs.getOffset(roles.batch, entry);
      auto readRows = [&](const Indices &terms, PackedProduct::Put put) {
        b.loop(0, fields, [&](Index field) {
          Pointer start = spectra + rhs.getOffset(others, field);
          SmallVector<std::pair<Pointer, Value>> sources;
          for (Index term : terms)
            sources.emplace_back(start + rhs.getOffset(roles.depth, term % inputs),
                                 b.compare(arith::CmpIPredicate::sge, term, inputs));
          loopOverVectors(vectors, [&](Index vector, int64_t count) {
            std::array<Values, 2> planes;
            for (auto [source, isRotated] : sources) {
              auto [real, imaginary] =
                  load(rhs, source + vector * lanes, count, roles.depth.back());
              planes[0].push_back(arith::SelectOp::create(b, isRotated, b.neg(imaginary), real));
              planes[1].push_back(arith::SelectOp::create(b, isRotated, real, imaginary));
            }
            for (auto [plane, values] : llvm::enumerate(planes))
              put((vector * fields + field) * 2 + int64_t(plane), values);
          });
        });
      };
      PackedProduct(b, unit, element, rows, 2 * inputs)
          .multiply(getMatrix(weights, entry), readRows, {vectors * (fields * 2), mostVectors},
                    {[&](Index vector) { return sums.base + vector * lanes; }, sums.rowStride, 0});
      b.outline("spectra", [&] { storeSpectra(entry, sums, vectors); });
    });
  }

  void emitSum() {
    int64_t columns = rhs.count(roles.columns);
    LabelledBlock sums = allocateMatrices(result, roles.columns, roundUp(2 * columns, lanes));
    int64_t mostTerms = 2 * roundUp(orders, lanes);
    int64_t stride = mostTerms + lanes;
    Matrix left{b.allocate(element, rows * stride), stride};
    Matrix right{b.allocate(element, 2 * columns * stride), stride};
    ArrayRef<int64_t> others = ArrayRef(roles.depth).drop_back();

    b.loopOver({batch, rhs.count(others)}, [&](const Indices &at) {
      Index vectors = countVectors(at[0], 0);
      auto stage = [&](const LabelledBlock &from, ArrayRef<int64_t> own, auto store) {
        Pointer start =
            from.memory.base + from.getOffset(roles.batch, at[0]) + from.getOffset(others, at[1]);
        b.loop(0, from.count(own), [&](Index row) {
          Pointer source = start + from.getOffset(own, row);
          loopOverVectors(vectors, [&](Index vector, int64_t count) {
            auto [real, imaginary] = load(from, source + vector * lanes, count, own.back());
            store(row * stride + vector * (2 * lanes), real, imaginary);
          });
        });
      };
      auto storeBoth = [&](Pointer to, Value first, Value second) {
        b.store(first, to);
        b.store(second, to + lanes);
      };
      b.outline("spectra", [&] {
        stage(lhs, roles.rows, [&](Index to, Value real, Value imaginary) {
          storeBoth(left.base + to, real, imaginary);
        });
        stage(rhs, roles.columns, [&](Index to, Value real, Value imaginary) {
          storeBoth(right.base + to, real, b.neg(imaginary));
          storeBoth(right.base + (to + columns * stride), imaginary, real);
        });
      });
      PackedProduct(b, unit, element, rows, {vectors * (2 * lanes), mostTerms})
          .multiplyByTransposed(left, right, 2 * columns, getMatrix(sums, at[0]), at[1]);
    });
    copy(sums.permute(result.labels), result.memory, result.memory);
  }

private:
  /// Scratch for `like` as [batch][rows][parts][`inner`], where a row holds at least `length`.
  LabelledBlock allocateMatrices(const LabelledBlock &like, ArrayRef<int64_t> inner,
                                 int64_t length) {
    Shape order = llvm::to_vector(llvm::concat<int64_t>(roles.batch, roles.rows));
    size_t outer = order.size();
    order.push_back(parts);
    llvm::append_range(order, inner);
    Memory memory = Memory::dense({}, like.getExtents(order));
    // The extra vectors keep the rows, and the matrices, out of each other's cache sets.
    int64_t stride = roundUp(length, lanes) + lanes;
    for (size_t axis = outer; axis-- > 0;) {
      memory.strides[axis] = stride;
      stride = stride * memory.extents[axis] + (axis == roles.batch.size() ? lanes : 0);
    }
    memory.base = b.allocate(element, stride);
    return {memory, order};
  }

  Matrix getMatrix(const LabelledBlock &matrices, Index entry) {
    return {matrices.memory.base + matrices.getOffset(roles.batch, entry),
            matrices.getStride(roles.rows.back())};
  }

  void copy(const Memory &source, const Memory &destination, const Memory &far) {
    if (!copyTransposed(b, source, destination, &far))
      copyRows(b, readRows(b, source), destination);
  }

  /// The vectors of the block's orders that an entry of the batch needs. It is at least one.
  Index countVectors(Index entry, Index firstColumn) {
    std::optional<ArrayRef<int64_t>> triangle = op.getTriangle();
    if (!triangle)
      return divideUp(orders, lanes);
    int64_t label = triangle->front();
    Index degree =
        origin[label] +
        Builder::split(
            entry,
            lhs.getExtents(roles.batch))[llvm::find(roles.batch, label) - roles.batch.begin()];
    Index last = b.minimum(degree - firstColumn - triangle->back(), orders - 1);
    return (last - b.minimum(last, 0)) / lanes + 1;
  }

  void loopOverVectors(Index vectors, function_ref<void(Index vector, int64_t count)> body) {
    int64_t whole = orders / lanes;
    b.loop(0, b.minimum(vectors, whole), [&](Index vector) { body(vector, lanes); });
    if (orders % lanes != 0)
      b.when(b.compare(arith::CmpIPredicate::sgt, vectors, whole),
             [&] { body(whole, orders % lanes); });
  }

  /// Returns both parts, and asks for those of a later entry of `label`.
  std::pair<Value, Value> load(const LabelledBlock &from, Pointer at, int64_t count,
                               int64_t label) {
    Pointer imaginary = at + from.getStride(parts);
    for (Pointer part : {at, imaginary})
      b.prefetch(part + kSpectraAhead * from.getStride(label), 1);
    return {b.load(at, count), b.load(imaginary, count)};
  }

  void storeSpectra(Index entry, const Matrix &sums, Index vectors) {
    ArrayRef<int64_t> others = ArrayRef(roles.columns).drop_back();
    int64_t fields = rhs.count(others);
    Value zeros = b.splat(element, 0);
    b.loopOver({rows, fields, 2}, [&](const Indices &at) {
      Pointer to = result.memory.base +
                   (result.getOffset(roles.batch, entry) + result.getOffset(roles.rows, at[0]) +
                    result.getOffset(others, at[1]) + at[2] * result.getStride(parts));
      Pointer from = sums.base + (at[0] * sums.rowStride + (at[1] * 2 + at[2]) * lanes);
      loopOverVectors(divideUp(orders, lanes), [&](Index vector, int64_t count) {
        Value isComputed = b.compare(arith::CmpIPredicate::slt, vector, vectors);
        Value sum = b.load(from + b.minimum(vector, vectors - 1) * (fields * 2 * lanes));
        b.prefetch(to + (vector * lanes + kSpectraAhead * result.getStride(roles.rows.back())), 1);
        b.store(arith::SelectOp::create(b, isComputed, sum, zeros), to + vector * lanes, count);
      });
    });
  }

  Builder &b;
  ComplexContractOp op;
  ProductLabels roles;
  Type element;
  int64_t lanes;
  ProductUnit unit;
  int64_t parts;
  LabelledBlock lhs, rhs, result;
  Indices origin;
  int64_t orders, rows, batch;
};

} // namespace

void emitComplexContraction(Builder &b, ComplexContractOp op, const Memory &lhs, const Memory &rhs,
                            const Memory &result, const Indices &origin) {
  ComplexContraction contraction(b, op, lhs, rhs, result, origin);
  op.mixesColumns() ? contraction.emitMix() : contraction.emitSum();
}

} // namespace sphere::cpu
