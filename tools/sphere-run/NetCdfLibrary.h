// The few entry points of libnetcdf that the reader calls. The library is loaded on first use, so
// that sphere-run starts quickly and works without it.

#pragma once

#include <cstddef>
#include <cstdint>

namespace sphere::run {

struct NetCdfLibrary {
  /// Throws Error if it cannot be loaded.
  static const NetCdfLibrary &get();

  /// Throws Error unless `code` means success.
  void check(int code) const;

  static constexpr int kLongestName = 256;
  enum Type : uint8_t {
    kShort = 3,
    kInt = 4,
    kFloat = 5,
    kDouble = 6,
    kUnsignedShort = 8,
    kUnsignedInt = 9,
    kLong = 10,
    kUnsignedLong = 11
  };

  const char *(*describeError)(int code);
  int (*openMemory)(const char *path, int mode, size_t size, void *memory, int *file);
  int (*close)(int file);
  int (*countVariables)(int file, int *count);
  int (*getVariableName)(int file, int variable, char *name);
  int (*getType)(int file, int variable, int *type);
  int (*getRank)(int file, int variable, int *rank);
  int (*getDimensions)(int file, int variable, int *dimensions);
  int (*getLength)(int file, int dimension, size_t *length);
  int (*getAttributeLength)(int file, int variable, const char *name, size_t *length);
  int (*getAttribute)(int file, int variable, const char *name, double *values);
  int (*read)(int file, int variable, const size_t *start, const size_t *count, double *values);
};

} // namespace sphere::run
