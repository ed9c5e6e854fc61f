#include "runtime/cpu/Processor.h"

#include "runtime/Error.h"

#include <algorithm>
#include <map>

#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define SPHERE_FEATURE(name) {name, __builtin_cpu_supports(name)}
#else
#define SPHERE_FEATURE(name) {name, false}
#endif

namespace sphere::runtime {
namespace {

#ifdef __x86_64__
constexpr const char *kArchitecture = "x86_64";
#else
constexpr const char *kArchitecture = "aarch64";
#endif

std::map<std::string, bool> findFeatures() {
  return {SPHERE_FEATURE("sse3"),     SPHERE_FEATURE("ssse3"),      SPHERE_FEATURE("sse4.1"),
          SPHERE_FEATURE("sse4.2"),   SPHERE_FEATURE("popcnt"),     SPHERE_FEATURE("avx"),
          SPHERE_FEATURE("avx2"),     SPHERE_FEATURE("fma"),        SPHERE_FEATURE("f16c"),
          SPHERE_FEATURE("bmi"),      SPHERE_FEATURE("bmi2"),       SPHERE_FEATURE("avx512f"),
          SPHERE_FEATURE("avx512vl"), SPHERE_FEATURE("avx512bw"),   SPHERE_FEATURE("avx512dq"),
          SPHERE_FEATURE("avx512cd"), SPHERE_FEATURE("avx512vbmi"), SPHERE_FEATURE("avx512bf16"),
          SPHERE_FEATURE("amx-tile"), SPHERE_FEATURE("amx-bf16")};
}

} // namespace

std::vector<std::string> listCheckedFeatures() {
  std::vector<std::string> names;
  for (const auto &[name, isPresent] : findFeatures())
    names.push_back(name);
  return names;
}

bool requestTiles() {
#ifdef SYS_arch_prctl
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

void ProcessorNeeds::check() const {
  std::string compiled = "the program is compiled for the processor " + name;
  if (architecture != kArchitecture)
    throw Error(compiled + ", which is " + architecture + ", but this one is " + kArchitecture);
  std::map<std::string, bool> present = findFeatures();
  std::string missing;
  for (const std::string &feature : features)
    if (!present[feature])
      missing += (missing.empty() ? "" : ", ") + feature;
  if (!missing.empty())
    throw Error(compiled + ", but this one lacks " + missing);
  if (std::ranges::count(features, "amx-tile") > 0 && !requestTiles())
    throw Error(compiled + ", but Linux does not let this process use AMX");
}

} // namespace sphere::runtime
