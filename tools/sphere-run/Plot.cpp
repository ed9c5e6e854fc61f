#include "tools/sphere-run/Plot.h"

#include "runtime/tables/Points.h"
#include "tools/sphere-run/Canvas.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

namespace sphere::run {
namespace {

constexpr int kMapWidth = 1080;
constexpr int kMapHeight = 540;
constexpr int kLeft = 72;
constexpr int kTop = 76;
constexpr int kBarLeft = kLeft + kMapWidth + 36;
constexpr int kBarWidth = 24;
constexpr int kTick = 6;
/// Of the lines of the graticule.
constexpr int kDotSpacing = 3;
constexpr Colour kBlack = {0, 0, 0};

class ColourScale {
public:
  explicit ColourScale(std::span<const double> field) {
    for (double value : field) {
      if (std::isfinite(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    if (low > high)
      low = high = 0;
    isSigned = low < 0 && high > 0;
    if (double margin = std::max(1e-6 * std::abs(high), 1e-300); high - low < margin)
      high += high == 0 ? 1 : margin;
  }

  /// 0 at the bottom of the bar and 1 at the top.
  [[nodiscard]] double getValue(double height) const { return std::lerp(low, high, height); }
  [[nodiscard]] double getHeight(double value) const {
    return (value / 2 - low / 2) / (high / 2 - low / 2);
  }

  [[nodiscard]] Colour getColour(double value) const {
    using Ramp = std::array<Colour, 5>;
    constexpr Ramp kSigned = {
        {{12, 44, 110}, {84, 150, 205}, {248, 246, 240}, {226, 124, 84}, {120, 10, 30}}};
    constexpr Ramp kRising = {
        {{40, 20, 80}, {50, 90, 150}, {40, 150, 140}, {130, 200, 90}, {250, 235, 90}}};
    if (!std::isfinite(value))
      return {150, 150, 150};
    double place = 4 * (isSigned ? 0.5 + value / std::max(-low, high) / 2 : getHeight(value));
    int segment = std::clamp(int(place), 0, 3);
    const Ramp &ramp = isSigned ? kSigned : kRising;
    Colour colour{};
    for (int i = 0; i < 3; ++i)
      colour[i] = uint8_t(std::lerp(ramp[segment][i], ramp[segment + 1][i], place - segment));
    return colour;
  }

  /// Round numbers within the range.
  [[nodiscard]] std::vector<double> getTicks() const {
    double rough = high / 8 - low / 8;
    double step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
    std::vector<double> ticks;
    for (auto i = int64_t(std::ceil(low / step)); double(i) * step <= high; ++i)
      ticks.push_back(double(i) * step);
    return ticks;
  }

private:
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool isSigned = false;
};

void drawField(Canvas &canvas, std::span<const double> field, const tables::Grid &grid,
               const ColourScale &scale) {
  auto rings = tables::getRings(grid);
  tables::Points points(grid);
  for (int y = 0; y < kMapHeight; ++y) {
    double theta = std::numbers::pi * (y + 0.5) / kMapHeight;
    auto nearest = std::ranges::min_element(rings->colatitudes, {},
                                            [&](double ring) { return std::abs(ring - theta); });
    int64_t ring = nearest - rings->colatitudes.begin();
    for (int x = 0; x < kMapWidth; ++x) {
      // Two more turns keep the column positive.
      int64_t length = grid.getLength(ring);
      int64_t column =
          std::lround(((x + 0.5) / kMapWidth + 2.5) * double(length) - grid.getOffset(ring)) %
          length;
      canvas.fill(kLeft + x, kTop + y, 1, 1, scale.getColour(field[points.find({ring, column})]));
    }
  }
}

std::string nameAngle(int degrees, const char *positive, const char *negative) {
  const char *side = degrees > 0 ? positive : negative;
  return std::to_string(std::abs(degrees)) + "°" + (degrees % 180 == 0 ? "" : side);
}

void drawGraticule(Canvas &canvas) {
  for (int latitude = -90; latitude <= 90; latitude += 30) {
    int y = kTop + (90 - latitude) * kMapHeight / 180;
    std::string label = nameAngle(latitude, "N", "S");
    canvas.fill(kLeft - kTick, y, kTick, 1, kBlack);
    for (int x = 0; x < kMapWidth; x += kDotSpacing)
      canvas.contrast(kLeft + x, y);
    canvas.write(kLeft - 2 * kTick - Canvas::measure(label), y - Canvas::kLetterHeight / 2, label);
  }
  for (int longitude = -180; longitude <= 180; longitude += 60) {
    int x = kLeft + (longitude + 180) * kMapWidth / 360;
    std::string label = nameAngle(longitude, "E", "W");
    canvas.fill(x, kTop + kMapHeight, 1, kTick, kBlack);
    for (int y = 0; y < kMapHeight; y += kDotSpacing)
      canvas.contrast(x, kTop + y + 1);
    canvas.write(x - Canvas::measure(label) / 2, kTop + kMapHeight + 2 * kTick, label);
  }
}

void drawColourBar(Canvas &canvas, const ColourScale &scale, const std::string &caption) {
  int widest = 0;
  for (int y = 0; y < kMapHeight; ++y)
    canvas.fill(kBarLeft, kTop + y, kBarWidth, 1,
                scale.getColour(scale.getValue(1 - (y + 0.5) / kMapHeight)));
  for (double tick : scale.getTicks()) {
    int y = kTop + int((1 - scale.getHeight(tick)) * kMapHeight);
    std::ostringstream label;
    label.precision(8);
    label << tick;
    canvas.fill(kBarLeft + kBarWidth, y, kTick, 1, kBlack);
    canvas.write(kBarLeft + kBarWidth + 2 * kTick, y - Canvas::kLetterHeight / 2, label.str());
    widest = std::max(widest, Canvas::measure(label.str()));
  }
  std::string shown = Canvas::shorten(caption, kMapHeight);
  canvas.writeUpwards(kBarLeft + kBarWidth + 4 * kTick + widest,
                      kTop + (kMapHeight + Canvas::measure(shown)) / 2, shown);
}

} // namespace

std::string plotMap(std::span<const double> field, const tables::Grid &grid,
                    const Captions &captions) {
  constexpr int kTitleDot = 3;
  Canvas canvas(kBarLeft + kBarWidth + 16 * Canvas::kLetterWidth, kTop + kMapHeight + 40);
  canvas.fill(kLeft - 1, kTop - 1, kMapWidth + 2, kMapHeight + 2, kBlack);
  canvas.fill(kBarLeft - 1, kTop - 1, kBarWidth + 2, kMapHeight + 2, kBlack);
  ColourScale scale(field);
  drawField(canvas, field, grid, scale);
  drawGraticule(canvas);
  drawColourBar(canvas, scale, captions.colourBar);
  canvas.write(kLeft, 14, Canvas::shorten(captions.title, kMapWidth * Canvas::kDot / kTitleDot),
               kTitleDot);
  canvas.write(kLeft, 48, Canvas::shorten(captions.details, kMapWidth));
  return canvas.encodePng();
}

} // namespace sphere::run
