#include "runtime/cuda/Support.h"

#include "runtime/Error.h"
#include "runtime/cuda/Compiler.h"
#include "runtime/cuda/MathLibraries.h"
#include "runtime/cuda/Nccl.h"
#include "runtime/cuda/Solver.h"

namespace sphere::runtime::cuda {
namespace {

std::string describeTarget() {
  const Driver &driver = Driver::get();
  Nvrtc::get();
  int count = 0;
  driver.countDevices(&count);
  return Context::choose(std::nullopt).describe() + " of " + std::to_string(count) +
         ", driver for CUDA " + std::to_string(driver.version / 1000) + "." +
         std::to_string(driver.version % 1000 / 10);
}

std::string report(const std::string &name, std::string (*describe)()) {
  try {
    return name + ": works; " + describe() + "\n";
  } catch (const Error &error) {
    return name + ": " + error.what() + "\n";
  }
}

} // namespace

std::string describeSupport() {
  return report("cuda", describeTarget) +
         report("nvrtc", [] { return "version " + Nvrtc::get().version; }) +
         report("cufft", [] { return Cufft::get().getPath(); }) +
         report("cublas", [] { return Cublas::get().getPath(); }) +
         report("cusolver", [] { return Cusolver::get().getPath(); }) +
         report("nccl", [] { return Nccl::get().title; });
}

} // namespace sphere::runtime::cuda
