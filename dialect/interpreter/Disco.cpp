#include "dialect/interpreter/Evaluate.h"

#include <numbers>

namespace sphere::interpreter {
namespace {

constexpr double kEpsilon = 1e-9;

std::vector<Entry> listEntries(const tables::DiscoFilter &filter) {
  auto centres = tables::getRings(filter.centres);
  auto samples = tables::getRings(filter.samples);
  std::vector<double> longitudes = tables::getLongitudes(filter.samples.nlon);
  double radius = 1.001 * filter.cutoff;
  tables::FilterBasis basis(filter.basis, radius, !filter.legacy);
  std::vector<tables::BasisValue> values(basis.size());
  std::vector<Entry> entries;
  for (auto [t, centre] : llvm::enumerate(centres->colatitudes)) {
    for (auto [j, sample] : llvm::enumerate(samples->colatitudes)) {
      if (std::abs(centre - sample) > radius + 1e-6)
        continue;
      for (auto [p, longitude] : llvm::enumerate(longitudes)) {
        double x = cos(centre) * cos(longitude) * sin(sample) - cos(sample) * sin(centre);
        double y = sin(longitude) * sin(sample);
        double z = cos(longitude) * sin(centre) * sin(sample) + cos(centre) * cos(sample);
        double length = sqrt(x * x + y * y + z * z);
        double distance = acos(z / length);
        if (distance > radius)
          continue;
        double bearing = atan2(y / length, x / length);
        basis.evaluate(distance, bearing < 0 ? bearing + 2 * std::numbers::pi : bearing, values);
        for (auto [k, value] : llvm::enumerate(values))
          if (value.inSupport)
            entries.push_back({int64_t(k), int64_t(t), int64_t(j), int64_t(p), value.value});
      }
    }
  }
  return entries;
}

void normalise(const tables::DiscoFilter &filter, std::vector<Entry> &entries) {
  using tables::DiscoNorm;
  if (filter.legacy && filter.norm == DiscoNorm::None)
    return;
  std::vector<tables::BasisFunction> functions = tables::listFunctions(filter.basis);
  auto inputRings = tables::getRings(filter.transposed ? filter.centres : filter.samples);
  int64_t outputRings = (filter.transposed ? filter.samples : filter.centres).nlat;
  auto weightOf = [&](const Entry &e) {
    return inputRings->weights[filter.transposed ? e.t : e.j] / double(2 * filter.samples.nlon);
  };
  auto groupOf = [&](const Entry &e) {
    return e.k * outputRings + (filter.transposed ? e.j : e.t);
  };
  auto integrate = [&](auto integrand) {
    std::vector<double> sums(functions.size() * outputRings);
    for (const Entry &e : entries)
      sums[groupOf(e)] += weightOf(e) * integrand(e.value);
    return sums;
  };

  std::vector<double> area = integrate([](double) { return 1.0; });
  std::vector<double> integral = integrate([](double value) { return value; });
  for (Entry &e : entries)
    if (filter.norm == DiscoNorm::Modal && !functions[e.k].isotropic && area[groupOf(e)] > kEpsilon)
      e.value -= integral[groupOf(e)] / area[groupOf(e)];
  std::vector<double> magnitude = integrate([](double value) { return std::abs(value); });
  std::vector<double> meanMagnitude(functions.size());
  for (auto [group, sum] : llvm::enumerate(magnitude))
    meanMagnitude[group / outputRings] += sum / double(outputRings);

  for (Entry &e : entries) {
    double divisor = 1;
    if (filter.norm == DiscoNorm::Nodal || filter.norm == DiscoNorm::Modal)
      divisor = magnitude[groupOf(e)];
    if (filter.norm == DiscoNorm::Mean)
      divisor = meanMagnitude[e.k];
    if (filter.norm == DiscoNorm::Support)
      divisor = area[groupOf(e)];
    if (filter.norm == DiscoNorm::Geometric)
      divisor = (1 - cos(filter.cutoff)) / 4;
    e.value *= double(filter.transposed ? filter.getStride() : 1) * weightOf(e) /
               (filter.legacy ? divisor + kEpsilon : std::max(divisor, kEpsilon));
  }
}

/// Applies each function to one field: [K][output points].
std::vector<double> applyTable(const tables::DiscoFilter &filter, const std::vector<Entry> &entries,
                               const double *field, int64_t functions, int64_t outputPoints) {
  std::vector<double> features(functions * outputPoints);
  int64_t stride = filter.getStride();
  for (const Entry &e : entries) {
    double *feature = &features[e.k * outputPoints];
    for (int64_t u = 0; u < filter.centres.nlon; ++u) {
      int64_t column = e.p + stride * u;
      column -= column < filter.samples.nlon ? 0 : filter.samples.nlon;
      int64_t sample = e.j * filter.samples.nlon + column;
      int64_t centre = e.t * filter.centres.nlon + u;
      if (filter.transposed)
        feature[sample] += e.value * field[centre];
      else
        feature[centre] += e.value * field[sample];
    }
  }
  return features;
}

} // namespace

std::vector<Entry> computeDiscoTable(const tables::DiscoFilter &filter) {
  std::vector<Entry> entries;
  if (!filter.isComposed()) {
    entries = listEntries(filter);
    normalise(filter, entries);
    return entries;
  }
  // The table is the response to a 1 at longitude 0 of each centre ring.
  for (int64_t t = 0; t < filter.centres.nlat; ++t) {
    Tensor impulse({filter.centres.nlat, filter.centres.nlon});
    Tensor fine({1, filter.through.nlat, filter.through.nlon});
    at(impulse, {t, 0}) = 1;
    resample(filter.centres, filter.through, ResampleMode::Bilinear, impulse, fine);
    Tensor response = computeDiscoFeatures(filter.getConvolution(), fine);
    forEachIndex(response.shape, [&](const Shape &i) {
      if (at(response, i) != 0)
        entries.push_back({i[0], t, i[1], i[2], at(response, i)});
    });
  }
  return entries;
}

Tensor computeDiscoFeatures(const tables::DiscoFilter &filter, const Tensor &input) {
  std::vector<Entry> entries = computeDiscoTable(filter);
  tables::Grid target = filter.transposed ? filter.samples : filter.centres;
  int64_t functions = std::ssize(tables::listFunctions(filter.basis));
  Shape shape = input.shape;
  shape.pop_back_n(2);
  shape.back() *= functions;
  shape.append({target.nlat, target.nlon});
  Tensor features(shape);
  auto next = features.values.begin();
  for (size_t i = 0; i < input.values.size(); i += input.shape.end()[-2] * input.shape.back())
    next = llvm::copy(
        applyTable(filter, entries, &input.values[i], functions, target.nlat * target.nlon), next);
  return features;
}

void evaluate(DiscoOp op, Operands operands, Tensor &result) {
  tables::DiscoFilter filter = op.getFilter().getValue();
  std::vector<Entry> entries = computeDiscoTable(filter);

  const Tensor &input = *operands[0];
  const Tensor &weight = *operands[1];
  int64_t inputs = input.shape.end()[-3];
  int64_t outputs = weight.shape[0];
  int64_t groupInputs = weight.shape[1];
  int64_t groupOutputs = outputs / op.getGroupCount();
  int64_t functions = weight.shape[2];
  int64_t inputPoints = input.shape.end()[-2] * input.shape.back();
  int64_t outputPoints = result.shape.end()[-2] * result.shape.back();

  if (op.getBias())
    for (auto [i, value] : llvm::enumerate(result.values))
      value = operands[2]->values[int64_t(i) / outputPoints % outputs];
  for (int64_t field = 0; field < std::ssize(input.values) / inputPoints; ++field) {
    std::vector<double> features =
        applyTable(filter, entries, &input.values[field * inputPoints], functions, outputPoints);
    int64_t group = field % inputs / groupInputs;
    for (int64_t o = group * groupOutputs; o < (group + 1) * groupOutputs; ++o) {
      double *output = &result.values[(field / inputs * outputs + o) * outputPoints];
      for (int64_t k = 0; k < functions; ++k) {
        double w = weight.values[(o * groupInputs + field % groupInputs) * functions + k];
        for (int64_t point = 0; point < outputPoints; ++point)
          output[point] += w * features[k * outputPoints + point];
      }
    }
  }
}

} // namespace sphere::interpreter
