#include "passes/schedule/cpu/Target.h"

#include "dialect/ir/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace sphere::cpu {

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
  return target;
}

TargetAttr Target::describe(mlir::MLIRContext *context) const {
  return TargetAttr::get(context, BackEnd::Cpu, vectorBytes, vectorRegisters, hasSlowFarCache,
                         /*arch=*/0, Rounding::Full, /*wide_indices=*/false);
}

} // namespace sphere::cpu
