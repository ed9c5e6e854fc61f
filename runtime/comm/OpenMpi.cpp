#include "runtime/comm/OpenMpi.h"

#include "runtime/Error.h"

#include <array>
#include <cstdlib>

#include <dlfcn.h>

namespace sphere::runtime {
namespace {

/// The global scope comes first: it has the host's own MPI, and any profiler that wraps it.
template <typename Pointer> void bind(Pointer &pointer, const char *name) {
  pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  if (!pointer)
    throw Error(std::string("the MPI library in this process lacks ") + name +
                "; sphere works with Open MPI 3 or later");
}

OpenMpi load() {
  const char *chosen = std::getenv("SPHERE_MPI_LIBRARY");
  if (!dlsym(RTLD_DEFAULT, "PMPI_Init") &&
      !dlopen(chosen && *chosen ? chosen : "libmpi.so.40", RTLD_NOW | RTLD_GLOBAL))
    throw Error(std::string("cannot load Open MPI: ") + dlerror() +
                "; install it, or set SPHERE_MPI_LIBRARY to its libmpi.so");
  OpenMpi mpi{};
  bind(mpi.world, "ompi_mpi_comm_world");
  bind(mpi.nullCommunicator, "ompi_mpi_comm_null");
  bind(mpi.byte, "ompi_mpi_byte");
  bind(mpi.returnErrors, "ompi_mpi_errors_return");
  bind(mpi.initialized, "MPI_Initialized");
  bind(mpi.finalized, "MPI_Finalized");
  bind(mpi.initThread, "MPI_Init_thread");
  bind(mpi.finalize, "MPI_Finalize");
  bind(mpi.errorString, "MPI_Error_string");
  bind(mpi.commRank, "MPI_Comm_rank");
  bind(mpi.commSize, "MPI_Comm_size");
  bind(mpi.commIdup, "MPI_Comm_idup");
  bind(mpi.commFree, "MPI_Comm_free");
  bind(mpi.commSetErrhandler, "MPI_Comm_set_errhandler");
  bind(mpi.isend, "MPI_Isend");
  bind(mpi.irecv, "MPI_Irecv");
  bind(mpi.test, "MPI_Test");
  bind(mpi.cancel, "MPI_Cancel");
  bind(mpi.requestFree, "MPI_Request_free");
  return mpi;
}

} // namespace

const OpenMpi &OpenMpi::get() {
  static const OpenMpi mpi = load();
  return mpi;
}

void OpenMpi::check(int code, const char *what) const {
  if (code == 0)
    return;
  std::array<char, 1024> text{};
  int length = 0;
  errorString(code, text.data(), &length);
  throw Error(std::string("MPI failed to ") + what + ": " + text.data());
}

} // namespace sphere::runtime
