#include "api/c/Boundary.h"
#include "runtime/comm/Host.h"
#include "runtime/comm/Mpi.h"
#include "runtime/comm/Threads.h"
#include "runtime/cuda/Nccl.h"

using namespace sphere;
using namespace sphere::c;

static double readTimeout(double seconds) {
  return seconds == 0 ? runtime::kDefaultTimeoutSeconds : seconds;
}

sphere_error *sphere_communicator_create_mpi(void *mpi_comm, double timeout_seconds,
                                             sphere_communicator **communicator) {
  return guard([&] {
    sphere_communicator *&result = require(communicator, "communicator");
    result = new sphere_communicator{runtime::connectMpi(mpi_comm, readTimeout(timeout_seconds))};
  });
}

sphere_error *sphere_communicator_create_mpi_fortran(int32_t mpi_comm, double timeout_seconds,
                                                     sphere_communicator **communicator) {
  return guard([&] {
    sphere_communicator *&result = require(communicator, "communicator");
    result =
        new sphere_communicator{runtime::connectFortranMpi(mpi_comm, readTimeout(timeout_seconds))};
  });
}

sphere_error *sphere_communicator_create_threads(int32_t size, double timeout_seconds,
                                                 sphere_communicator **communicators) {
  return guard([&] {
    require(communicators, "communicators");
    std::vector<std::unique_ptr<sphere_communicator>> made;
    for (auto &end : runtime::connectThreads(size, readTimeout(timeout_seconds)))
      made.push_back(std::make_unique<sphere_communicator>(end));
    for (auto &communicator : made)
      *communicators++ = communicator.release();
  });
}

/// For the PyTorch layers; no header declares it.
extern "C" SPHERE_API sphere_error *sphere_internal_connect_host(
    int32_t rank, int32_t size, decltype(runtime::HostTransport::start) start,
    decltype(runtime::HostTransport::finish) finish, sphere_communicator **communicator) {
  return guard([&] {
    sphere_communicator *&result = require(communicator, "communicator");
    result = new sphere_communicator{runtime::connectHost(rank, size, {start, finish})};
  });
}

sphere_error *sphere_nccl_create_id(sphere_nccl_id *id) {
  return guard([&] {
    sphere_nccl_id &result = require(id, "id");
    runtime::cuda::Nccl::Id made{};
    runtime::cuda::Nccl::get().getUniqueId(&made);
    result = std::bit_cast<sphere_nccl_id>(made);
  });
}

sphere_error *sphere_communicator_create_nccl(const sphere_nccl_id *id, int32_t rank, int32_t size,
                                              int32_t device, double timeout_seconds,
                                              sphere_communicator **communicator) {
  return guard([&] {
    sphere_communicator *&result = require(communicator, "communicator");
    result = new sphere_communicator{runtime::cuda::connectNccl(
        std::bit_cast<runtime::cuda::Nccl::Id>(require(id, "id")), rank, size,
        device == -1 ? std::nullopt : std::optional(device), readTimeout(timeout_seconds))};
  });
}

sphere_error *sphere_communicator_copy_nccl(void *nccl_comm, double timeout_seconds,
                                            sphere_communicator **communicator) {
  return guard([&] {
    sphere_communicator *&result = require(communicator, "communicator");
    require(static_cast<char *>(nccl_comm), "nccl_comm");
    result = new sphere_communicator{
        runtime::cuda::connectNccl(nccl_comm, readTimeout(timeout_seconds))};
  });
}

void sphere_communicator_destroy(sphere_communicator *communicator) { delete communicator; }

int32_t sphere_communicator_rank(const sphere_communicator *communicator) {
  return communicator ? communicator->end->getRank() : 0;
}

int32_t sphere_communicator_size(const sphere_communicator *communicator) {
  return communicator ? communicator->end->getSize() : 0;
}

int64_t sphere_communicator_bytes_sent(const sphere_communicator *communicator) {
  return communicator ? communicator->end->getBytesSent() : 0;
}

void sphere_communicator_abort(sphere_communicator *communicator, const char *reason) {
  if (communicator)
    communicator->end->abort(reason ? reason : "the host gave up");
}
