#pragma once

#include "dialect/sharding/Layout.h"
#include "runtime/plan/Plan.h"

namespace sphere {

/// Lists the messages of `rank` for a `start`, and adds to `traffic` what every rank sends.
/// `sources` and `targets` hold its operands and the results of its wait. The exchange's part of
/// the staging area starts at `stagingEnd`, which moves past it.
runtime::Exchange emitExchange(StartOp start, Layouts &layouts, int64_t rank,
                               llvm::ArrayRef<runtime::BufferRef> sources,
                               llvm::ArrayRef<runtime::BufferRef> targets, int64_t &stagingEnd,
                               std::vector<int64_t> &traffic);

} // namespace sphere
