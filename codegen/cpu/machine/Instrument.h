#pragma once

namespace llvm {
class Module;
}

namespace sphere::cpu {

inline constexpr bool kChecksAddresses = __has_feature(address_sanitizer);

/// In a build with AddressSanitizer, makes a kernel check its loads and stores too.
void instrument(llvm::Module &kernel);

} // namespace sphere::cpu
