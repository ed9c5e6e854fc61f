// The processor of this machine, or a named one. The passes and the CPU back end see only the few
// facts that `describe` puts into the target attribute. LLVM then turns their code into the
// processor's own instructions.

#pragma once

#include "runtime/cpu/Processor.h"

#include <cstdint>
#include <string>

namespace mlir {
class MLIRContext;
}

namespace sphere {
class TargetAttr;
enum class MatrixUnit : uint32_t;
enum class Rounding : uint32_t;
} // namespace sphere

namespace sphere::cpu {

struct Target {
  static Target detectHost();
  /// It is portable. Throws Error for an unknown name.
  static Target findNamed(const std::string &name);
  [[nodiscard]] Target makePortable() const;
  /// Only a portable target needs no more than this.
  [[nodiscard]] runtime::ProcessorNeeds getNeeds() const;
  TargetAttr describe(mlir::MLIRContext *context, Rounding precision) const;
  /// Takes the vectors that the unit needs, too.
  void setMatrixUnit(MatrixUnit unit);
  /// Returns whether the processor lacks the matrix unit, so that a software model stands in.
  [[nodiscard]] bool modelsMatrixUnit() const;

  std::string triple;
  std::string name;
  std::string features;
  /// These two shape the register tiles. Any power of two from 16 to 64 and any count from 16
  /// give right results on any processor, which lets one machine test the shapes of all.
  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  /// This is set if one core reads the shared cache little faster than memory, as on a Xeon.
  bool hasSlowFarCache = false;
  /// The kernels use the first, and the processor offers the second and those before it.
  MatrixUnit matrixUnit{};
  MatrixUnit bestMatrixUnit{};
  /// The code is tuned for `name`, but uses only features that the runtime can check for.
  bool isPortable = false;
};

} // namespace sphere::cpu
