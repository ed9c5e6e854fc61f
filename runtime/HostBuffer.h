#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace sphere::runtime {

inline constexpr int64_t kHugePage = int64_t(2) << 20;

/// Zeroed, page-aligned memory. Large buffers ask for huge pages, which makes their first touch
/// several times cheaper.
class HostBuffer {
public:
  HostBuffer() = default;
  /// Throws Error if the system refuses.
  explicit HostBuffer(int64_t bytes);

  [[nodiscard]] std::byte *data() const { return start; }
  template <typename T> [[nodiscard]] T *as() const { return reinterpret_cast<T *>(start); }

private:
  struct Unmap {
    size_t bytes;
    void operator()(void *mapping) const;
  };
  std::unique_ptr<void, Unmap> mapping;
  std::byte *start = nullptr;
};

/// Throws Error, naming `purpose`, if `bytes` is more than this machine has. Overcommitted memory
/// would instead get the process killed at first touch.
void checkMemoryFits(int64_t bytes, const std::string &purpose);

} // namespace sphere::runtime
