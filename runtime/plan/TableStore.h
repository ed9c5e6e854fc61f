#pragma once

#include "runtime/HostBuffer.h"
#include "runtime/plan/Plan.h"

namespace sphere::runtime {

/// Builds `table`, or shares it with the programs of this process that hold it already.
std::shared_ptr<const HostBuffer> acquireTable(const Table &table);
/// Null unless some program holds it.
std::shared_ptr<const HostBuffer> findTable(const tables::Recipe &recipe);

} // namespace sphere::runtime
