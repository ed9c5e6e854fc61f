#include "passes/decompose/HalfSpectra.h"

using namespace mlir;

namespace sphere {

Value HalfSpectra::select(Value half, Interval wanted) {
  return resizeOrders(spectral.window(half, -4, wanted), wanted.end);
}

Value HalfSpectra::resizeOrders(Value half, int64_t bandwidth) {
  int64_t middle = getShape(half).end()[-3] / 2;
  int64_t reach = getHighestRow(bandwidth);
  return spectral.window(spectral.window(half, -3, {middle - reach, middle + reach + 1}), -1,
                         {0, bandwidth});
}

Value HalfSpectra::reflect(Value input, int64_t firstOrder) {
  int64_t firstRow = getShape(input).end()[-3] / 2;
  return spectral.scale(
      input, {{-3, [=](int64_t row) { return SpectralBuilder::alternate(firstRow + row); }},
              {-2, SpectralBuilder::alternate},
              {-1, [=](int64_t n) { return SpectralBuilder::alternate(firstOrder + n); }}});
}

Value HalfSpectra::expand(Value half) {
  int64_t highest = getShape(half).back() - 1;
  int64_t rows = getShape(half).end()[-3];
  if (highest == 0)
    return half;
  Value mirrored =
      spectral.reverse(spectral.reverse(half, -3, rows - 1, rows), -1, highest, highest);
  return spectral.concat({reflect(mirrored, -highest), half}, -1);
}

Value HalfSpectra::pack(const Spectrum &spectrum) {
  Value full = expand(spectrum.real);
  if (spectrum.imaginary)
    full = spectral.add(full, spectral.timesI(expand(spectrum.imaginary)));
  ArrayRef<int64_t> batch = getShape(full).drop_back(4);
  int64_t fields = ShapedType::getNumElements(batch);
  int64_t bandwidth = getShape(full).end()[-4];
  int64_t rows = getShape(full).end()[-3];
  int64_t orders = getShape(full).back();
  // The planes join the fields first, so that the transpose has rows of some length.
  full =
      spectral.permute(builder.reshape(full, {fields, bandwidth * rows, 2, orders}), {0, 2, 1, 3});
  full = spectral.swapLastAxes(builder.reshape(full, {2 * fields, bandwidth * rows * orders}));
  IndexRuns runs;
  for (int64_t l = 0; l < bandwidth; ++l)
    for (int64_t m = -getHighestRow(l + 1); m <= getHighestRow(l + 1); ++m)
      runs.append({(l * rows + rows / 2 + m) * orders + orders / 2 - l, 1, 2 * l + 1});
  Shape shape = {runs.size()};
  llvm::append_range(shape, batch);
  shape.push_back(2);
  return builder.reshape(builder.gather(full, 0, runs), shape);
}

Value HalfSpectra::readHalf(Value packed, int64_t sign) {
  int64_t bandwidth = findBandwidth(domain, getShape(packed)[0]);
  int64_t reach = getHighestRow(bandwidth);
  IndexRuns runs;
  for (int64_t l = 0; l < bandwidth; ++l) {
    for (int64_t m = -reach; m <= reach; ++m) {
      int64_t count = std::abs(m) <= l ? l + 1 : 0;
      runs.append({getSpectrumIndex(domain, l, sign * m, 0), sign, count});
      runs.append({IndexRun::kFill, 0, bandwidth - count});
    }
  }
  Shape shape(getShape(packed).drop_front().drop_back());
  int64_t fields = ShapedType::getNumElements(shape);
  Value entries =
      builder.gather(builder.reshape(packed, {getShape(packed)[0], 2 * fields}), 0, runs);
  entries = builder.reshape(spectral.swapLastAxes(entries),
                            {fields, 2, bandwidth * (2 * reach + 1), bandwidth});
  shape.append({bandwidth, 2 * reach + 1, 2, bandwidth});
  return builder.reshape(spectral.permute(entries, {0, 2, 1, 3}), shape);
}

Spectrum HalfSpectra::unpack(Value packed) {
  Value direct = readHalf(packed, 1);
  Value reflected = reflect(readHalf(packed, -1), 0);
  SpectralBuilder::Factors half{-2, [](int64_t) { return 0.5; }};
  return {spectral.scale(spectral.add(direct, reflected), half),
          spectral.timesI(spectral.scale(spectral.add(reflected, direct, -1), half))};
}

} // namespace sphere
