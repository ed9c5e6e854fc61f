#include "runtime/tables/FilterBasis.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace sphere::tables;

namespace {

TEST(FilterBasis, CountsBesselFunctions) {
  const std::array<size_t, 4> counts = {1, 6, 13, 24};
  for (int64_t n = 1; n <= 4; ++n)
    EXPECT_EQ(listFunctions({BasisKind::FourierBessel, n, n}).size(), counts.at(n - 1));
}

TEST(FilterBasis, ZernikeAndBesselFunctionsAreOrthonormal) {
  constexpr int kRadii = 1000;
  constexpr int kBearings = 32;
  for (const Basis &kind :
       {Basis{BasisKind::Zernike, 7, 1}, Basis{BasisKind::FourierBessel, 3, 3}}) {
    FilterBasis basis(kind, 1, /*normaliseZernike=*/true);
    int64_t n = basis.size();
    std::vector<BasisValue> values(n);
    std::vector<double> products(n * n);
    for (int i = 0; i < kRadii; ++i) {
      double rho = (i + 0.5) / kRadii;
      for (int l = 0; l < kBearings; ++l) {
        basis.evaluate(rho, 2 * M_PI * l / kBearings, values);
        for (int64_t k = 0; k < n * n; ++k)
          products[k] +=
              values[k / n].value * values[k % n].value * rho * 2 * M_PI / (kRadii * kBearings);
      }
    }
    for (int64_t k = 0; k < n * n; ++k)
      EXPECT_NEAR(products[k], k / n == k % n ? 1 : 0, 1e-4) << k;
  }
}

TEST(FilterBasis, DeclaredParitiesHold) {
  for (size_t index = 0; index < size_t(BasisKind::Sampled); ++index) {
    Basis kind{BasisKind(index), 5, 4};
    std::vector<BasisFunction> functions = listFunctions(kind);
    std::vector<BasisValue> east(functions.size());
    std::vector<BasisValue> west(functions.size());
    FilterBasis basis(kind, 1, /*normaliseZernike=*/true);
    basis.evaluate(0.3, 0.7, east);
    basis.evaluate(0.3, 2 * M_PI - 0.7, west);
    for (size_t k = 0; k < functions.size(); ++k) {
      if (functions[k].parity == Parity::Mixed)
        continue;
      EXPECT_NEAR(east[k].value, (functions[k].parity == Parity::Odd ? -1 : 1) * west[k].value,
                  1e-13);
    }
  }
}

} // namespace
