// A rank's elements keep the order that they have in the global tensor, so any stretch of a file is
// one stretch of each rank's memory. Positions are row-major.

#pragma once

#include "runtime/plan/Plan.h"

#include <functional>

namespace sphere::run {

/// The number of elements of `part` that come before `position` of the global tensor.
int64_t countBefore(const runtime::TensorInfo &part, int64_t position);

/// Cuts the positions `local` into rows, and visits each with the global position of its start.
void forEachRow(const runtime::TensorInfo &part, Interval local,
                const std::function<void(Interval local, int64_t global)> &visit);

} // namespace sphere::run
