#include <sphere/program.hpp>

#include <gtest/gtest.h>

#include <cfenv>
#include <cstdlib>

namespace {

// Its rows do not fill whole vectors, and it is large enough for the pool's threads.
constexpr int64_t kRows = 900;
constexpr int64_t kColumns = 183;
constexpr std::string_view kDivide = R"(!f = tensor<900x183xf64>
func.func @f(%a: !f, %b: !f) -> !f {
  %q = arith.divf %a, %b : !f
  %y = math.sqrt %q : !f
  return %y : !f
})";

std::vector<double> divide(double numerator, double denominator) {
  std::vector<double> a(kRows * kColumns, numerator);
  std::vector<double> b(a.size(), denominator);
  std::vector<double> y(a.size());
  sphere::Program(kDivide, {.threads = 3})
      .run({{a.data(), {kRows, kColumns}}, {b.data(), {kRows, kColumns}}},
           {{y.data(), {kRows, kColumns}}});
  return y;
}

[[noreturn]] void divideWithTraps() {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  int traps = fegetexcept();
  bool isRight = divide(1, 4) == std::vector(kRows * kColumns, 0.5);
  std::_Exit(isRight && fegetexcept() == traps ? 0 : 1);
}

// A new process, so that the pool's threads start while the traps are on.
TEST(FloatingPointDeathTest, ValidInputRaisesNoTrap) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(divideWithTraps(), testing::ExitedWithCode(0), "");
}

TEST(FloatingPoint, TheHostsRoundingAndFlagsStayApart) {
  std::vector<double> nearest = divide(1, 3);
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::vector<double> got = divide(1, 3);
  int flags = std::fetestexcept(FE_ALL_EXCEPT);
  int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(flags, 0);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_TRUE(got == nearest);
}

} // namespace
