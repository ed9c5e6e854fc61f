#include "runtime/tables/Fourier.h"

#include <array>
#include <numbers>
#include <numeric>

namespace sphere::tables {
namespace {

/// Without the recovery of infinities that makes operator* a library call.
Complex multiply(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex timesI(Complex a) { return {-a.imag(), a.real()}; }

template <int Radix> using Column = std::array<Complex, Radix>;

template <int Radix> Column<Radix> butterfly(const Column<Radix> &x, const Column<Radix> &roots) {
  if constexpr (Radix == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (Radix == 4) {
    Complex turned = timesI(x[1] - x[3]);
    return {(x[0] + x[2]) + (x[1] + x[3]), (x[0] - x[2]) - turned, (x[0] + x[2]) - (x[1] + x[3]),
            (x[0] - x[2]) + turned};
  } else {
    Column<Radix> y{x[0]};
    for (int k = 1; 2 * k < Radix; ++k) {
      y[0] += x[k] + x[Radix - k];
      Complex even = x[0];
      Complex odd = 0;
      for (int j = 1; 2 * j < Radix; ++j) {
        even += roots[j * k % Radix].real() * (x[j] + x[Radix - j]);
        odd += roots[j * k % Radix].imag() * (x[j] - x[Radix - j]);
      }
      y[k] = even + timesI(odd);
      y[Radix - k] = even - timesI(odd);
    }
    return y;
  }
}

/// One Stockham pass over `stride` interleaved transforms of `length` points.
template <int Radix>
void runPass(const Complex *from, Complex *to, int64_t length, int64_t stride,
             const std::vector<Complex> &roots) {
  int64_t count = length / Radix;
  Column<Radix> radixRoots;
  for (int k = 0; k < Radix; ++k)
    radixRoots[k] = getRootOfUnity(k, Radix);
  for (int64_t p = 0; p < count; ++p) {
    Column<Radix> twiddles;
    for (int k = 0; k < Radix; ++k)
      twiddles[k] = roots[p * k * (std::ssize(roots) / length)];
    for (int64_t q = 0; q < stride; ++q) {
      Column<Radix> x;
      for (int k = 0; k < Radix; ++k)
        x[k] = from[(p + k * count) * stride + q];
      Column<Radix> y = butterfly<Radix>(x, radixRoots);
      for (int k = 0; k < Radix; ++k)
        to[(p * Radix + k) * stride + q] = k == 0 || p == 0 ? y[k] : multiply(y[k], twiddles[k]);
    }
  }
}

} // namespace

Complex getRootOfUnity(int64_t numerator, int64_t denominator) {
  int64_t quarters = 4 * ((numerator % denominator + denominator) % denominator);
  double angle = std::numbers::pi / 2 * double(quarters % denominator) / double(denominator);
  Complex root(std::cos(angle), -std::sin(angle));
  for (int64_t turn = 0; turn < quarters / denominator; ++turn)
    root = -timesI(root);
  return root;
}

int64_t findSmoothLength(int64_t minimum) {
  for (int64_t length = minimum;; ++length) {
    int64_t rest = length;
    for (int prime : {2, 3, 5})
      while (rest % prime == 0)
        rest /= prime;
    if (rest == 1)
      return length;
  }
}

bool hasOnlySmallFactors(int64_t length) {
  for (int64_t factor = 2; factor <= kLargestButterfly; ++factor)
    while (length % factor == 0)
      length /= factor;
  return length == 1;
}

std::vector<int64_t> findFrequencies(const std::vector<int64_t> &radices) {
  int64_t length = std::reduce(radices.begin(), radices.end(), int64_t(1), std::multiplies());
  std::vector<int64_t> positions(length);
  int64_t blockLength = length;
  for (int64_t radix : radices) {
    for (int64_t k = 0; k < length; ++k)
      positions[k] += k / (length / blockLength) % radix * (blockLength / radix);
    blockLength /= radix;
  }
  return positions;
}

Chirp::Chirp(int64_t length) : chirp(length), filter(findSmoothLength(2 * length - 1)) {
  int64_t paddedLength = std::ssize(filter);
  for (int64_t i = 0; i < length; ++i) {
    chirp[i] = getRootOfUnity(i * i, 2 * length);
    filter[i] = filter[(paddedLength - i) % paddedLength] =
        std::conj(chirp[i]) / double(paddedLength);
  }
  FourierTransform(paddedLength).run(filter);
}

FourierTransform::FourierTransform(int64_t length) : length(length) {
  if (findSmoothLength(length) != length) {
    chirp = std::make_unique<Chirp>(length);
    padded = std::make_unique<FourierTransform>(std::ssize(chirp->filter));
    return;
  }
  int64_t rest = length;
  for (int radix : {4, 2, 3, 5})
    for (; rest % radix == 0; rest /= radix)
      radices.push_back(radix);
  for (int64_t i = 0; i < length; ++i)
    roots.push_back(getRootOfUnity(i, length));
}

void FourierTransform::run(std::vector<Complex> &data) {
  if (chirp) {
    runBluestein(data);
    return;
  }
  work.resize(data.size());
  int64_t rest = length;
  for (int radix : radices) {
    constexpr std::array kPasses = {runPass<2>, runPass<3>, runPass<4>, runPass<5>};
    kPasses[radix - 2](data.data(), work.data(), rest, std::ssize(data) / rest, roots);
    data.swap(work);
    rest /= radix;
  }
}

void FourierTransform::runBluestein(std::vector<Complex> &data) {
  size_t columns = data.size() / length;
  work.assign(chirp->filter.size() * columns, 0);
  for (size_t i = 0; i < data.size(); ++i)
    work[i] = multiply(data[i], chirp->chirp[i / columns]);
  padded->run(work);
  // A forward transform between two conjugations is the inverse one.
  for (size_t i = 0; i < work.size(); ++i)
    work[i] = std::conj(multiply(work[i], chirp->filter[i / columns]));
  padded->run(work);
  for (size_t i = 0; i < data.size(); ++i)
    data[i] = multiply(std::conj(work[i]), chirp->chirp[i / columns]);
}

} // namespace sphere::tables
