// The operations of s2cnn on full complex spectra, with Wigner's d from the Jacobi polynomials.

#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Spectrum.h"

#include <numbers>

using namespace mlir;

namespace sphere::interpreter {

double getWignerD(int64_t l, int64_t m, int64_t n, double beta) {
  int64_t steps = l - std::max(std::abs(m), std::abs(n));
  auto a = double(std::abs(m - n));
  auto b = double(std::abs(m + n));
  double x = std::cos(beta);
  double previous = 1;
  double jacobi = steps == 0 ? 1 : (a - b + (a + b + 2) * x) / 2;
  for (int64_t i = 2; i <= steps; ++i) {
    auto k = double(i);
    double sum = 2 * k + a + b;
    previous = ((sum - 1) * (sum * (sum - 2) * x + a * a - b * b) * jacobi -
                2 * (k + a - 1) * (k + b - 1) * sum * previous) /
               (2 * k * (k + a + b) * (sum - 2));
    std::swap(jacobi, previous);
  }
  long double ratio = 1;
  for (int64_t i = 1; i <= std::abs(m - n); ++i)
    ratio *= (double(steps + i) + b) / double(steps + i);
  return (n < m && (m - n) % 2 ? -1 : 1) *
         double(std::sqrt(ratio) * std::pow(std::sin(beta / 2.0L), a) *
                std::pow(std::cos(beta / 2.0L), b) * jacobi);
}

namespace {

/// An entry of a spectrum. On the sphere, D^l_m0.
struct SpectrumEntry {
  int64_t index, l, m, n;

  [[nodiscard]] Complex evaluate(double beta, double alpha, double gamma) const {
    return getWignerD(l, m, n, beta) * std::polar(1.0, double(m) * alpha + double(n) * gamma);
  }
};

void forEachEntry(Domain domain, int64_t bandwidth,
                  function_ref<void(const SpectrumEntry &)> visit) {
  int64_t index = 0;
  for (int64_t l = 0; l < bandwidth; ++l)
    for (int64_t m = -l; m <= l; ++m)
      for (int64_t n = domain == Domain::S2 ? 0 : -l; n <= (domain == Domain::S2 ? 0 : l); ++n)
        visit({index++, l, m, n});
}

using Values = std::vector<Complex>;

/// `signal` is [batch, points] and `spectrum` [length, batch]. Adds the transform of one to the
/// other.
void transform(Domain domain, int64_t grid, int64_t degrees, bool isInverse, bool forGrad,
               Values &signal, Values &spectrum) {
  int64_t size = 2 * grid;
  int64_t perRing = domain == Domain::S2 ? size : size * size;
  int64_t batch = std::ssize(signal) / (size * perRing);
  auto rings = tables::getRings(getSoftGrid(grid));
  Values phases(perRing);
  forEachEntry(domain, degrees, [&](const SpectrumEntry &entry) {
    if (std::max(std::abs(entry.m), std::abs(entry.n)) >= grid)
      return;
    for (int64_t p = 0; p < perRing; ++p)
      phases[p] = std::polar(
          1.0, std::numbers::pi / double(grid) *
                   double((entry.m * (p / (perRing / size)) + entry.n * (p % size)) % size));
    for (int64_t j = 0; j < size; ++j) {
      double factor = getWignerD(entry.l, entry.m, entry.n, rings->colatitudes[j]) *
                      (isInverse != forGrad ? double(2 * entry.l + 1)
                                            : rings->weights[j] / double(2 * perRing));
      for (int64_t i = 0; i < batch; ++i) {
        Complex &coefficient = spectrum[entry.index * batch + i];
        for (int64_t p = 0; p < perRing; ++p) {
          Complex &sample = signal[(i * size + j) * perRing + p];
          if (isInverse)
            sample += factor * phases[p] * coefficient;
          else
            coefficient += factor * std::conj(phases[p]) * sample;
        }
      }
    }
  });
}

Values read(const Tensor &tensor, bool isReal) {
  return isReal ? Values(tensor.values.begin(), tensor.values.end()) : tensor.asComplex().vec();
}

void write(const Values &values, Tensor &tensor, bool isReal) {
  if (isReal)
    llvm::transform(values, tensor.values.begin(), [](Complex value) { return value.real(); });
  else
    llvm::copy(values, tensor.asComplex().begin());
}

template <typename Op>
void evaluateForward(Op op, Domain domain, const Tensor &input, Tensor &result) {
  Values signal = read(input, op.getReal());
  Values spectrum = read(result, false);
  transform(domain, input.shape.end()[-2] / 2, findBandwidth(domain, result.shape[0]), false,
            op.getForGrad(), signal, spectrum);
  write(spectrum, result, false);
}

template <typename Op>
void evaluateInverse(Op op, Domain domain, const Tensor &input, Tensor &result) {
  Values signal = read(result, op.getReal());
  Values spectrum = read(input, false);
  int64_t grid = result.shape.end()[-2] / 2;
  transform(domain, grid, std::min(grid, findBandwidth(domain, input.shape[0])), true,
            op.getForGrad(), signal, spectrum);
  write(signal, result, op.getReal());
}

void evaluateProduct(Domain domain, const Tensor &x, const Tensor &y, Tensor &result) {
  int64_t batch = x.shape[1];
  int64_t inputs = x.shape[2];
  int64_t outputs = y.shape[2];
  forEachEntry(Domain::So3, findBandwidth(domain, x.shape[0]), [&](const SpectrumEntry &entry) {
    int64_t reach = domain == Domain::S2 ? 0 : entry.l;
    forEachIndex({2 * reach + 1, batch, inputs, outputs}, [&](const Shape &i) {
      auto find = [&](int64_t order) {
        return domain == Domain::S2 ? getSpectrumIndex(domain, entry.l, 0, order)
                                    : getSpectrumIndex(domain, entry.l, order, i[0] - reach);
      };
      result.asComplex()[(entry.index * batch + i[1]) * outputs + i[3]] +=
          x.asComplex()[(find(entry.m) * batch + i[1]) * inputs + i[2]] *
          std::conj(y.asComplex()[(find(entry.n) * inputs + i[2]) * outputs + i[3]]);
    });
  });
}

template <typename Op>
void evaluatePoints(Op op, Domain domain, const Tensor &input, Tensor &result) {
  std::vector<double> angles = listAngles(op.getPoints());
  int64_t points = input.shape.back();
  int64_t batch = ShapedType::getNumElements(ArrayRef(input.shape).drop_back());
  double scale = domain == Domain::S2 ? 2.0 * double(op.getBandwidth()) : 1;
  forEachEntry(domain, int64_t(op.getBandwidth()), [&](const SpectrumEntry &entry) {
    for (int64_t t = 0; t < points; ++t) {
      Complex value =
          scale * std::conj(entry.evaluate(angles[3 * t], angles[3 * t + 1], angles[3 * t + 2]));
      for (int64_t i = 0; i < batch; ++i)
        result.asComplex()[entry.index * batch + i] += value * input.values[i * points + t];
    }
  });
}

} // namespace

void evaluate(S2FftOp op, Operands operands, Tensor &result) {
  evaluateForward(op, Domain::S2, *operands[0], result);
}

void evaluate(So3FftOp op, Operands operands, Tensor &result) {
  evaluateForward(op, Domain::So3, *operands[0], result);
}

void evaluate(S2IfftOp op, Operands operands, Tensor &result) {
  evaluateInverse(op, Domain::S2, *operands[0], result);
}

void evaluate(So3IfftOp op, Operands operands, Tensor &result) {
  evaluateInverse(op, Domain::So3, *operands[0], result);
}

void evaluate(S2RftOp op, Operands operands, Tensor &result) {
  evaluatePoints(op, Domain::S2, *operands[0], result);
}

void evaluate(So3RftOp op, Operands operands, Tensor &result) {
  evaluatePoints(op, Domain::So3, *operands[0], result);
}

void evaluate(S2MmOp, Operands operands, Tensor &result) {
  evaluateProduct(Domain::S2, *operands[0], *operands[1], result);
}

void evaluate(So3MmOp, Operands operands, Tensor &result) {
  evaluateProduct(Domain::So3, *operands[0], *operands[1], result);
}

void evaluate(So3RotationOp op, Operands operands, Tensor &result) {
  const Tensor &input = *operands[0];
  ArrayRef<double> angles = op.getAngles();
  int64_t bandwidth = input.shape.back() / 2;
  int64_t batch = ShapedType::getNumElements(ArrayRef(input.shape).drop_back(3));
  Values signal = read(input, true);
  Values before(getSpectrumLength(Domain::So3, bandwidth) * batch);
  Values after = before;
  transform(Domain::So3, bandwidth, bandwidth, false, false, signal, before);
  forEachEntry(Domain::So3, bandwidth, [&](const SpectrumEntry &entry) {
    for (int64_t k = -entry.l; k <= entry.l; ++k) {
      Complex factor = std::conj(
          SpectrumEntry{0, entry.l, entry.m, k}.evaluate(angles[1], angles[0], angles[2]));
      for (int64_t i = 0; i < batch; ++i)
        after[entry.index * batch + i] +=
            factor * before[getSpectrumIndex(Domain::So3, entry.l, k, entry.n) * batch + i];
    }
  });
  llvm::fill(signal, 0);
  transform(Domain::So3, bandwidth, bandwidth, true, false, signal, after);
  write(signal, result, true);
}

void evaluate(So3IntegrateOp, Operands operands, Tensor &result) {
  Values signal = read(*operands[0], true);
  Values first(result.values.size());
  transform(Domain::So3, operands[0]->shape.back() / 2, 1, false, false, signal, first);
  write(first, result, true);
}

} // namespace sphere::interpreter
