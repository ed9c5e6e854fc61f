// Where the rings of each kind of grid lie, and what they weigh.

#include "runtime/tables/Grid.h"

#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

namespace sphere::tables {
namespace {

using std::numbers::pi;

/// Point `i` of `steps` equal steps over [0, end]. The second half counts back from the end,
/// because the last bit decides which piecewise linear lobe a sample on an edge belongs to.
double getEvenlySpaced(int64_t i, int64_t steps, double end, int64_t firstHalf) {
  double step = end / double(steps);
  return i < firstHalf ? double(i) * step : std::fma(-step, double(steps - i), end);
}

/// cos(2 pi i / period) for one period.
std::vector<double> tabulateCosine(int64_t period) {
  std::vector<double> cosine(period);
  for (int64_t i = 0; i < period; ++i)
    cosine[i] = std::cos(2 * pi * double(i) / double(period));
  return cosine;
}

/// The sum of cos(2 k theta) / (4 k^2 - 1) over k = 1..terms, where 2 theta is `step` entries of
/// `cosine`. Small terms come first.
double sumCosineSeries(const std::vector<double> &cosine, int64_t step, int64_t terms) {
  double sum = 0;
  for (int64_t k = terms; k >= 1; --k)
    sum += cosine[k * step % std::ssize(cosine)] / double(4 * k * k - 1);
  return sum;
}

void fillClenshawCurtis(Rings &rings, int64_t count) {
  int64_t n = count - 1;
  std::vector<double> cosine = tabulateCosine(n);
  for (int64_t j = 0; j < count; ++j) {
    rings.colatitudes[j] = std::acos(std::cos(getEvenlySpaced(j, n, pi, (count + 1) / 2)));
    double series = 2 * sumCosineSeries(cosine, j, (n - 1) / 2);
    if (n % 2 == 0)
      series += (j % 2 ? -1.0 : 1.0) / double(n * n - 1);
    rings.weights[j] = (j == 0 || j == n ? 1.0 : 2.0) / double(n) * (1 - series);
  }
}

/// Fejer's first rule.
void fillCellCentred(Rings &rings, int64_t count) {
  std::vector<double> cosine = tabulateCosine(2 * count);
  for (int64_t j = 0; j < count; ++j) {
    rings.colatitudes[j] = pi * (double(j) + 0.5) / double(count);
    rings.weights[j] = 2 / double(count) * (1 - 2 * sumCosineSeries(cosine, 2 * j + 1, count / 2));
  }
}

/// Fejer's second rule, as Driscoll and Healy use it: the pole ring has weight zero.
void fillNorthPole(Rings &rings, int64_t count) {
  std::vector<double> cosine = tabulateCosine(count);
  int64_t last = count / 2;
  for (int64_t j = 1; j < count; ++j) {
    rings.colatitudes[j] = pi * double(j) / double(count);
    double series =
        2 * sumCosineSeries(cosine, j, last - 1) + cosine[last * j % count] / double(2 * last - 1);
    rings.weights[j] = 2 / double(count) * (1 - series);
  }
}

void fillTrapezoidal(Rings &rings, int64_t count) {
  int64_t n = count - 1;
  for (int64_t j = 0; j < count; ++j) {
    rings.colatitudes[j] = std::acos(double(n - 2 * j) / double(n));
    rings.weights[j] = (j == 0 || j == n ? 1.0 : 2.0) / double(n);
  }
}

/// P_n(cos theta) and its derivative in theta.
struct Legendre {
  double value;
  double slope;
};

/// The recurrence runs on differences and on 1 - cos(theta), which keep their digits at the pole.
Legendre evaluateLegendre(int64_t degree, double theta) {
  double halfSine = std::sin(theta / 2);
  double drop = 2 * halfSine * halfSine;
  double value = 1;
  double difference = 0;
  for (int64_t l = 0; l < degree; ++l) {
    double inverse = 1 / double(l + 1);
    difference = double(l) * inverse * difference - double(2 * l + 1) * inverse * drop * value;
    value += difference;
  }
  return {value, double(degree) * (difference - drop * value) / std::sin(theta)};
}

template <typename Correction> double refineRoot(double theta, Correction correction) {
  for (int iteration = 0; iteration < 20; ++iteration) {
    double step = correction(theta);
    theta -= step;
    if (std::abs(step) < 1e-13 * theta)
      break;
  }
  return theta;
}

void setMirroredRings(Rings &rings, int64_t j, double theta, double weight) {
  int64_t mirror = std::ssize(rings.weights) - 1 - j;
  rings.colatitudes[j] = theta;
  rings.colatitudes[mirror] = j == mirror ? pi / 2 : pi - theta;
  rings.weights[j] = rings.weights[mirror] = weight;
}

void fillGauss(Rings &rings, int64_t count) {
  for (int64_t j = 0; 2 * j < count; ++j) {
    double theta = refineRoot(pi * (double(j) + 0.75) / (double(count) + 0.5), [&](double at) {
      Legendre p = evaluateLegendre(count, at);
      return p.value / p.slope;
    });
    double slope = evaluateLegendre(count, theta).slope;
    setMirroredRings(rings, j, theta, 2 / (slope * slope));
  }
}

void fillLobatto(Rings &rings, int64_t count) {
  int64_t degree = count - 1;
  auto eigenvalue = double(count * degree);
  setMirroredRings(rings, 0, 0, 2 / eigenvalue);
  for (int64_t j = 1; 2 * j < count; ++j) {
    double theta = refineRoot(pi * (double(j) + 0.25) / (double(degree) + 0.5), [&](double at) {
      Legendre p = evaluateLegendre(degree, at);
      return -p.slope / (p.slope / std::tan(at) + eigenvalue * p.value);
    });
    double value = evaluateLegendre(degree, theta).value;
    setMirroredRings(rings, j, theta, 2 / (eigenvalue * value * value));
  }
}

/// All points stand for the same area.
void fillHealpix(Rings &rings, int64_t count) {
  int64_t n = (count + 1) / 4;
  for (int64_t i = 1; i <= 2 * n; ++i) {
    double theta = i < n ? 2 * std::asin(double(i) / (double(n) * std::sqrt(6)))
                         : std::acos(double(4 * n - 2 * i) / double(3 * n));
    setMirroredRings(rings, i - 1, theta, double(2 * std::min(i, n)) / double(3 * n * n));
  }
}

Rings computeRings(GridKind kind, int64_t count) {
  Rings rings{std::vector<double>(count), std::vector<double>(count)};
  switch (kind) {
  case GridKind::Equiangular:
    fillClenshawCurtis(rings, count);
    break;
  case GridKind::LegendreGauss:
  case GridKind::Octahedral:
  case GridKind::ReducedGauss:
    fillGauss(rings, count);
    break;
  case GridKind::Lobatto:
    fillLobatto(rings, count);
    break;
  case GridKind::Trapezoidal:
    fillTrapezoidal(rings, count);
    break;
  case GridKind::CellCentred:
    fillCellCentred(rings, count);
    break;
  case GridKind::NorthPole:
    fillNorthPole(rings, count);
    break;
  case GridKind::Healpix:
  case GridKind::HealpixNested:
    fillHealpix(rings, count);
    break;
  }
  return rings;
}

} // namespace

std::shared_ptr<const Rings> getRings(const Grid &grid) {
  constexpr size_t kRemembered = 32;
  static std::mutex mutex;
  static std::map<std::pair<GridKind, int64_t>, std::shared_ptr<const Rings>> known;
  std::scoped_lock lock(mutex);
  std::pair key(grid.keepLatitudes().kind, grid.nlat);
  if (auto found = known.find(key); found != known.end())
    return found->second;
  if (known.size() >= kRemembered)
    known.clear();
  return known[key] = std::make_shared<const Rings>(computeRings(grid.kind, grid.nlat));
}

std::vector<double> getLongitudes(int64_t nlon) {
  std::vector<double> longitudes(nlon);
  for (int64_t p = 0; p < nlon; ++p)
    longitudes[p] = getEvenlySpaced(p, nlon, 2 * pi, (nlon + 1) / 2);
  return longitudes;
}

} // namespace sphere::tables
