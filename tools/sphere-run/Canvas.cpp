#include "tools/sphere-run/Canvas.h"

#include "runtime/Error.h"

#include <algorithm>

#include <png.h>

namespace sphere::run {
namespace {

/// Seven rows of five dots, the leftmost in the highest bit.
struct Glyph {
  char letter;
  std::array<uint8_t, 7> rows;
};

constexpr auto kGlyphs = std::to_array<Glyph>({
    {'0', {14, 17, 17, 17, 17, 17, 14}},
    {'1', {4, 12, 4, 4, 4, 4, 14}},
    {'2', {14, 17, 1, 2, 4, 8, 31}},
    {'3', {30, 1, 1, 14, 1, 1, 30}},
    {'4', {2, 6, 10, 18, 31, 2, 2}},
    {'5', {31, 16, 30, 1, 1, 17, 14}},
    {'6', {14, 16, 16, 30, 17, 17, 14}},
    {'7', {31, 1, 2, 4, 4, 8, 8}},
    {'8', {14, 17, 17, 14, 17, 17, 14}},
    {'9', {14, 17, 17, 15, 1, 1, 14}},
    {'-', {0, 0, 0, 31, 0, 0, 0}},
    {'+', {0, 4, 4, 31, 4, 4, 0}},
    {'.', {0, 0, 0, 0, 0, 12, 12}},
    {'e', {0, 0, 14, 17, 31, 16, 14}},
    {'N', {17, 25, 25, 21, 19, 19, 17}},
    {'S', {15, 16, 16, 14, 1, 1, 30}},
    {'E', {31, 16, 16, 30, 16, 16, 31}},
    {'W', {17, 17, 17, 21, 21, 21, 10}},
});

} // namespace

Canvas::Canvas(int width, int height)
    : columns(width), rows(height), pixels(size_t(width) * height, {255, 255, 255}) {}

void Canvas::fill(int left, int top, int width, int height, Colour colour) {
  for (int y = std::max(top, 0); y < std::min(top + height, rows); ++y)
    for (int x = std::max(left, 0); x < std::min(left + width, columns); ++x)
      pixels[y * columns + x] = colour;
}

void Canvas::write(int left, int top, std::string_view text) {
  for (char letter : text) {
    const Glyph *glyph = std::ranges::find(kGlyphs, letter, &Glyph::letter);
    for (int dot = 0; dot < 35 && glyph != kGlyphs.end(); ++dot)
      if (glyph->rows[dot / 5] >> (4 - dot % 5) & 1)
        fill(left + dot % 5 * 2, top + dot / 5 * 2, 2, 2, {0, 0, 0});
    left += kLetterWidth;
  }
}

std::string Canvas::encodePng() const {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = png_uint_32(columns),
                  .height = png_uint_32(rows),
                  .format = PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, 0);
  if (!png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr))
    throw Error(std::string("cannot encode the picture: ") + image.message);
  bytes.resize(size);
  return bytes;
}

} // namespace sphere::run
