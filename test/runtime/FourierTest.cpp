#include "runtime/tables/Fourier.h"

#include <gtest/gtest.h>

using namespace sphere::tables;

namespace {

TEST(Fourier, MatchesTheDefinitionAtEveryLength) {
  constexpr int64_t kColumns = 3;
  for (int64_t length = 1; length <= 100; ++length) {
    std::vector<Complex> signal(length * kColumns);
    for (int i = 0; i < std::ssize(signal); ++i)
      signal[i] = {std::sin(i * i), std::cos(3 * i)};
    std::vector<Complex> spectrum = signal;
    FourierTransform(length).run(spectrum);
    for (int64_t i = 0; i < std::ssize(signal); ++i) {
      Complex expected = 0;
      for (int64_t p = 0; p < length; ++p) {
        int64_t turns = p * (i / kColumns) % length;
        expected += signal[p * kColumns + i % kColumns] *
                    std::polar(1.0, -2 * M_PI * double(turns) / double(length));
      }
      ASSERT_LT(std::abs(spectrum[i] - expected), 1e-12) << length;
    }
  }
}

} // namespace
