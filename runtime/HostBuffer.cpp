#include "runtime/HostBuffer.h"

#include "runtime/Error.h"
#include "runtime/Plan.h"

#include <sys/mman.h>

namespace sphere::runtime {

HostBuffer::HostBuffer(int64_t bytes) {
  size_t used = std::max<size_t>(bytes, 1);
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

void HostBuffer::Unmap::operator()(void *mapping) const { munmap(mapping, bytes); }

} // namespace sphere::runtime
