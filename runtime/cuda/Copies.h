// Runs the copies of a plan's exchanges on the device.

#pragma once

#include "runtime/cuda/Context.h"

namespace sphere::runtime::cuda {

using Resolver = std::function<void *(const BufferRef &)>;

class Copies {
public:
  /// `kernel` is that of kernels/CopyBlocks.cuh. `plan` must outlive this.
  Copies(const Plan &plan, Context &context, Resource kernel);

  /// `moves` is one of the plan's lists.
  void run(const std::vector<Move> &moves, const Resolver &resolve, Handle stream) const;

private:
  struct Layout {
    int64_t position;
    int64_t units;
  };

  Resource kernel;
  Resource encoded;
  std::map<const Move *, Layout> layouts;
};

} // namespace sphere::runtime::cuda
