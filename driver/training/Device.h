#pragma once

#include "driver/Program.h"

namespace sphere::training {

/// Where a loaded program runs: a GPU, or the host itself. Every call waits for its work.
class Device {
public:
  using Memory = std::shared_ptr<void>;

  /// A tensor of a run. One that is not resident lies in host memory.
  struct Buffer {
    void *data;
    bool isResident;
  };

  explicit Device(const Program &program);

  /// Holds zeros.
  Memory allocate(const runtime::TensorInfo &tensor);
  /// Empty `bytes` stand for zeros.
  void write(const Memory &memory, const runtime::TensorInfo &tensor, std::string_view bytes);
  std::string read(const Memory &memory, const runtime::TensorInfo &tensor);

  /// Timing slows a GPU down, so there the timeline is empty except in runs 1, 2, 4, ... that want
  /// it.
  runtime::Timeline run(Program &program, const std::vector<Buffer> &inputs,
                        const std::vector<Buffer> &outputs, bool wantsTimes);

private:
  /// Null for the host.
  runtime::cuda::Context *context;
  runtime::cuda::Resource stream;
  std::map<const Program *, uint64_t> runs;
};

} // namespace sphere::training
