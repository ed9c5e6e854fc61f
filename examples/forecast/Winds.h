// The data of the example: monthly mean surface winds of the US Navy's Fleet Numerical Oceanography
// Center, 1982 to 1992, as NOAA's Ferret distributes them.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// The task is to forecast a month's anomaly, which is its wind less the climatology: the mean of
/// that calendar month over the years of training. All fields are in m/s.
class Winds {
public:
  static constexpr int64_t kMonths = 132;
  /// The first nine years train, and the last two are held out.
  static constexpr int64_t kTrainingMonths = 108;
  static constexpr int64_t kRings = 73;
  static constexpr int64_t kLongitudes = 144;
  /// A forecast sees the anomalies of this many months, and the climatology of the one to come.
  static constexpr int64_t kMonthsSeen = 2;
  static constexpr int64_t kFeatures = 2 * (kMonthsSeen + 1);

  /// Keeps only the rings from `firstRing` on. Throws std::runtime_error.
  Winds(const std::string &path, int64_t firstRing, int64_t rings);

  // Each is [months, channels, rings, longitudes], with u before v.
  [[nodiscard]] std::vector<float> getFeatures(const std::vector<int64_t> &months) const;
  [[nodiscard]] std::vector<float> getAnomalies(const std::vector<int64_t> &months) const;
  /// The anomalies if each month had the wind of the one before.
  [[nodiscard]] std::vector<float> getPersistence(const std::vector<int64_t> &months) const;

private:
  using Field = std::vector<float>;

  std::vector<Field> anomalies;
  std::vector<Field> climatology;
};
