#include "passes/schedule/cpu/Target.h"

#include "dialect/ir/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace sphere::cpu {

/// Linux kills a process that uses AMX's tiles without having asked. It refuses if it is older than
/// 5.16, or if a thread has a signal stack that is too small for them.
static bool requestTiles() {
#ifdef SYS_arch_prctl
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

Target Target::detectHost() {
  llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> features;
  for (const auto &feature : has)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);

  Target target{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
                llvm::join(features, ",")};
  if (has.lookup("avx"))
    target.vectorBytes = has.lookup("avx512f") ? 64 : 32;
  if (has.lookup("avx512f") || llvm::Triple(target.triple).isAArch64())
    target.vectorRegisters = 32;
  target.hasSlowFarCache = has.lookup("avx512f") && !target.name.starts_with("znver");
  if (has.lookup("avx512bf16") && has.lookup("avx512bw"))
    target.bestMatrixUnit =
        has.lookup("amx-bf16") && requestTiles() ? MatrixUnit::Amx : MatrixUnit::Avx512Bf16;
  target.matrixUnit = target.bestMatrixUnit;
  return target;
}

void Target::setMatrixUnit(MatrixUnit unit) {
  matrixUnit = unit;
  if (unit != MatrixUnit::None) {
    vectorBytes = 64;
    vectorRegisters = 32;
  }
}

bool Target::modelsMatrixUnit() const { return matrixUnit > bestMatrixUnit; }

TargetAttr Target::describe(mlir::MLIRContext *context, Rounding precision) const {
  MatrixUnit unit = vectorBytes == 64 && vectorRegisters == 32 ? matrixUnit : MatrixUnit::None;
  return TargetAttr::get(context, BackEnd::Cpu, vectorBytes, vectorRegisters, hasSlowFarCache, unit,
                         /*arch=*/0, precision, /*wide_indices=*/false, /*card=*/{});
}

} // namespace sphere::cpu
