// A small font of dots, so that a plot needs no font on the machine.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace sphere::run {

/// Rows of five dots, the leftmost in the highest bit. The last two lie below the line.
using Glyph = std::array<uint8_t, 9>;

/// Gives the bytes of each character of a text in UTF-8.
std::vector<std::string_view> splitIntoLetters(std::string_view text);

/// The font has ASCII and a few signs of units. Any other character is a box.
Glyph findGlyph(std::string_view letter);

} // namespace sphere::run
