// The values of "key=value" options. Each function throws Error, naming the key, for a bad one.

#pragma once

#include "runtime/Spelling.h"

namespace sphere {

/// Finite, and not negative.
double parseNumber(const std::string &key, const std::string &value);
/// A number of bytes, or of kB, MB, GB or TB, as in "1.5GB".
int64_t parseBytes(const std::string &key, const std::string &value);
/// In [0, 1).
double parseFraction(const std::string &key, const std::string &value);

} // namespace sphere
