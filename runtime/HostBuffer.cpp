#include "runtime/HostBuffer.h"

#include "runtime/Error.h"
#include "runtime/plan/Plan.h"

#include <cstring>

#include <sys/mman.h>

namespace sphere::runtime {

constexpr bool kIsSanitized = __has_feature(address_sanitizer);
constexpr size_t kPage = 4096;

HostBuffer::HostBuffer(int64_t bytes) {
  size_t used = std::max<size_t>(bytes, 1);
  // The sanitizer knows the bounds only of what the allocator gives.
  if constexpr (kIsSanitized) {
    void *block = nullptr;
    if (posix_memalign(&block, kPage, used) != 0)
      throw std::bad_alloc();
    mapping = {std::memset(block, 0, used), Unmap{used}};
    start = static_cast<std::byte *>(block);
    return;
  }
  bool isLarge = used >= kHugePage / 2;
  if (isLarge)
    used = (used + kHugePage - 1) / kHugePage * kHugePage;
  size_t mapped = used + (isLarge ? kHugePage : 0);
  void *address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    throw Error("out of memory: cannot allocate " + formatQuantity(double(bytes), "B"));
  mapping = {address, Unmap{mapped}};
  if (isLarge) {
    std::align(kHugePage, used, address, mapped);
    madvise(address, used, MADV_HUGEPAGE);
  }
  start = static_cast<std::byte *>(address);
}

void HostBuffer::Unmap::operator()(void *mapping) const {
  if constexpr (kIsSanitized)
    std::free(mapping);
  else
    munmap(mapping, bytes);
}

} // namespace sphere::runtime
