#pragma once

namespace sphere::cublas {

/// Holds the predicted seconds of the two forms of a product.
struct Choice {
  /// No generated kernel has been measured against cuBLAS, so only a narrow product is left to the
  /// prediction.
  [[nodiscard]] bool prefersLibrary() const {
    return isWide || (isWorthPricing && library < fused);
  }

  double fused, library;
  bool isWide;
  bool isWorthPricing;
};

/// A product is wide if it has this many rows, columns and terms.
inline constexpr int kWideExtent = 128;
/// With fewer of one of them, most of a tile of cuBLAS would be idle.
inline constexpr int kLeastExtent = 32;

} // namespace sphere::cublas
