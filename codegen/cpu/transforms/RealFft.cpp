// Takes as many rows as there are lanes, transposes them into the lanes, transforms, and transposes
// back. A signal of even length is transformed as half as many complex points. Tables of positions
// do the digit reversal and the arrangement into aliases on the way in and out, at no extra pass.

#include "codegen/cpu/transforms/RealFft.h"

#include "codegen/cpu/transforms/ComplexFft.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

class RealFft {
public:
  RealFft(Builder &b, const Memory &signal, const Memory &spectrum)
      : b(b), c(b, signal.base.element), signal(signal), spectrum(spectrum), lanes(b.getLanes()),
        length(signal.getColumns()), isPacked(length % 2 == 0),
        pointCount(isPacked ? length / 2 : length), aliases(spectrum.extents.end()[-2] / 2),
        planeStride(spectrum.strides.end()[-2]) {}

  void emit(bool adjoint) {
    // Room for the highest mode, for modes that appear twice, and for the padding of a last vector.
    points = c.allocatePoints(pointCount + 2 * aliases + lanes + 2);
    int64_t rows = product(signal.getRowExtents());
    b.loop(0, divideUp(rows, lanes), [&](Index block) {
      firstRow = block * lanes;
      // What is read is that of the next block, and what is written that of this one.
      SmallVector<Lookahead> ahead;
      addLookahead(ahead, signal, adjoint ? 0 : lanes);
      addLookahead(ahead, spectrum, adjoint ? lanes : 0);
      if (adjoint) {
        b.outline("read_spectrum", [&] { readSpectrum(); });
        std::vector<int64_t> positions = emitComplexFft(c, points, pointCount, ahead);
        b.outline("write_signal", [&] { writeSignal(positions); });
      } else {
        b.outline("read_signal", [&] { readSignal(); });
        std::vector<int64_t> positions = emitComplexFft(c, points, pointCount, ahead);
        b.outline("write_spectrum", [&] { writeSpectrum(positions); });
      }
    });
  }

private:
  /// The row of each lane. Lanes past the last row repeat it.
  SmallVector<Pointer> getRows(const Memory &memory, int64_t later = 0) {
    int64_t last = product(signal.getRowExtents()) - 1;
    return llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      return memory.getRow(
          Builder::split(b.minimum(firstRow + (later + lane), last), signal.getRowExtents()));
    });
  }

  /// The transposes take a little of many rows at once, which the processor does not follow. The
  /// rings of a caller's tensor follow each other in memory, also into the next tile.
  void addLookahead(SmallVector<Lookahead> &ahead, const Memory &memory, int64_t later) {
    ArrayRef<int64_t> extents = signal.getRowExtents();
    if (memory.isScratch || memory.base.isStreamed || !takesRingsInOrder())
      return;
    int64_t stride = memory.strides[extents.size() - 1];
    Pointer first = memory.getRow(Builder::split(firstRow, extents)) + later * stride;
    if (memory.stripWidth != 0)
      ahead.push_back({first, memory.paddedColumns * stride, lanes * stride, memory.stripStride});
    else if (stride == product(ArrayRef(memory.extents).drop_front(extents.size())))
      ahead.push_back({first, lanes * stride});
  }

  [[nodiscard]] bool takesRingsInOrder() const {
    return signal.extents.size() > 1 && signal.extents.end()[-2] >= lanes;
  }

  /// Otherwise the rows of a block lie anywhere in each strip, and are asked for one by one.
  SmallVector<Pointer> getRowsToPrefetch() {
    if (spectrum.stripWidth == 0 || spectrum.isScratch || spectrum.base.isStreamed ||
        takesRingsInOrder())
      return {};
    return getRows(spectrum, lanes);
  }

  void prefetch(ArrayRef<Pointer> rows, Index column) {
    Index offset = spectrum.getColumnOffset(column);
    for (Pointer row : rows)
      b.prefetch(row + offset, 2 * aliases * planeStride);
  }

  Values loadColumns(ArrayRef<Pointer> rows, Index offset, int64_t count) {
    return b.transpose(
        llvm::map_to_vector(rows, [&](Pointer row) { return b.load(row + offset, count); }));
  }

  void storeColumns(const Values &columns, ArrayRef<Pointer> rows, Index offset, int64_t count) {
    for (auto [value, row] : llvm::zip(b.transpose(columns), rows))
      b.store(value, row + offset, count);
  }

  [[nodiscard]] int64_t getMode(int64_t alias, int64_t order) const {
    return order + alias * (length / aliases);
  }

  /// With Z the transform of the packed signal and Y = conj(Z[-q]), mode q is Y + this (Z[q] - Y).
  [[nodiscard]] tables::Complex getUnpackingFactor(int64_t mode) const {
    return 0.5 - tables::Complex(0, 0.5) * tables::getRootOfUnity(mode, length);
  }

  void readSignal() {
    SmallVector<Pointer> rows = getRows(signal);
    int64_t step = isPacked ? lanes : 2 * lanes;
    b.loopInBlocks(length, lanes, [&](Index column, int64_t count) {
      Values columns =
          loadColumns(rows, signal.getColumnOffset(column), signal.widen(b, {column, count}));
      Pointer to = points + column * step;
      for (int64_t i = 0; i < count; ++i) {
        b.store(columns[i], to + i * step);
        if (!isPacked)
          b.store(b.splat(c.element, 0), to + (i * step + lanes));
      }
    });
  }

  void writeSpectrum(ArrayRef<int64_t> positions) {
    Shape sources;
    Shape mirrors;
    std::vector<tables::Complex> factors;
    for (int64_t alias = 0; alias < aliases; ++alias) {
      for (int64_t column = 0; column < spectrum.paddedColumns; ++column) {
        bool isInLastStrip = column >= spectrum.paddedColumns - lanes;
        int64_t mode = getMode(alias, column - (isInLastStrip ? spectrum.overlap : 0));
        sources.push_back(positions[mode % pointCount] * c.getPointStride());
        mirrors.push_back(positions[(pointCount - mode % pointCount) % pointCount] *
                          c.getPointStride());
        factors.push_back(getUnpackingFactor(mode));
      }
    }
    SmallVector<Pointer> rows = getRows(spectrum);
    SmallVector<Pointer> later = getRowsToPrefetch();
    Pointer staged = c.allocatePoints(lanes);
    b.loopOver({aliases, spectrum.paddedColumns / lanes}, [&](const Indices &at) {
      Index column = at[1] * lanes;
      Index first = at[0] * spectrum.paddedColumns + column;
      prefetch(later, column);
      for (int64_t i = 0; i < lanes; ++i) {
        ComplexVector mode = c.load(points + b.lookUp(sources, first + i));
        if (isPacked) {
          ComplexVector mirror = c.conjugate(c.load(points + b.lookUp(mirrors, first + i)));
          ComplexVector factor = c.loadConstant(c.addConstants(factors), first + i);
          mode = c.fma(c.sub(mode, mirror), factor, mirror);
        }
        c.store(mode, staged + i * c.getPointStride());
      }
      auto planes = llvm::map_to_vector(llvm::seq(2), [&](int64_t plane) {
        return b.transpose(llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) {
          return b.load(staged + (i * c.getPointStride() + plane * lanes));
        }));
      });
      Index offset = spectrum.getColumnOffset(column) + at[0] * (2 * planeStride);
      for (auto [row, real, imaginary] : llvm::zip(rows, planes[0], planes[1])) {
        b.store(real, row + offset);
        b.store(imaginary, row + (offset + planeStride));
      }
    });
  }

  /// Where each entry of a spectrum goes in the lower half of the modes.
  struct Placement {
    Shape targets;
    std::vector<double> imaginarySigns;
    /// Modes with a second entry, which waits in the same position of `spares`.
    Shape repeated, spares;
    Shape absent;
  };

  [[nodiscard]] Placement placeModes(int64_t paddedOrders) const {
    Placement placement;
    std::vector<bool> isFilled(pointCount + (isPacked ? 1 : 0));
    int64_t discard = pointCount + 1;
    for (int64_t entry = 0; entry < aliases * paddedOrders; ++entry) {
      int64_t order = entry % paddedOrders;
      int64_t mode = getMode(entry / paddedOrders, order);
      int64_t target = std::min(mode, length - mode);
      if (order >= spectrum.getColumns()) {
        target = discard;
      } else if (isFilled[target]) {
        placement.repeated.push_back(target);
        target = placement.spares.emplace_back(discard + std::ssize(placement.repeated));
      } else {
        isFilled[target] = true;
      }
      placement.targets.push_back(target * c.getPointStride());
      placement.imaginarySigns.push_back(2 * mode > length ? -1 : 1);
    }
    for (int64_t mode = 0; mode < std::ssize(isFilled); ++mode)
      if (!isFilled[mode])
        placement.absent.push_back(mode);
    return placement;
  }

  void readSpectrum() {
    int64_t paddedOrders = roundUp(spectrum.getColumns(), lanes);
    Placement placement = placeModes(paddedOrders);
    SmallVector<Pointer> rows = getRows(spectrum);
    SmallVector<Pointer> later = getRowsToPrefetch();
    b.loop(0, aliases, [&](Index alias) {
      b.loopInBlocks(spectrum.getColumns(), lanes, [&](Index column, int64_t count) {
        Index first = alias * paddedOrders + column;
        prefetch(later, column);
        for (int64_t plane = 0; plane < 2; ++plane) {
          Index offset = spectrum.getColumnOffset(column);
          Values columns = loadColumns(rows, offset + (alias * 2 + plane) * planeStride,
                                       spectrum.widen(b, {column, count}));
          if (count < lanes)
            columns.erase(columns.begin(), columns.begin() + spectrum.overlap);
          for (int64_t i = 0; i < count; ++i) {
            if (plane == 1 && aliases > 1)
              columns[i] = b.mul(
                  columns[i],
                  b.loadSplat(b.addConstants(placement.imaginarySigns, c.element) + (first + i)));
            Index target = aliases > 1 ? b.lookUp(placement.targets, first + i)
                                       : (column + i) * c.getPointStride();
            b.store(columns[i], points + (target + plane * lanes));
          }
        }
      });
    });
    auto getPoint = [&](const Shape &list, Index i) {
      return points + b.lookUp(list, i) * c.getPointStride();
    };
    b.loop(0, std::ssize(placement.absent),
           [&](Index i) { c.store(c.getZero(), getPoint(placement.absent, i)); });
    b.loop(0, std::ssize(placement.repeated), [&](Index i) {
      Pointer target = getPoint(placement.repeated, i);
      ComplexVector spare = c.load(getPoint(placement.spares, i));
      c.store(c.add(c.load(target), spare), target);
    });
    if (isPacked)
      packModes();
  }

  /// The adjoint of the unpacking, in place on the pairs of modes q and N / 2 - q.
  void packModes() {
    Value lowest = b.load(points);
    Value highest = b.load(points + pointCount * c.getPointStride());
    c.store({b.add(lowest, highest), b.sub(lowest, highest)}, points);
    std::vector<tables::Complex> factors;
    for (int64_t mode = 0; 2 * mode <= pointCount; ++mode)
      factors.push_back(std::conj(getUnpackingFactor(mode)));
    b.loop(1, std::ssize(factors), [&](Index mode) {
      Pointer low = points + mode * c.getPointStride();
      Pointer high = points + (pointCount - mode) * c.getPointStride();
      ComplexVector x = c.load(low);
      ComplexVector y = c.load(high);
      ComplexVector factor = c.loadConstant(c.addConstants(factors), mode);
      ComplexVector step = c.mul({b.sub(x.re, y.re), b.add(x.im, y.im)}, factor);
      c.store({b.add(step.re, y.re), b.sub(step.im, y.im)}, low);
      c.store({b.sub(x.re, step.re), b.sub(step.im, x.im)}, high);
    });
  }

  /// The inverse transform is the forward one, read backwards.
  void writeSignal(ArrayRef<int64_t> positions) {
    int64_t perPoint = isPacked ? 2 : 1;
    Shape sources;
    for (int64_t point = 0; point < signal.paddedColumns + lanes; ++point)
      sources.push_back(positions[(pointCount - point % pointCount) % pointCount] *
                        c.getPointStride());
    SmallVector<Pointer> rows = getRows(signal);
    int64_t columnCount = signal.isScratch ? signal.paddedColumns : length;
    b.loopInBlocks(columnCount, lanes, [&](Index column, int64_t count) {
      Index first = column / perPoint;
      Values columns;
      for (int64_t point = 0; point < lanes / perPoint; ++point) {
        Pointer from = points + b.lookUp(sources, first + point);
        for (int64_t part = 0; part < perPoint; ++part)
          columns.push_back(b.load(from + part * lanes));
      }
      storeColumns(columns, rows, signal.getColumnOffset(column), count);
    });
  }

  Builder &b;
  ComplexBuilder c;
  const Memory &signal;
  const Memory &spectrum;
  int64_t lanes;
  int64_t length;
  bool isPacked;
  int64_t pointCount;
  int64_t aliases;
  int64_t planeStride;
  Pointer points;
  Index firstRow;
};

} // namespace

void emitRealFft(Builder &b, const Memory &signal, const Memory &spectrum, bool adjoint) {
  RealFft(b, signal, spectrum).emit(adjoint);
}

} // namespace sphere::cpu
