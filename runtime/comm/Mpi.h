#pragma once

#include "runtime/comm/Communicator.h"

namespace sphere::runtime {

/// The MPI tag of the data channel, by which a profiler can tell a run's messages from the others.
inline constexpr int kMpiDataTag = 0;

/// Works on a private copy of `communicator`, an `MPI_Comm`; all its ranks must call. Null means
/// the world, and starts MPI unless the host has. Throws Error.
std::shared_ptr<Communicator> connectMpi(void *communicator, double timeoutSeconds);
/// The same for the integer by which Fortran knows a communicator.
std::shared_ptr<Communicator> connectFortranMpi(int32_t communicator, double timeoutSeconds);

} // namespace sphere::runtime
