// NVRTC, which needs no driver and no GPU.

#pragma once

#include "runtime/cuda/Driver.h"

#include <span>

namespace sphere::runtime::cuda {

struct Header {
  const char *name;
  const char *text;
};

struct CompiledKernel {
  std::string cubin, ptx;
  /// With the registers, the shared memory and the spills.
  std::string log;
};

class Nvrtc final : public Library {
public:
  static const Nvrtc &get();

  /// For example "13.0".
  std::string version;

  /// `architecture` is 90 for sm_90. Throws Error. Several threads may call at once.
  [[nodiscard]] CompiledKernel compile(const std::string &source, std::span<const Header> headers,
                                       int architecture) const;
  /// All that the result depends on, apart from the source.
  [[nodiscard]] std::string identify(std::span<const Header> headers, int architecture) const;

  using Texts = const char *const *;
  Function<int(int *, int *)> getVersion{this, "nvrtcVersion"};
  Function<const char *(int)> getErrorString{this, "nvrtcGetErrorString"};
  Function<int(int *)> countArchitectures{this, "nvrtcGetNumSupportedArchs"};
  Function<int(int *)> getArchitectures{this, "nvrtcGetSupportedArchs"};
  Function<int(Handle *, const char *, const char *, int, Texts, Texts)> createProgram{
      this, "nvrtcCreateProgram"};
  Function<int(Handle *)> destroyProgram{this, "nvrtcDestroyProgram"};
  Function<int(Handle, int, Texts)> compileProgram{this, "nvrtcCompileProgram"};
  Function<int(Handle, size_t *)> getLogSize{this, "nvrtcGetProgramLogSize"};
  Function<int(Handle, char *)> getLog{this, "nvrtcGetProgramLog"};
  Function<int(Handle, size_t *)> getPtxSize{this, "nvrtcGetPTXSize"};
  Function<int(Handle, char *)> getPtx{this, "nvrtcGetPTX"};
  Function<int(Handle, size_t *)> getCubinSize{this, "nvrtcGetCUBINSize"};
  Function<int(Handle, char *)> getCubin{this, "nvrtcGetCUBIN"};

private:
  Nvrtc();
  [[nodiscard]] std::string describe(int status) const override {
    return getErrorString.call(status);
  }
  void checkArchitecture(int architecture) const;

  std::vector<int> architectures;
};

} // namespace sphere::runtime::cuda
