// A plain f64 FFT for building tables. Kernels generate their own.

#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace sphere::tables {

using Complex = std::complex<double>;

/// exp(-2 pi i numerator / denominator), exact at multiples of a quarter turn.
Complex getRootOfUnity(int64_t numerator, int64_t denominator);

/// The smallest number of the form 2^a 3^b 5^c that is at least `minimum`.
int64_t findSmoothLength(int64_t minimum);

/// Generated kernels have a butterfly for each prime up to this, and use a chirp for the others.
inline constexpr int64_t kLargestButterfly = 19;

bool hasOnlySmallFactors(int64_t length);

/// The place of each frequency after passes of decimation in frequency with these radices.
std::vector<int64_t> findFrequencies(const std::vector<int64_t> &radices);

/// Bluestein's identity: the transform of x is chirp * (the circular convolution of chirp * x,
/// padded with zeros, with the sequence whose spectrum is `filter`).
struct Chirp {
  explicit Chirp(int64_t length);
  std::vector<Complex> chirp;
  /// Already divided by its length, as the inverse transform needs.
  std::vector<Complex> filter;
};

/// The unnormalised forward transform of any length, in O(n log n).
class FourierTransform {
public:
  explicit FourierTransform(int64_t length);

  /// Transforms each column of `data`, which is [length][columns].
  void run(std::vector<Complex> &data);

private:
  void runBluestein(std::vector<Complex> &data);

  int64_t length;
  std::vector<int> radices;
  std::vector<Complex> roots;
  std::vector<Complex> work;
  std::unique_ptr<Chirp> chirp;
  std::unique_ptr<FourierTransform> padded;
};

} // namespace sphere::tables
