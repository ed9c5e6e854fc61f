#include "runtime/tables/FilterBasis.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <stdexcept>

namespace sphere::tables {
namespace {

using std::numbers::pi;

/// The positive zeros of J_order up to `limit`, and at most `count` of them.
std::vector<double> findBesselZeros(int order, double limit, int64_t count) {
  std::vector<double> zeros;
  // Zeros lie above the order and more than 3 apart, so unit steps bracket each one.
  for (int start = order + 1; start <= limit && std::ssize(zeros) < count; ++start) {
    double low = start;
    double high = start + 1;
    bool lowIsPositive = jn(order, low) > 0;
    if (lowIsPositive == (jn(order, high) > 0))
      continue;
    for (int bit = 0; bit < 54; ++bit) {
      double middle = (low + high) / 2;
      ((jn(order, middle) > 0) == lowIsPositive ? low : high) = middle;
    }
    if (low <= limit)
      zeros.push_back(low);
  }
  return zeros;
}

std::vector<FilterBasis::BesselMode> listBesselModes(const Basis &basis) {
  double limit = findBesselZeros(0, HUGE_VAL, basis.first).back();
  std::vector<FilterBasis::BesselMode> modes;
  for (int order = 0; order <= basis.second; ++order) {
    for (double zero : findBesselZeros(order, limit, basis.first)) {
      modes.push_back({order, zero, false});
      if (order > 0)
        modes.push_back({order, zero, true});
    }
  }
  std::ranges::sort(modes, {}, [](const auto &mode) { return std::pair(mode.zero, mode.isSine); });
  return modes;
}

template <typename T> struct Hat {
  Hat(T distance, double width)
      : inSupport(distance <= T(width)), value(inSupport ? 1 - distance / T(width) : 0) {}

  bool inSupport;
  T value;
};

template <typename T> T getArc(T from, T to) {
  T gap = std::abs(from - to);
  return std::min(gap, std::abs(T(2 * pi) - gap));
}

/// The piecewise linear functions. Their nodes are rounded to Node, and all else to T.
template <typename Node, typename T>
void evaluateLobes(const Basis &basis, double radius, T distance, T bearing,
                   std::span<BasisValue> values) {
  bool hasCone = basis.first % 2 != 0;
  double radialStep = 2 * radius / double(basis.first + 1);
  double angularStep = 2 * pi / double(basis.second);
  auto next = values.begin();
  auto append = [&](Hat<T> hat) { *next++ = {hat.value, hat.inSupport}; };
  if (hasCone)
    append({distance, radialStep});
  for (int64_t i = 0; i < basis.first / 2; ++i) {
    T node = (Node(i) + Node(hasCone ? 1 : 0.5)) * Node(radialStep);
    Hat<T> radial(std::abs(distance - node), radialStep);
    if (basis.second == 1) {
      append(radial);
      continue;
    }
    Hat<T> throughCentre(hasCone ? T(INFINITY) : distance + node, radialStep);
    for (int64_t a = 0; a < basis.second; ++a) {
      // Each product is a statement of its own, so that no compiler fuses it with a sum.
      Node turn = Node(a) * Node(angularStep);
      T direction = turn - Node(pi);
      Hat<T> ahead(getArc(bearing, direction), angularStep);
      Hat<T> behind(getArc(bearing + T(bearing < 0 ? pi : -pi), direction), angularStep);
      T near = radial.value * ahead.value;
      T far = throughCentre.value * behind.value;
      *next++ = {near + far, (radial.inSupport && ahead.inSupport) ||
                                 (throughCentre.inSupport && behind.inSupport)};
    }
  }
}

/// 1, sin(pi v), cos(pi v), sin(2 pi v), ...
double evaluateWave(int64_t index, double v) {
  int64_t frequency = (index + 1) / 2;
  double angle = double(frequency) * pi * v;
  return index % 2 ? std::sin(angle) : std::cos(angle);
}

} // namespace

std::strong_ordering BasisSamples::operator<=>(const BasisSamples &other) const {
  if (values == other.values || get().size() != other.get().size() || get().empty())
    return get().size() <=> other.get().size();
  return std::memcmp(std::as_bytes(get()).data(), std::as_bytes(other.get()).data(),
                     get().size_bytes()) <=> 0;
}

std::vector<BasisFunction> listFunctions(const Basis &basis) {
  std::vector<BasisFunction> functions;
  switch (basis.kind) {
  case BasisKind::PiecewiseLinear:
    functions.assign(basis.first % 2, {true, Parity::Even});
    functions.insert(functions.end(), basis.first / 2 * basis.second,
                     {basis.second == 1, basis.second == 1 ? Parity::Even : Parity::Mixed});
    break;
  case BasisKind::Harmonic:
  case BasisKind::Morlet:
    for (int64_t k = 0; k < basis.first * basis.second; ++k)
      functions.push_back({k == 0, k % basis.second % 2 ? Parity::Odd : Parity::Even});
    break;
  case BasisKind::Zernike:
    for (int64_t degree = 0; degree < basis.first; ++degree)
      for (int64_t order = -degree; order <= degree; order += 2)
        functions.push_back({order == 0, order < 0 ? Parity::Odd : Parity::Even});
    break;
  case BasisKind::FourierBessel:
    for (const FilterBasis::BesselMode &mode : listBesselModes(basis))
      functions.push_back({mode.order == 0, mode.isSine ? Parity::Odd : Parity::Even});
    break;
  case BasisKind::Sampled:
    for (double isIsotropic : basis.samples.get().first(basis.first))
      functions.push_back({isIsotropic != 0, Parity::Mixed});
    break;
  }
  return functions;
}

FilterBasis::FilterBasis(const Basis &basis, double radius, bool normaliseZernike)
    : basis(basis), radius(radius), scales(listFunctions(basis).size(), 1.0) {
  if (basis.kind == BasisKind::Harmonic)
    normaliseOnDisc();
  if (basis.kind == BasisKind::Zernike && normaliseZernike) {
    auto scale = scales.begin();
    for (int64_t degree = 0; degree < basis.first; ++degree)
      for (int64_t order = -degree; order <= degree; order += 2)
        *scale++ = std::sqrt(double(2 * degree + 2) / (order == 0 ? 2 * pi : pi));
  }
  if (basis.kind == BasisKind::FourierBessel) {
    besselModes = listBesselModes(basis);
    std::ranges::transform(besselModes, scales.begin(), [](const BesselMode &mode) {
      double area = mode.order == 0 ? pi : pi / 2;
      return 1 / (std::abs(jn(mode.order + 1, mode.zero)) * std::sqrt(area));
    });
  }
}

/// The norm is this finite sum by definition; the integral would give other numbers.
void FilterBasis::normaliseOnDisc() {
  constexpr int kRadii = 50;
  constexpr int kBearings = 200;
  std::vector<BasisValue> values(size());
  std::vector<double> squares(size());
  for (int i = 0; i < kRadii; ++i) {
    double rho = (i + 0.5) / kRadii;
    for (int l = 0; l < kBearings; ++l) {
      evaluateWindowed(rho, 2 * pi * l / kBearings, values);
      for (int64_t k = 0; k < size(); ++k)
        squares[k] += rho * values[k].value * values[k].value;
    }
  }
  for (int64_t k = 0; k < size(); ++k)
    scales[k] = 1 / std::sqrt(squares[k] * 2 * pi / (kRadii * kBearings));
}

void FilterBasis::evaluate(int64_t number, double distance, double bearing,
                           std::span<BasisValue> values) const {
  if (basis.kind != BasisKind::Sampled) {
    evaluate(distance, bearing, values);
    return;
  }
  std::ranges::transform(basis.samples.get().subspan((1 + number) * size(), size()), values.begin(),
                         [](double sample) {
                           return std::isnan(sample) ? BasisValue{0, false}
                                                     : BasisValue{sample, true};
                         });
}

void FilterBasis::evaluate(double distance, double bearing, std::span<BasisValue> values,
                           Rounding rounding) const {
  switch (basis.kind) {
  case BasisKind::PiecewiseLinear:
    if (rounding == Rounding::None)
      evaluateLobes<double, double>(basis, radius, distance, bearing, values);
    else if (rounding == Rounding::Nodes)
      evaluateLobes<float, double>(basis, radius, distance, bearing, values);
    else
      evaluateLobes<float, float>(basis, radius, float(distance), float(bearing), values);
    break;
  case BasisKind::Harmonic:
  case BasisKind::Morlet:
    evaluateWindowed(distance / radius, bearing, values);
    break;
  case BasisKind::Zernike:
    evaluateZernike(distance / radius, bearing, values);
    break;
  case BasisKind::FourierBessel:
    evaluateBessel(distance / radius, bearing, values);
    break;
  case BasisKind::Sampled:
    throw std::logic_error("a sampled basis has values only at its filter's points");
  }
  for (int64_t k = 0; k < size(); ++k)
    values[k].value *= scales[k];
}

void FilterBasis::evaluateWindowed(double rho, double bearing, std::span<BasisValue> values) const {
  double window = std::cos(pi * rho / 2);
  double south = rho * std::cos(bearing);
  double east = rho * std::sin(bearing);
  std::array<double, kMaxBasisExtent> eastWaves{};
  for (int64_t b = 0; b < basis.second; ++b)
    eastWaves[b] = evaluateWave(b, east);
  for (int64_t a = 0; a < basis.first; ++a) {
    double windowedWave = window * window * evaluateWave(a, south);
    for (int64_t b = 0; b < basis.second; ++b)
      values[a * basis.second + b] = {windowedWave * eastWaves[b], true};
  }
}

void FilterBasis::evaluateZernike(double rho, double bearing, std::span<BasisValue> values) const {
  // R(d, m) = rho (R(d-1, |m-1|) + R(d-1, m+1)) - R(d-2, m) avoids the cancellation of the
  // explicit sum. Successive degrees use orders of opposite parity, so one array holds both.
  std::array<double, kMaxBasisExtent + 1> radial{1};
  auto next = values.begin();
  for (int64_t degree = 0; degree < basis.first; ++degree) {
    for (int64_t order = degree; degree > 0 && order >= 0; order -= 2)
      radial[order] = rho * (radial[std::abs(order - 1)] + radial[order + 1]) - radial[order];
    for (int64_t order = -degree; order <= degree; order += 2) {
      double angle = double(order) * bearing;
      *next++ = {radial[std::abs(order)] * (order < 0 ? std::sin(angle) : std::cos(angle)), true};
    }
  }
}

void FilterBasis::evaluateBessel(double rho, double bearing, std::span<BasisValue> values) const {
  std::ranges::transform(besselModes, values.begin(), [&](const BesselMode &mode) {
    double angle = mode.order * bearing;
    double angular = mode.isSine ? std::sin(angle) : std::cos(angle);
    return BasisValue{jn(mode.order, mode.zero * rho) * angular, true};
  });
}

} // namespace sphere::tables
