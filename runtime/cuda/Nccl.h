// NCCL, as the transport of any communicator and as a communicator of its own.

#pragma once

#include "runtime/cuda/Transport.h"

namespace sphere::runtime::cuda {

class Nccl final : public Library {
public:
  static const Nccl &get();

  static constexpr int kInProgress = 7;
  static constexpr int kByte = 1;

  struct Id {
    std::array<char, 128> bytes;
  };
  /// The fields of NCCL 2.14; later versions fill in their own. A communicator that blocks would
  /// wait for a dead rank for ever.
  struct Config {
    size_t size = sizeof(Config);
    unsigned magic = 0xcafebeef;
    unsigned version = 21400;
    int blocking = 0;
    /// This lies in the padding of that version, so it must say "undefined".
    int next = INT32_MIN;
  };

  /// For example "NCCL 2.28.9".
  std::string title;
  /// For example 22809.
  int version = 0;

  /// Says why NCCL may not order this library's messages against the host's, or else nothing.
  [[nodiscard]] std::string findOrderingProblem() const;

  Function<int(int *)> getVersion{this, "ncclGetVersion"};
  Function<const char *(int)> getErrorString{this, "ncclGetErrorString"};
  Function<const char *(Handle)> getLastError{this, "ncclGetLastError"};
  Function<int(Id *)> getUniqueId{this, "ncclGetUniqueId"};
  Function<int(Handle *, int, Id, int, Config *)> initRank{this, "ncclCommInitRankConfig"};
  Function<int(Handle, int, int, Handle *, Config *)> split{this, "ncclCommSplit"};
  Function<int(Handle, int *)> getSize{this, "ncclCommCount"};
  Function<int(Handle, int *)> getRank{this, "ncclCommUserRank"};
  Function<int(Handle, int *)> getDevice{this, "ncclCommCuDevice"};
  Function<int(Handle, int *)> getAsyncError{this, "ncclCommGetAsyncError"};
  Function<int(Handle)> finalise{this, "ncclCommFinalize"};
  Function<int(Handle)> destroy{this, "ncclCommDestroy"};
  Function<int(Handle)> abort{this, "ncclCommAbort"};
  Function<int()> startGroup{this, "ncclGroupStart"};
  Function<int()> endGroup{this, "ncclGroupEnd"};
  Function<int(const void *, size_t, int, int, Handle, Handle)> send{this, "ncclSend"};
  Function<int(void *, size_t, int, int, Handle, Handle)> receive{this, "ncclRecv"};

private:
  Nccl();
  [[nodiscard]] std::string describe(int status) const override;
};

// All ranks call these, with `context` current.
std::shared_ptr<Transport> joinNccl(Communicator &communicator, Context &context,
                                    const Nccl::Id &id);
/// Works on a private copy of `parent`, an `ncclComm_t`, which it can abort without harm to the
/// host.
std::shared_ptr<Transport> copyNccl(Communicator &communicator, Context &context, Handle parent);

// Communicators that need no MPI: their agreements go over NCCL too. All ranks call these.
std::shared_ptr<Communicator> connectNccl(const Nccl::Id &id, int rank, int size,
                                          std::optional<int> device, double timeoutSeconds);
std::shared_ptr<Communicator> connectNccl(Handle parent, double timeoutSeconds);

} // namespace sphere::runtime::cuda
