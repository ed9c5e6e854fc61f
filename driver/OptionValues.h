// The values of "key=value" options. Each function throws Error, naming the key, for a bad one.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace sphere {

int64_t parseInteger(const std::string &key, const std::string &value, int64_t least, int64_t most);
/// Returns its place in `choices`.
size_t parseChoice(const std::string &key, const std::string &value,
                   llvm::ArrayRef<llvm::StringRef> choices);
/// Finite, and not negative.
double parseNumber(const std::string &key, const std::string &value);
/// A number of bytes, or of kB, MB, GB or TB, as in "1.5GB".
int64_t parseBytes(const std::string &key, const std::string &value);
/// In [0, 1).
double parseFraction(const std::string &key, const std::string &value);

} // namespace sphere
