#include "examples/forecast/Winds.h"

#include "io/StoredArray.h"

#include <fstream>

namespace {

constexpr int64_t kYear = 12;
/// Brings the climatology to about the size of an anomaly.
constexpr float kClimateScale = 0.5;

sphere::files::StoredArray readComponent(const std::string &path, const char *name) {
  sphere::files::StoredArray array = sphere::files::openArray(path, {name});
  if (array.shape != std::vector{Winds::kMonths, Winds::kRings, Winds::kLongitudes})
    throw std::runtime_error(std::string(name) + " is not 132 months on a grid of 73 x 144");
  return array;
}

std::vector<std::vector<float>> readMonths(const std::string &path, int64_t firstRing,
                                           int64_t rings) try {
  if (!std::ifstream(path))
    throw std::runtime_error("it cannot be read; Debian has it in the package ferret-datasets");
  std::vector<std::vector<float>> months(Winds::kMonths);
  for (const char *name : {"UWND", "VWND"}) {
    sphere::files::Filler values{readComponent(path, name)};
    for (int64_t month = 0; month < Winds::kMonths; ++month)
      for (int64_t i = 0; i < rings * Winds::kLongitudes; ++i)
        months[month].push_back(
            float(values((month * Winds::kRings + firstRing) * Winds::kLongitudes + i)));
  }
  return months;
} catch (const std::runtime_error &error) {
  throw std::runtime_error("cannot use '" + path + "': " + error.what());
}

} // namespace

Winds::Winds(const std::string &path, int64_t firstRing, int64_t rings)
    : anomalies(readMonths(path, firstRing, rings)),
      climatology(kYear, Field(anomalies[0].size())) {
  for (int64_t month = 0; month < kTrainingMonths; ++month)
    for (size_t i = 0; i < anomalies[month].size(); ++i)
      climatology[month % kYear][i] += anomalies[month][i] * kYear / kTrainingMonths;
  for (int64_t month = 0; month < kMonths; ++month)
    for (size_t i = 0; i < anomalies[month].size(); ++i)
      anomalies[month][i] -= climatology[month % kYear][i];
}

std::vector<float> Winds::getFeatures(const std::vector<int64_t> &months) const {
  std::vector<float> batch;
  for (int64_t month : months) {
    for (int64_t seen = month - kMonthsSeen; seen < month; ++seen)
      batch.insert(batch.end(), anomalies[seen].begin(), anomalies[seen].end());
    for (float wind : climatology[month % kYear])
      batch.push_back(kClimateScale * wind);
  }
  return batch;
}

std::vector<float> Winds::getAnomalies(const std::vector<int64_t> &months) const {
  std::vector<float> batch;
  for (int64_t month : months)
    batch.insert(batch.end(), anomalies[month].begin(), anomalies[month].end());
  return batch;
}

std::vector<float> Winds::getPersistence(const std::vector<int64_t> &months) const {
  std::vector<float> batch;
  for (int64_t month : months)
    for (size_t i = 0; i < anomalies[month].size(); ++i)
      batch.push_back(anomalies[month - 1][i] + climatology[(month - 1) % kYear][i] -
                      climatology[month % kYear][i]);
  return batch;
}
