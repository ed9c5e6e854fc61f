#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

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

} // namespace sphere::runtime
