#include "passes/schedule/cpu/Target.h"

#include "dialect/ir/Dialect.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace sphere::cpu {

static Target makeTarget(const std::string &triple, const std::string &name,
                         const llvm::StringMap<bool> &has) {
  std::vector<std::string> features;
  for (const auto &feature : has)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);

  Target target{triple, name, llvm::join(features, ",")};
  if (has.lookup("avx"))
    target.vectorBytes = has.lookup("avx512f") ? 64 : 32;
  if (has.lookup("avx512f") || llvm::Triple(target.triple).isAArch64())
    target.vectorRegisters = 32;
  target.hasSlowFarCache = has.lookup("avx512f") && !target.name.starts_with("znver");
  if (has.lookup("avx512bf16") && has.lookup("avx512bw"))
    target.bestMatrixUnit = has.lookup("amx-bf16") ? MatrixUnit::Amx : MatrixUnit::Avx512Bf16;
  target.matrixUnit = target.bestMatrixUnit;
  return target;
}

Target Target::detectHost() {
  llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  if (has.lookup("amx-bf16") && !runtime::requestTiles())
    has["amx-bf16"] = has["amx-tile"] = false;
  return makeTarget(llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), has);
}

Target Target::findNamed(const std::string &name) {
  if (name == "native")
    return detectHost().makePortable();
  // LLVM's name for the plainest Arm does not say that it is one.
  if (name == "aarch64" || (name != "generic" && llvm::AArch64::parseCpu(name)))
    return makeTarget("aarch64-unknown-linux-gnu", name, {}).makePortable();
  llvm::SmallVector<llvm::StringRef> words;
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    llvm::X86::fillValidCPUArchList(words, /*Only64Bit=*/true);
    llvm::AArch64::fillValidCPUArchList(words);
    llvm::erase(words, name);
    throw Error("cpu must name a processor as Clang does, such as x86-64-v3, znver4, "
                "sapphirerapids or neoverse-v2, but is '" +
                name + "'" + suggest(name, words));
  }
  llvm::X86::getFeaturesForCPU(name, words);
  llvm::StringMap<bool> has;
  for (llvm::StringRef feature : words)
    has[feature] = true;
  return makeTarget("x86_64-unknown-linux-gnu", name, has).makePortable();
}

Target Target::makePortable() const {
  Target portable = *this;
  portable.isPortable = true;
  portable.features = llvm::join(
      llvm::map_range(getNeeds().features, [](auto &feature) { return "+" + feature; }), ",");
  return portable;
}

runtime::ProcessorNeeds Target::getNeeds() const {
  runtime::ProcessorNeeds needs{name, llvm::Triple(triple).isAArch64() ? "aarch64" : "x86_64"};
  for (const std::string &feature : runtime::listCheckedFeatures())
    if (llvm::is_contained(llvm::split(features, ","), "+" + feature))
      needs.features.push_back(feature);
  return needs;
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
