#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sphere::run {

using Colour = std::array<uint8_t, 3>;

/// A white picture to draw on. Whatever falls outside it is dropped.
class Canvas {
public:
  static constexpr int kLetterWidth = 12;
  static constexpr int kLetterHeight = 14;

  Canvas(int width, int height);

  void fill(int left, int top, int width, int height, Colour colour);
  /// Knows the characters of numbers and the compass points.
  void write(int left, int top, std::string_view text);

  [[nodiscard]] std::string encodePng() const;

private:
  int columns, rows;
  std::vector<Colour> pixels;
};

} // namespace sphere::run
