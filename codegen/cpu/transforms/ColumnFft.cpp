// The lanes are columns, each a transform of its own, so nothing is transposed. The points are
// transformed where they were gathered, and the consumer reads them from there in its own order.

#include "codegen/cpu/transforms/ColumnFft.h"

#include "codegen/cpu/transforms/ComplexFft.h"

using namespace mlir;

namespace sphere::cpu {

RingReader splitIntoRings(const Rows &rows) {
  return [rows](const Indices &ring) -> Rows {
    return [=](const Indices &at) {
      return rows(llvm::to_vector_of<Index>(llvm::concat<const Index>(ring, at)));
    };
  };
}

Rows emitColumnFft(Builder &b, ColumnFftOp op, ArrayRef<int64_t> extents,
                   const RingReader &source) {
  ComplexBuilder c(b, getElementType(op));
  int64_t lanes = b.getLanes();
  int64_t length = op.getPointCount();
  int64_t highest = op.getOrderCount() / 2;
  bool adjoint = op.getAdjoint();
  Shape batch(extents.drop_back(3));
  // One more point, so that transforms of a power of two do not share their cache sets.
  int64_t vectorStride = (length + 1) * c.getPointStride();
  int64_t vectors = divideUp(extents.back(), lanes);
  Pointer all = c.allocatePoints(product(batch) * vectors * (length + 1));
  auto findField = [=](ArrayRef<Index> indices) {
    Index field;
    for (auto [index, extent] : llvm::zip(indices, batch))
      field = field * extent + index;
    return all + field * (vectors * vectorStride);
  };

  std::vector<int64_t> positions;
  b.loopOver(batch, [&](const Indices &field) {
    Pointer points = findField(field);
    Rows rows = source(field);
    b.outline("gather_points", [&] {
      b.loopOver({adjoint ? op.getOrderCount() : length, 2}, [&](const Indices &at) {
        Row row = rows(at);
        // The inverse is the forward transform of the orders in reverse.
        Index point = adjoint ? (Index(length + highest) - at[0]) % length : at[0];
        Pointer to = points + (point * c.getPointStride() + at[1] * lanes);
        b.loopInBlocks(extents.back(), lanes, [&](Index column, int64_t count) {
          b.store(row({column, count}), to + column * (vectorStride / lanes));
        });
      });
      b.loopOver({vectors, adjoint ? length - op.getOrderCount() : 0}, [&](const Indices &at) {
        c.store(c.getZero(),
                points + (at[0] * vectorStride + (at[1] + highest + 1) * c.getPointStride()));
      });
    });
    b.loop(0, vectors, [&](Index vector) {
      positions = emitComplexFft(c, points + vector * vectorStride, length);
    });
  });

  Shape places;
  for (int64_t i = 0; i < extents.end()[-3]; ++i)
    places.push_back(positions[adjoint ? i : (i - highest + length) % length] * c.getPointStride());
  return [=, &b](const Indices &indices) -> Row {
    Pointer from =
        findField(indices) + (b.lookUp(places, indices.end()[-2]) + indices.back() * lanes);
    return [=, &b](Lanes at) { return b.load(from + at.column * (vectorStride / lanes)); };
  };
}

} // namespace sphere::cpu
