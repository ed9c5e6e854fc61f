#include "tools/sphere-run/NetCdfLibrary.h"

#include "runtime/Error.h"

#include <cerrno>
#include <cstdlib>

#include <dlfcn.h>

namespace sphere::run {
namespace {

void *openLibrary() {
  if (const char *chosen = std::getenv("SPHERE_NETCDF_LIBRARY"); chosen && *chosen)
    return dlopen(chosen, RTLD_NOW);
  for (const char *name :
       {"libnetcdf.so.22", "libnetcdf.so.19", "libnetcdf.so.18", "libnetcdf.so.15", "libnetcdf.so"})
    if (void *handle = dlopen(name, RTLD_NOW))
      return handle;
  return nullptr;
}

NetCdfLibrary load() {
  void *handle = openLibrary();
  if (!handle)
    throw Error(std::string("cannot load libnetcdf: ") + dlerror() +
                "; install it, or set SPHERE_NETCDF_LIBRARY");
  auto bind = [&]<typename Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(dlsym(handle, name));
    if (!pointer)
      throw Error(std::string("this libnetcdf lacks ") + name);
  };
  NetCdfLibrary library{};
  bind(library.describeError, "nc_strerror");
  bind(library.openMemory, "nc_open_mem");
  bind(library.close, "nc_close");
  bind(library.countVariables, "nc_inq_nvars");
  bind(library.getVariableName, "nc_inq_varname");
  bind(library.getType, "nc_inq_vartype");
  bind(library.getRank, "nc_inq_varndims");
  bind(library.getDimensions, "nc_inq_vardimid");
  bind(library.getLength, "nc_inq_dimlen");
  bind(library.getAttributeLength, "nc_inq_attlen");
  bind(library.getAttribute, "nc_get_att_double");
  bind(library.read, "nc_get_vara_double");
  return library;
}

} // namespace

const NetCdfLibrary &NetCdfLibrary::get() {
  static const NetCdfLibrary library = load();
  return library;
}

void NetCdfLibrary::check(int code) const {
  // In memory, a read past the end is reported as a refused write.
  if (code != 0)
    throw Error(code == EPERM ? "it is cut short" : describeError(code));
}

} // namespace sphere::run
