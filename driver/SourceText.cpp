#include "driver/SourceText.h"

#include "runtime/Error.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/ConvertUTF.h"

namespace sphere {

std::string decodeSource(llvm::StringRef bytes, llvm::StringRef sourceName) {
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
