// The few entry points of libnetcdf that sphere calls. The library is loaded on first use, so that
// sphere starts quickly and works without it. It is never given a name that a user chose, since it
// would take some for addresses on the network.

#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace sphere::files {

struct NetCdfLibrary {
  /// Throws Error if it cannot be loaded.
  static const NetCdfLibrary &get();

  /// Calls an entry point and returns its status. The library is not safe across threads.
  template <typename Function, typename... Arguments>
  static int attempt(Function NetCdfLibrary::*function, Arguments... arguments) {
    const NetCdfLibrary &library = get();
    std::unique_lock turn = library.takeTurn();
    return (library.*function)(arguments...);
  }
  /// The same, but a failure throws Error.
  template <typename Function, typename... Arguments>
  static void call(Function NetCdfLibrary::*function, Arguments... arguments) {
    check(attempt(function, arguments...));
  }
  static void check(int status);

  static constexpr int kLongestName = 256;
  static constexpr size_t kMostFilters = 32;
  /// The filters before this one are built into HDF5.
  static constexpr unsigned kFirstPlugin = 256;
  static constexpr int kGlobal = -1;
  static constexpr size_t kUnlimited = 0;
  enum Type : uint8_t {
    kByte = 1,
    kChar,
    kShort,
    kInt,
    kFloat,
    kDouble,
    kUnsignedByte,
    kUnsignedShort,
    kUnsignedInt,
    kLong,
    kUnsignedLong,
    kString
  };
  enum Mode : uint16_t {
    kLargeVariables = 0x20,
    kNoFill = 0x100,
    kLargeOffsets = 0x200,
    kVersion4 = 0x1000
  };
  struct Memory {
    size_t size;
    void *bytes;
    int flags;
  };

  const char *(*describeError)(int status);
  int (*openMemory)(const char *path, int mode, size_t size, void *memory, int *file);
  int (*close)(int file);
  int (*listGroups)(int group, int *count, int *children);
  int (*getGroupName)(int group, char *name);
  int (*countVariables)(int group, int *count);
  int (*getVariableName)(int group, int variable, char *name);
  int (*getType)(int group, int variable, int *type);
  int (*getRank)(int group, int variable, int *rank);
  int (*getDimensions)(int group, int variable, int *dimensions);
  int (*getDimension)(int group, int dimension, char *name, size_t *length);
  int (*getAttribute)(int group, int variable, const char *name, int *type, size_t *length);
  int (*readNumbers)(int group, int variable, const char *name, double *values);
  int (*readText)(int group, int variable, const char *name, char *text);
  int (*readStrings)(int group, int variable, const char *name, char **strings);
  int (*freeStrings)(size_t count, char **strings);
  int (*setChunkCache)(int group, int variable, size_t bytes, size_t slots, float preemption);
  int (*read)(int group, int variable, const size_t *start, const size_t *count, double *values);
  int (*readWhole)(int group, int variable, void *values);

  int (*create)(const char *path, int mode, size_t initialBytes, size_t *blockBytes, int *file);
  int (*createMemory)(const char *path, int mode, size_t size, int *file);
  int (*closeMemory)(int file, Memory *memory);
  int (*abort)(int file);
  int (*setFill)(int file, int mode, int *earlier);
  int (*defineDimension)(int file, const char *name, size_t length, int *dimension);
  int (*defineVariable)(int file, const char *name, int type, int rank, const int *dimensions,
                        int *variable);
  int (*writeText)(int file, int variable, const char *name, size_t length, const char *text);
  int (*writeNumbers)(int file, int variable, const char *name, int type, size_t length,
                      const double *values);
  int (*writeWhole)(int file, int variable, const void *values);
  int (*endDefinitions)(int file);
  int (*flush)(int file);
  int (*write)(int file, int variable, const size_t *start, const size_t *count,
               const void *values);

  /// Null before libnetcdf 4.8.
  int (*listFilters)(int group, int variable, size_t *count, unsigned *filters);
  /// Of HDF5; null if libnetcdf was built without it.
  int (*setErrorPrinter)(int64_t stack, void *printer, void *data);

private:
  [[nodiscard]] std::unique_lock<std::mutex> takeTurn() const;
};

} // namespace sphere::files
