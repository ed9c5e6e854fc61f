#pragma once

#include <sphere/sphere.hpp>

inline constexpr int64_t kBatch = 4;

struct Weight {
  [[nodiscard]] sphere::View getView() { return {values.data(), shape}; }

  std::string name;
  std::vector<int64_t> shape;
  std::vector<float> values;
};

/// The loss of (x, target, weights...), with the fields split by latitude.
struct Model {
  std::string text;
  /// With their first values, which are the same on every rank.
  std::vector<Weight> weights;
};

Model buildModel(unsigned seed);

/// The loss of (forecast, target), for the baselines.
std::string buildScore();
