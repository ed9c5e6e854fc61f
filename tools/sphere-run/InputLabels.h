// The labels of the input files, held against what the graph does with their axes.

#pragma once

#include "io/StoredArray.h"

namespace sphere::run {

class InputLabels {
public:
  explicit InputLabels(const AxisTrace &trace) : trace(trace) {}

  /// Refuses an array on another grid than the graph expects, and turns it to where that grid
  /// starts. It has the shape of the argument.
  void add(const std::string &input, files::StoredArray &array);
  /// Refuses inputs that are surely paired wrongly, and returns a sentence for each doubt.
  [[nodiscard]] std::vector<std::string> compare() const;

  /// Null for an argument that no file gave.
  [[nodiscard]] const files::Labels *find(const std::string &input) const;
  /// The labels that still apply to a result of this shape.
  [[nodiscard]] files::Labels labelResult(const std::string &name,
                                          const std::vector<int64_t> &shape) const;

private:
  /// An axis that meets others, and the input that it comes from.
  struct Member {
    std::string input;
    files::Axis axis;
  };

  [[nodiscard]] files::Axis resolve(const AxisTrace::Source &source) const;
  [[nodiscard]] files::Axis resolve(const AxisTrace::Origin &origin) const;
  /// What all `origins` that have labels agree on.
  [[nodiscard]] files::Axis agree(std::span<const AxisTrace::Origin> origins) const;
  [[nodiscard]] std::string compare(const Member &first, const Member &second) const;
  [[nodiscard]] std::vector<files::Coordinate> findScalars(const AxisTrace::Result &result) const;

  const AxisTrace &trace;
  std::map<std::string, files::Labels> inputs;
  /// The first of the fields that lie on a grid without a first longitude, and where it starts.
  /// The whole graph is turned by that much.
  std::optional<std::pair<std::string, double>> frame;
};

} // namespace sphere::run
