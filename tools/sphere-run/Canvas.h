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
  /// The usual side of the dots of a letter, and the size of a capital with its space.
  static constexpr int kDot = 2;
  static constexpr int kLetterWidth = 6 * kDot;
  static constexpr int kLetterHeight = 7 * kDot;

  static int measure(std::string_view text);
  /// Ends a text that is wider than `width` with dots.
  static std::string shorten(std::string_view text, int width);

  Canvas(int width, int height);

  void fill(int left, int top, int width, int height, Colour colour);
  /// Makes a light pixel dark, and a dark one light.
  void contrast(int x, int y);
  // Texts are in UTF-8.
  void write(int left, int top, std::string_view text, int dot = kDot);
  void writeUpwards(int left, int bottom, std::string_view text);

  [[nodiscard]] std::string encodePng() const;

private:
  int columns, rows;
  std::vector<Colour> pixels;
};

} // namespace sphere::run
