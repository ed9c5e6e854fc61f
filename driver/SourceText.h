#pragma once

#include "llvm/ADT/StringRef.h"

namespace sphere {

/// A graph as an editor saved it, as UTF-8 without a byte-order mark and with "\n" between lines.
/// Throws Error, naming the source, for text that is marked as UTF-16 but is not.
std::string decodeSource(llvm::StringRef bytes, llvm::StringRef sourceName);

} // namespace sphere
