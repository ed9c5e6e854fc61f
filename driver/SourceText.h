// A graph comes as the text that some editor saved, or as MLIR's bytecode. MLIR's reader trusts
// bytecode, and may crash on a changed bit or read another graph. So sphere writes a checksum into
// the field that names the bytecode's producer, where other tools ignore it.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace sphere {

/// Returns text as UTF-8 without a byte-order mark and with "\n" between lines, and bytecode as it
/// is. Throws Error, naming the source, for text that is marked as UTF-16 but is not, and for
/// bytecode that does not match its checksum.
std::string decodeSource(llvm::StringRef bytes, llvm::StringRef sourceName);

std::string addChecksum(llvm::StringRef bytecode);

} // namespace sphere
