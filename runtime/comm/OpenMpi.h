// The few entry points of Open MPI that sphere calls. The library is loaded on first use, so that
// one build runs with or without it; its handles are pointers, so no header is needed either.

#pragma once

#include <string>

namespace sphere::runtime {

struct OpenMpi {
  using Handle = void *;

  /// Throws Error, saying why, if Open MPI cannot be used in this process.
  static const OpenMpi &get();

  /// Throws Error unless `code` means success.
  void check(int code, const char *what) const;

  static constexpr int kAnySource = -1;
  static constexpr int kThreadMultiple = 3;

  Handle world, nullCommunicator, byte, returnErrors;
  int (*initialized)(int *flag);
  int (*finalized)(int *flag);
  int (*initThread)(int *argc, char ***argv, int required, int *provided);
  int (*finalize)();
  int (*errorString)(int code, char *text, int *length);
  int (*commRank)(Handle communicator, int *rank);
  int (*commSize)(Handle communicator, int *size);
  int (*commIdup)(Handle communicator, Handle *copy, Handle *request);
  int (*commFree)(Handle *communicator);
  int (*commSetErrhandler)(Handle communicator, Handle handler);
  int (*isend)(const void *data, int count, Handle type, int to, int tag, Handle communicator,
               Handle *request);
  int (*irecv)(void *data, int count, Handle type, int from, int tag, Handle communicator,
               Handle *request);
  int (*test)(Handle *request, int *isDone, void *status);
  int (*cancel)(Handle *request);
  int (*requestFree)(Handle *request);
};

} // namespace sphere::runtime
