// Links object files for any processor into one block of code, which runs at any address without
// being written to. It calls the C library through the table that saved/Format.h describes.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sphere::cpu {

/// Addresses are those of a saved file.
struct LinkedKernels {
  struct Function {
    std::string name;
    uint64_t address, bytes;
  };

  std::string code;
  /// One for each object file.
  std::vector<uint64_t> entries;
  /// The names for the table.
  std::vector<std::string> imports;
  /// For profilers.
  std::vector<Function> functions;
};

/// Throws Error.
LinkedKernels linkKernels(std::span<const std::string> objects);

} // namespace sphere::cpu
