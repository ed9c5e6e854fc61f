// The fixed functions on a spherical cap of which a DISCO filter is a learned combination.

#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace sphere::tables {

enum class BasisKind : uint8_t {
  PiecewiseLinear,
  Harmonic,
  Morlet,
  Zernike,
  FourierBessel,
  Sampled
};

/// The spelling of each kind in the IR, in the order of the enumerators.
inline constexpr std::array<std::string_view, 6> kBasisKindNames = {
    "piecewise_linear", "harmonic", "morlet", "zernike", "fourier_bessel", "sampled"};

inline constexpr int64_t kMaxBasisExtent = 32;

/// A user's own basis, at the points of one filter: whether each function is isotropic, and then
/// [point][function] in the order of the runs, with a NaN outside the support. Copies are cheap.
class BasisSamples {
public:
  BasisSamples() = default;
  explicit BasisSamples(std::vector<double> values)
      : values(std::make_shared<const std::vector<double>>(std::move(values))) {}

  [[nodiscard]] std::span<const double> get() const {
    return values ? *values : std::span<const double>();
  }
  /// By their bits.
  std::strong_ordering operator<=>(const BasisSamples &other) const;
  bool operator==(const BasisSamples &other) const { return std::is_eq(*this <=> other); }

private:
  std::shared_ptr<const std::vector<double>> values;
};

/// For MLIR, which hashes the parameters of an attribute.
inline size_t hash_value(const BasisSamples &samples) { return samples.get().size(); }

/// `first` and `second` are torch-harmonics' `kernel_shape`. Zernike ignores `second`, and for a
/// sampled basis `first` counts the functions.
struct Basis {
  BasisKind kind;
  int64_t first;
  int64_t second;
  BasisSamples samples{};
  auto operator<=>(const Basis &) const = default;
};

/// How a function behaves when the bearing changes sign.
enum class Parity : uint8_t { Even, Odd, Mixed };

struct BasisFunction {
  bool isotropic;
  Parity parity;
};

/// A point can be in the support with the value zero, which some normalisations count.
struct BasisValue {
  double value;
  bool inSupport;
};

std::vector<BasisFunction> listFunctions(const Basis &basis);

class FilterBasis {
public:
  /// Without `normaliseZernike`, Zernike functions are those of torch-harmonics 0.8.
  FilterBasis(const Basis &basis, double radius, bool normaliseZernike);

  [[nodiscard]] int64_t size() const { return std::ssize(scales); }
  /// The factor that normalises each function.
  [[nodiscard]] std::span<const double> getScales() const { return scales; }

  /// What the piecewise linear functions round to f32, as torch-harmonics would. It matters to
  /// neuraloperator, which scales up functions that are nothing but rounding errors on its grid.
  enum class Rounding : uint8_t { None, Nodes, All };

  /// Evaluates every function at a `distance` of at most the radius. Bearing 0 points south.
  void evaluate(double distance, double bearing, std::span<BasisValue> values,
                Rounding rounding = Rounding::None) const;
  /// The same at a point of the whole filter, which a sampled basis knows by its `number`.
  void evaluate(int64_t number, double distance, double bearing,
                std::span<BasisValue> values) const;

  /// J_order(zero * rho) times the cosine or sine of order * bearing.
  struct BesselMode {
    int order;
    double zero;
    bool isSine;
  };

private:
  void evaluateWindowed(double rho, double bearing, std::span<BasisValue> values) const;
  void evaluateZernike(double rho, double bearing, std::span<BasisValue> values) const;
  void evaluateBessel(double rho, double bearing, std::span<BasisValue> values) const;
  void normaliseOnDisc();

  Basis basis;
  double radius;
  std::vector<double> scales;
  std::vector<BesselMode> besselModes;
};

} // namespace sphere::tables
