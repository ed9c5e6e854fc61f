#include "runtime/saved/Format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sphere::saved {

uint64_t hashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string identifyRuntime() {
  return SPHERE_VERSION "+"
#include "RuntimeDigest.inc"
      ;
}

} // namespace sphere::saved
