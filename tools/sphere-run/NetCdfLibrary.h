// The few entry points of libnetcdf that the reader calls. The library is loaded on first use, so
// that sphere-run starts quickly and works without it.

#pragma once

#include <cstddef>

namespace sphere::run {

struct NetCdfLibrary {
  /// Throws Error if it cannot be loaded.
  static const NetCdfLibrary &get();

  /// Throws Error unless `code` means success.
  void check(int code) const;

  static constexpr int kLongestName = 256;

  const char *(*describeError)(int code);
  int (*openMemory)(const char *path, int mode, size_t size, void *memory, int *file);
  int (*close)(int file);
  int (*countVariables)(int file, int *count);
  int (*getVariableName)(int file, int variable, char *name);
  int (*getRank)(int file, int variable, int *rank);
  int (*getDimensions)(int file, int variable, int *dimensions);
  int (*getLength)(int file, int dimension, size_t *length);
  int (*getAttributeLength)(int file, int variable, const char *name, size_t *length);
  int (*getAttribute)(int file, int variable, const char *name, double *values);
  int (*read)(int file, int variable, const size_t *start, const size_t *count, double *values);
};

} // namespace sphere::run
