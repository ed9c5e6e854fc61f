#include "runtime/cpu/Lapack.h"

#include "runtime/Error.h"

#include <cstdlib>
#include <vector>

#include <dlfcn.h>

namespace sphere::runtime {
namespace {

constexpr const char *kRemedy =
    "; install OpenBLAS, or set SPHERE_LAPACK_LIBRARY to the file of a LAPACK";

Lapack bind(void *handle, const std::string &file) {
  auto find = [&]<typename Pointer>(Pointer &pointer, const std::string &name) {
    // The builds of OpenBLAS in wheels rename their symbols, so that several can share a process.
    for (const char *prefix : {"", "scipy_"})
      for (const char *suffix : {"", "64_"})
        if (void *found = dlsym(handle, (prefix + name + suffix).c_str()); found && !pointer)
          pointer = reinterpret_cast<Pointer>(found);
    if (!pointer)
      throw Error(file + " lacks " + name + kRemedy);
  };
  Lapack lapack{file};
  find(lapack.factorise, "dpotrf_");
  find(lapack.invertFactorised, "dpotri_");
  find(lapack.findEigenvectors, "dsyevd_");
  find(lapack.multiply, "dgemm_");
  return lapack;
}

Lapack load() {
  std::vector<std::string> files = {"libopenblas.so.0", "liblapack.so.3"};
  if (const char *chosen = std::getenv("SPHERE_LAPACK_LIBRARY"); chosen && *chosen)
    files = {chosen};
  for (const std::string &file : files)
    if (void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))
      return bind(handle, file);
  throw Error(std::string("cannot load LAPACK: ") + dlerror() + kRemedy);
}

} // namespace

const Lapack &Lapack::get() {
  static const Lapack lapack = load();
  return lapack;
}

std::unique_lock<std::mutex> Lapack::takeTurn() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

} // namespace sphere::runtime
