// Spherical harmonic transforms from the Legendre functions and their derivatives.

#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Harmonics.h"
#include "runtime/tables/Points.h"

#include <numbers>
#include <numeric>

using namespace mlir;

namespace sphere::interpreter {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr Complex kI(0, 1);

/// The orthonormal functions at one colatitude, with no phase.
class Legendre {
public:
  Legendre(double theta, int64_t degrees) : values(degrees + 2) {
    long double cosine = std::cos(theta);
    for (int64_t l = 0; l < std::ssize(values); ++l) {
      for (int64_t m = 0; m < l; ++m) {
        auto ratio = [m](long double k) { return std::sqrt((k * k - m * m) / (4 * k * k - 1)); };
        values[l].push_back(
            (cosine * values[l - 1][m] - (m < l - 1 ? ratio(l - 1) * values[l - 2][m] : 0)) /
            ratio(l));
      }
      values[l].push_back(l == 0 ? 1 / std::sqrt(4 * kPi)
                                 : std::sqrt((2 * l + 1.0L) / (2 * l)) * std::sin(theta) *
                                       values[l - 1][l - 1]);
    }
  }

  [[nodiscard]] double getValue(int64_t l, int64_t m) const {
    return m > l ? 0 : double(values[l][m]);
  }

  /// By θ.
  [[nodiscard]] double getDerivative(int64_t l, int64_t m) const {
    double upper = std::sqrt((l - m) * (l + m + 1)) * getValue(l, m + 1);
    return m == 0 ? -upper : (std::sqrt((l + m) * (l - m + 1)) * getValue(l, m - 1) - upper) / 2;
  }

  /// m P / sin θ.
  [[nodiscard]] double getQuotient(int64_t l, int64_t m) const {
    if (m == 0)
      return 0;
    return std::sqrt(double(2 * l + 1) / double(2 * l + 3)) / 2 *
           (std::sqrt((l - m + 1) * (l - m + 2)) * getValue(l + 1, m - 1) +
            std::sqrt((l + m + 1) * (l + m + 2)) * getValue(l + 1, m + 1));
  }

private:
  std::vector<std::vector<long double>> values;
};

struct Harmonics {
  template <typename Op> static Harmonics of(Op op, ArrayRef<int64_t> coefficients) {
    HarmonicNorm norm = op.getNorm().value_or(HarmonicNorm::Ortho);
    return {op.getGrid().getValue(),
            coefficients[0],
            coefficients[1],
            op.getVector(),
            norm,
            !op.getNoPhase(),
            op.getRules() == Rules::V08 && norm == HarmonicNorm::Schmidt};
  }

  [[nodiscard]] int64_t getComponents() const { return isVector ? 2 : 1; }
  [[nodiscard]] int64_t countKeptOrders() const { return std::min(orders, grid.countOrders()); }

  /// What analysis multiplies by, and synthesis divides by.
  [[nodiscard]] double getFactor(int64_t l, int64_t m) const {
    double scale = norm == HarmonicNorm::Ortho
                       ? 1
                       : 4 * kPi / (norm == HarmonicNorm::Schmidt ? double(2 * l + 1) : 1);
    return std::sqrt(scale) * (hasPhase && m % 2 ? -1 : 1);
  }
  [[nodiscard]] double getFault(int64_t l) const {
    return hasFault ? std::sqrt(double(2 * l + 1) / double(2 * l + 3)) : 1;
  }

  tables::Grid grid;
  int64_t degrees, orders;
  bool isVector = false;
  HarmonicNorm norm = HarmonicNorm::Ortho;
  bool hasPhase = true;
  bool hasFault = false;
};

/// exp(i m φ) at a point.
Complex turn(int64_t m, const tables::Grid &grid, tables::Points::Place place) {
  int64_t length = grid.getLength(place.ring);
  double steps = double(m * place.column % length) + double(m) * grid.getOffset(place.ring);
  return std::polar(1.0, 2 * kPi * std::fmod(steps, length) / double(length));
}

/// The share of each ring in the trigonometric interpolant at `theta` of a meridian that continues
/// over the poles with `sign`.
std::vector<double> getInterpolation(const tables::Grid &grid, double sign, double theta) {
  auto rings = tables::getRings(grid);
  int64_t half = grid.kind == tables::GridKind::CellCentred ? grid.nlat : grid.nlat - 1;
  auto kernel = [&](double distance) {
    double sum = 1 + std::cos(double(half) * distance);
    for (int64_t k = 1; k < half; ++k)
      sum += 2 * std::cos(double(k) * distance);
    return sum / double(2 * half);
  };
  std::vector<double> shares;
  for (auto [j, at] : llvm::enumerate(rings->colatitudes)) {
    bool isPole = half < grid.nlat && (j == 0 || int64_t(j) == half);
    shares.push_back((kernel(theta - at) + sign * kernel(theta + at)) * (isPole ? 0.5 : 1));
  }
  return shares;
}

/// Replaces the meridians [field][order] by what the functions on the grid's rings meet in an exact
/// analysis: both sides are interpolated, and their product is summed on twice as many rings.
void weighExactly(const Harmonics &h, std::vector<std::vector<Complex>> &meridians) {
  int64_t count = 2 * h.grid.nlat + (h.grid.kind == tables::GridKind::Equiangular ? -1 : 1);
  auto fine = tables::getRings({tables::GridKind::Equiangular, count, 1});
  std::vector<std::vector<Complex>> weighed(meridians.size(), std::vector<Complex>(h.grid.nlat));
  for (auto [theta, weight] : llvm::zip(fine->colatitudes, fine->weights)) {
    std::array byParity = {getInterpolation(h.grid, 1, theta), getInterpolation(h.grid, -1, theta)};
    for (auto [i, meridian, sums] : llvm::enumerate(meridians, weighed)) {
      ArrayRef<double> shares = byParity[(int64_t(i) % h.orders + int64_t(h.isVector)) % 2];
      Complex value = std::inner_product(shares.begin(), shares.end(), meridian.begin(), Complex());
      for (auto [sum, share] : llvm::zip(sums, shares))
        sum += weight * share * value;
    }
  }
  meridians = std::move(weighed);
}

void analyse(const Harmonics &h, bool isExact, ArrayRef<double> fields,
             MutableArrayRef<Complex> result) {
  const tables::Grid &grid = h.grid;
  tables::Points points(grid);
  int64_t size = grid.countPoints();
  int64_t count = std::ssize(fields) / size;
  std::vector<std::vector<Complex>> meridians(count * h.orders, std::vector<Complex>(grid.nlat));
  forEachIndex({count, h.countKeptOrders(), size}, [&](const Shape &i) {
    tables::Points::Place place = points.locate(i[2]);
    meridians[i[0] * h.orders + i[1]][place.ring] += 2 * kPi / double(grid.getLength(place.ring)) *
                                                     std::conj(turn(i[1], grid, place)) *
                                                     fields[i[0] * size + i[2]];
  });
  if (isExact)
    weighExactly(h, meridians);
  auto rings = tables::getRings(grid);
  for (auto [j, theta, weight] : llvm::enumerate(rings->colatitudes, rings->weights)) {
    Legendre functions(theta, h.degrees);
    forEachIndex({count / h.getComponents(), h.countKeptOrders()}, [&](const Shape &i) {
      int64_t first = i[0] * h.getComponents();
      int64_t m = i[1];
      auto sample = [&](int64_t field) {
        return (isExact ? 1 : weight) * meridians[field * h.orders + m][j];
      };
      Complex u = sample(first);
      Complex v = h.isVector ? sample(first + 1) : 0;
      for (int64_t l = std::max<int64_t>(m, int64_t(h.isVector)); l < h.degrees; ++l) {
        Complex *out = &result[(first * h.degrees + l) * h.orders + m];
        if (!h.isVector) {
          *out += h.getFactor(l, m) * functions.getValue(l, m) * u;
          continue;
        }
        double scale = h.getFactor(l, m) / double(l * (l + 1));
        double d = scale * functions.getDerivative(l, m);
        double e = scale * functions.getQuotient(l, m) * h.getFault(l);
        out[0] += d * u - kI * e * v;
        out[h.degrees * h.orders] += -kI * e * u - d * v;
      }
    });
  }
}

void synthesise(const Harmonics &h, ArrayRef<Complex> coefficients,
                MutableArrayRef<double> fields) {
  const tables::Grid &grid = h.grid;
  tables::Points points(grid);
  int64_t size = grid.countPoints();
  int64_t count = std::ssize(fields) / size;
  auto rings = tables::getRings(grid);
  for (auto [j, theta] : llvm::enumerate(rings->colatitudes)) {
    Legendre functions(theta, h.degrees);
    forEachIndex({count / h.getComponents(), h.countKeptOrders()}, [&](const Shape &i) {
      int64_t first = i[0] * h.getComponents();
      int64_t m = i[1];
      std::array<Complex, 2> sums;
      for (int64_t l = m; l < h.degrees; ++l) {
        const Complex *in = &coefficients[(first * h.degrees + l) * h.orders + m];
        if (!h.isVector) {
          sums[0] += functions.getValue(l, m) / h.getFactor(l, m) * *in;
          continue;
        }
        double d = functions.getDerivative(l, m) / h.getFactor(l, m);
        double e = functions.getQuotient(l, m) / h.getFactor(l, m) / h.getFault(l);
        Complex toroidal = in[h.degrees * h.orders];
        sums[0] += d * *in + kI * e * toroidal;
        sums[1] += kI * e * *in - d * toroidal;
      }
      for (int64_t c = 0; c < h.getComponents(); ++c)
        for (tables::Points::Place place{int64_t(j), 0}; place.column < grid.getLength(place.ring);
             ++place.column)
          fields[(first + c) * size + points.find(place)] +=
              double(grid.countImages(m)) * (sums[c] * turn(m, grid, place)).real();
    });
  }
}

template <typename Op>
void analyseAndCorrect(Op op, const Harmonics &h, ArrayRef<double> fields,
                       MutableArrayRef<Complex> result) {
  analyse(h, op.getExact(), fields, result);
  for (uint64_t left = op.getIterations().value_or(0); left > 0; --left) {
    std::vector<double> missed(fields.size());
    synthesise(h, result, missed);
    for (auto [rest, given] : llvm::zip(missed, fields))
      rest = given - rest;
    analyse(h, op.getExact(), missed, result);
  }
}

/// Adds `sign` times one field of `from` to one of `to`. Fields have `size` values.
void addField(ArrayRef<double> from, int64_t source, MutableArrayRef<double> to, int64_t target,
              int64_t size, double sign) {
  for (int64_t i = 0; i < size; ++i)
    to[target * size + i] += sign * from[source * size + i];
}

/// Synthesises spheroidal and toroidal coefficients as eastward and northward components.
void synthesiseWinds(GridAttr grid, ArrayRef<int64_t> shape, ArrayRef<Complex> potentials,
                     Tensor &result) {
  std::vector<double> fields(result.values.size());
  synthesise({grid.getValue(), shape.end()[-2], shape.back(), /*isVector=*/true}, potentials,
             fields);
  int64_t size = grid.getValue().countPoints();
  for (int64_t field = 0; field * size < std::ssize(fields); ++field)
    addField(fields, field ^ 1, result.values, field, size, field % 2 == 0 ? 1 : -1);
}

/// Visits each coefficient with its field, its place in that field, and l (l + 1).
void forEachCoefficient(Value tensor, function_ref<void(int64_t, int64_t, double)> visit) {
  ArrayRef<int64_t> shape = getShape(tensor);
  forEachIndex({product(shape.drop_back(2)), shape.end()[-2], shape.back()}, [&](const Shape &i) {
    visit(i[0], i[1] * shape.back() + i[2], double(i[1] * (i[1] + 1)));
  });
}

} // namespace

void evaluate(LaplacianOp op, Operands operands, Tensor &result) {
  int64_t size = product(getShape(op).take_back(2));
  forEachCoefficient(op, [&](int64_t field, int64_t at, double eigenvalue) {
    double factor = -eigenvalue / (getRadius(op) * getRadius(op));
    result.asComplex()[field * size + at] = operands[0]->asComplex()[field * size + at] *
                                            (op.getInverse() && factor != 0 ? 1 / factor : factor);
  });
}

void evaluate(HorizontalGradientOp op, Operands operands, Tensor &result) {
  ArrayRef<Complex> scalars = operands[0]->asComplex();
  int64_t size = product(getShape(op.getInput()).take_back(2));
  std::vector<Complex> potentials(2 * scalars.size());
  forEachCoefficient(op.getInput(), [&](int64_t field, int64_t at, double) {
    potentials[2 * field * size + at] = scalars[field * size + at] / getRadius(op);
  });
  synthesiseWinds(op.getGrid(), getShape(op.getInput()), potentials, result);
}

// The vorticity is l (l + 1) times the toroidal coefficients, and the divergence −l (l + 1) times
// the spheroidal ones.

void evaluate(WindsOp op, Operands operands, Tensor &result) {
  ArrayRef<Complex> given = operands[0]->asComplex();
  int64_t size = product(getShape(op.getInput()).take_back(2));
  std::vector<Complex> potentials(given.size());
  forEachCoefficient(op.getInput(), [&](int64_t field, int64_t at, double eigenvalue) {
    double factor = eigenvalue == 0 ? 0 : getRadius(op) / eigenvalue;
    potentials[(field ^ 1) * size + at] =
        given[field * size + at] * (field % 2 == 0 ? factor : -factor);
  });
  synthesiseWinds(op.getGrid(), getShape(op.getInput()), potentials, result);
}

void evaluate(VorticityDivergenceOp op, Operands operands, Tensor &result) {
  std::vector<double> fields(operands[0]->values.size());
  int64_t points = op.getGrid().getValue().countPoints();
  for (int64_t field = 0; field * points < std::ssize(fields); ++field)
    addField(operands[0]->values, field ^ 1, fields, field, points, field % 2 == 0 ? -1 : 1);
  ArrayRef<int64_t> kept = getShape(op).take_back(2);
  std::vector<Complex> potentials(countElements(op));
  analyseAndCorrect(op, {op.getGrid().getValue(), kept[0], kept[1], /*isVector=*/true}, fields,
                    potentials);
  forEachCoefficient(op, [&](int64_t field, int64_t at, double eigenvalue) {
    result.asComplex()[field * product(kept) + at] = potentials[(field ^ 1) * product(kept) + at] *
                                                     (field % 2 == 0 ? eigenvalue : -eigenvalue) /
                                                     getRadius(op);
  });
}

void evaluate(ShtOp op, Operands operands, Tensor &result) {
  analyseAndCorrect(op, Harmonics::of(op, getShape(op).take_back(2)), operands[0]->values,
                    result.asComplex());
}

void evaluate(IshtOp op, Operands operands, Tensor &result) {
  synthesise(Harmonics::of(op, getShape(op.getInput()).take_back(2)), operands[0]->asComplex(),
             result.values);
}

void evaluate(SpectralConvOp op, Operands operands, Tensor &result) {
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  int64_t degrees = weight[3];
  int64_t size = degrees * degrees;
  int64_t inputs = weight[0] * weight[1];
  int64_t samples = product(getLeadingShape(op, op.getTo()).drop_back());
  std::vector<Complex> before(samples * inputs * size);
  analyse({op.getFrom().getValue(), degrees, degrees}, /*isExact=*/false, operands[0]->values,
          before);
  // The integral of a field is √(4π) times its first coefficient.
  double east = op.getFrom().getValue().getFirstLongitude() * kPi / 180;
  for (int64_t field = 0; op.getBias() && field < samples * inputs; ++field) {
    double integral = std::sqrt(4 * kPi) * before[field * size].real();
    for (int64_t i = 0; i < size; ++i)
      before[field * size + i] += integral * std::polar(1.0, -east * double(i % degrees)) *
                                  operands[2]->asComplex()[field % inputs * size + i];
  }
  std::vector<Complex> after(samples * weight[0] * weight[2] * size);
  forEachIndex({samples, weight[0], weight[1], weight[2], size}, [&](const Shape &i) {
    int64_t group = i[0] * weight[0] + i[1];
    after[(group * weight[2] + i[3]) * size + i[4]] +=
        before[(group * weight[1] + i[2]) * size + i[4]] *
        operands[1]->asComplex()[((i[1] * weight[1] + i[2]) * weight[2] + i[3]) * degrees +
                                 i[4] / degrees];
  });
  synthesise({op.getTo().getValue(), degrees, degrees}, after, result.values);
}

} // namespace sphere::interpreter
