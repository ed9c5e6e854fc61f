#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// On a terminal it redraws one line; elsewhere it prints only the full bar.
void showProgress(const std::string &label, int64_t done, int64_t total, double loss);

struct Curve {
  struct Point {
    double step, loss;
  };

  std::string label;
  std::vector<Point> points;
};

/// Writes an SVG file. Throws std::runtime_error.
void plotLosses(const std::string &path, const std::string &title,
                const std::vector<Curve> &curves);
