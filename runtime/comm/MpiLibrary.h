// The few entry points of MPI that sphere calls. The library is loaded on first use, so that one
// build runs with Open MPI, with the family of MPICH, or with neither. Their handles are pointers
// and ints. A word holds either, and is passed as either on the little-endian hosts of sphere.

#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>

namespace sphere::runtime {

struct MpiLibrary {
  /// It must start as 0, since MPICH writes only half of it.
  using Handle = uintptr_t;
  /// Larger than the MPI_Status of either, whose constants for "no status" differ.
  using Status = std::array<int64_t, 8>;
  enum ThreadLevel : uint8_t { kSingle, kFunneled, kSerialized, kMultiple };

  /// The library that this process has loaded, or else the one that suits its launcher. Throws
  /// Error, saying why, if there is none that sphere can use.
  static const MpiLibrary &get();

  /// Throws Error unless `code` means success.
  void check(int code, const char *what) const;
  /// These throw Error for what cannot be a communicator, at which MPI would end the process.
  [[nodiscard]] Handle readCommunicator(void *given) const;
  [[nodiscard]] Handle readFortranCommunicator(int32_t given) const;

  /// To be held around calls once MPI runs. Throws Error if the thread level that the host was
  /// granted forbids this thread to make them.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> takeTurn() const;

  /// "Open MPI" or "MPICH", and the file.
  std::string family, file;
  int anySource;
  Handle world, nullCommunicator, byte, returnErrors;

  int (*initialized)(int *flag);
  int (*finalized)(int *flag);
  int (*initThread)(int *argc, char ***argv, int required, int *provided);
  int (*queryThread)(int *provided);
  int (*isThreadMain)(int *flag);
  int (*finalize)();
  int (*errorString)(int code, char *text, int *length);
  /// Null for MPICH, whose handles are those of Fortran.
  Handle (*commFromFortran)(int32_t communicator);
  int (*commRank)(Handle communicator, int *rank);
  int (*commSize)(Handle communicator, int *size);
  int (*commIsInter)(Handle communicator, int *flag);
  int (*commIdup)(Handle communicator, Handle *copy, Handle *request);
  int (*commFree)(Handle *communicator);
  int (*commSetErrhandler)(Handle communicator, Handle handler);
  int (*isend)(const void *data, int count, Handle type, int to, int tag, Handle communicator,
               Handle *request);
  int (*irecv)(void *data, int count, Handle type, int from, int tag, Handle communicator,
               Handle *request);
  int (*iprobe)(int from, int tag, Handle communicator, int *hasCome, Status *status);
  int (*recv)(void *data, int count, Handle type, int from, int tag, Handle communicator,
              Status *status);
  int (*test)(Handle *request, int *isDone, Status *status);
  int (*cancel)(Handle *request);
  int (*requestFree)(Handle *request);
};

} // namespace sphere::runtime
