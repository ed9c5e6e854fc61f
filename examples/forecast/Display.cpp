#include "examples/forecast/Display.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>

#include <unistd.h>

void showProgress(const std::string &label, int64_t done, int64_t total, double loss) {
  constexpr int64_t kWidth = 30;
  bool redraws = isatty(STDERR_FILENO);
  if (!redraws && done < total)
    return;
  std::string bar(kWidth * done / total, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stderr, "%s%-6s [%s] step %ld of %ld, held-out loss %.4f%s", redraws ? "\r" : "",
               label.c_str(), bar.c_str(), long(done), long(total), loss, done < total ? "" : "\n");
}

void plotLosses(const std::string &path, const std::string &title,
                const std::vector<Curve> &curves) {
  constexpr std::array kColours = {"#888", "#b9a", "#16b", "#d40"};
  constexpr int kTicks = 5;
  double last = 1;
  double low = HUGE_VAL;
  double high = 0;
  for (const Curve &curve : curves) {
    for (auto [step, loss] : curve.points) {
      last = std::max(last, step);
      low = std::min(low, loss);
    }
    // A run that diverges leaves the picture, instead of flattening the others.
    high = std::max(high, curve.points.front().loss);
  }
  auto getX = [&](double step) { return 70 + 520 * step / last; };
  auto getY = [&](double loss) { return 340 - 300 * (loss - low) / (high - low); };

  std::ofstream svg(path);
  svg.precision(4);
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='400' font-size='13' "
         "font-family='sans-serif'>\n<rect width='720' height='400' fill='white'/>\n"
      << "<text x='70' y='22'>" << title << "</text>\n<text x='315' y='385'>step</text>\n";
  for (int tick = 0; tick <= kTicks; ++tick) {
    double step = last * tick / kTicks;
    double loss = low + (high - low) * tick / kTicks;
    svg << "<path d='M70 " << getY(loss) << "H590' stroke='#eee'/><text x='20' y='"
        << getY(loss) + 4 << "'>" << loss << "</text><text x='" << getX(step)
        << "' y='362' text-anchor='middle'>" << step << "</text>\n";
  }
  for (size_t i = 0; i < curves.size(); ++i) {
    const char *colour = kColours[i % kColours.size()];
    svg << "<polyline fill='none' stroke-width='2' stroke='" << colour << "' points='";
    for (auto [step, loss] : curves[i].points)
      if (std::isfinite(loss))
        svg << getX(step) << "," << getY(loss) << " ";
    svg << "'/>\n<text x='605' y='" << 50 + 20 * i << "' fill='" << colour << "'>"
        << curves[i].label << "</text>\n";
  }
  if (!(svg << "</svg>\n" << std::flush))
    throw std::runtime_error("cannot write '" + path + "'");
}
