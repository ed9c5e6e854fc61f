#include "driver/SourceText.h"

#include "runtime/Error.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/Support/xxhash.h"

namespace sphere {

/// The magic number and the version. The producer follows, and ends in a zero.
constexpr size_t kProducerStart = 5;

std::string addChecksum(llvm::StringRef bytecode) {
  std::string head = bytecode.take_front(kProducerStart).str();
  std::string body = bytecode.substr(bytecode.find('\0', kProducerStart)).str();
  return head + "sphere " + llvm::utohexstr(llvm::xxh3_64bits(head + body)) + body;
}

std::string decodeSource(llvm::StringRef bytes, llvm::StringRef sourceName) {
  if (mlir::isBytecode({bytes, sourceName})) {
    if (llvm::StringRef("sphere ").starts_with(bytes.substr(kProducerStart, 7)) &&
        addChecksum(bytes) != bytes)
      throw Error(sourceName.str() +
                  ": error: the bytecode is damaged or cut short; write it again");
    return bytes.str();
  }
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()})) {
    // The conversion needs the alignment of a fresh allocation.
    if (!llvm::convertUTF16ToUTF8String(std::vector(bytes.begin(), bytes.end()), converted))
      throw Error(sourceName.str() +
                  ": error: it is marked as UTF-16, but is not; save it as UTF-8");
    bytes = converted;
  }
  bytes.consume_front("\xEF\xBB\xBF");
  std::string text;
  text.reserve(bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i)
    if (!bytes.substr(i).starts_with("\r\n"))
      text += bytes[i] == '\r' ? '\n' : bytes[i];
  return text;
}

} // namespace sphere
