#pragma once

#include <cstdint>
#include <string>

namespace sphere::cpu {

/// The processor that kernels are generated for.
struct Target {
  static Target detectHost();

  std::string triple;
  std::string name;
  std::string features;
  /// These two shape the register tiles. Any power of two from 16 to 64 and any count from 16
  /// give right results on any processor, which lets one machine test the shapes of all.
  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  /// One core of a Xeon reads the shared cache little faster than memory.
  bool hasSlowFarCache = false;
};

} // namespace sphere::cpu
