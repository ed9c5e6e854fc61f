// The "machine code" of a kernel is its source, which the emulated GPU compiles. The real NVRTC
// compiles it too, so whatever the tests run is also known to be valid CUDA.

#include "test/cuda/stand-ins/Machine.h"

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <cstring>
#include <filesystem>

#include <dlfcn.h>

struct _nvrtcProgram { // NOLINT(*-reserved-*)
  nvrtcProgram real;
  std::string source, image, log;
};

namespace {

template <typename Function> Function *findReal(Function *, const char *name) {
  static void *library = [] {
    dlopen(
        std::filesystem::path(SPHERE_REAL_NVRTC).replace_filename("libnvrtc-builtins.so").c_str(),
        RTLD_NOW | RTLD_LOCAL);
    return dlopen(SPHERE_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  }();
  return reinterpret_cast<Function *>(dlsym(library, name));
}
#define REAL(name) findReal(name, #name)

nvrtcResult measure(const std::string &text, size_t *size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult copy(const std::string &text, char *to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

} // namespace

/// No release has this version, so no cache can mistake an image for machine code.
nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = *minor = 0;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int *list) { return REAL(nvrtcGetSupportedArchs)(list); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names) {
  *program = new _nvrtcProgram{nullptr, source};
  std::string given = source + std::string(stand_in::isFaulty("compile") ? "#error a fault\n" : "");
  return REAL(nvrtcCreateProgram)(&(*program)->real, given.c_str(), name, count, headers, names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  std::unique_ptr<_nvrtcProgram> owner(*program);
  return REAL(nvrtcDestroyProgram)(&owner->real);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  for (std::string_view option : std::vector(options, options + count))
    if (option.starts_with("--gpu-architecture="))
      program->image = std::string(option.substr(option.find('=') + 1)) + "\n" + program->source;
  if (stand_in::getSetting("REAL_NVRTC", 1) == 0)
    return NVRTC_SUCCESS;
  nvrtcResult result = REAL(nvrtcCompileProgram)(program->real, count, options);
  size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(program->real, &size);
  program->log.resize(size);
  REAL(nvrtcGetProgramLog)(program->real, program->log.data());
  return result;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  return measure(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) { return copy(program->log, log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, size_t *size) { return measure("", size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char *ptx) { return copy("", ptx); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  return measure(program->image, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) { return copy(program->image, cubin); }
