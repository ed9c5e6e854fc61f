#include "tools/sphere-run/Canvas.h"

#include "runtime/Error.h"
#include "tools/sphere-run/Glyphs.h"

#include <algorithm>

#include <png.h>

namespace sphere::run {
namespace {

/// Calls `draw` with the column and the row of each dot.
template <typename Draw> void forEachDot(std::string_view text, Draw draw) {
  int first = 0;
  for (std::string_view letter : splitIntoLetters(text)) {
    Glyph glyph = findGlyph(letter);
    for (int dot = 0; dot < 5 * std::ssize(glyph); ++dot)
      if (glyph[dot / 5] >> (4 - dot % 5) & 1)
        draw(first + dot % 5, dot / 5);
    first += 6;
  }
}

} // namespace

int Canvas::measure(std::string_view text) {
  return int(splitIntoLetters(text).size()) * kLetterWidth;
}

std::string Canvas::shorten(std::string_view text, int width) {
  std::vector<std::string_view> letters = splitIntoLetters(text);
  if (measure(text) <= width)
    return std::string(text);
  letters.resize(width / kLetterWidth - 3);
  std::string kept;
  for (std::string_view letter : letters)
    kept += letter;
  return kept + "...";
}

Canvas::Canvas(int width, int height)
    : columns(width), rows(height), pixels(size_t(width) * height, {255, 255, 255}) {}

void Canvas::fill(int left, int top, int width, int height, Colour colour) {
  for (int y = std::max(top, 0); y < std::min(top + height, rows); ++y)
    for (int x = std::max(left, 0); x < std::min(left + width, columns); ++x)
      pixels[y * columns + x] = colour;
}

void Canvas::contrast(int x, int y) {
  Colour &pixel = pixels[y * columns + x];
  uint8_t grey = pixel[0] + 2 * pixel[1] + pixel[2] > 400 ? 60 : 210;
  pixel = {grey, grey, grey};
}

void Canvas::write(int left, int top, std::string_view text, int dot) {
  forEachDot(text, [&](int x, int y) { fill(left + x * dot, top + y * dot, dot, dot, {0, 0, 0}); });
}

void Canvas::writeUpwards(int left, int bottom, std::string_view text) {
  forEachDot(
      text, [&](int x, int y) { fill(left + y * kDot, bottom - x * kDot, kDot, kDot, {0, 0, 0}); });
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
