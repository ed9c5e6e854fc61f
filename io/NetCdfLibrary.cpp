#include "io/NetCdfLibrary.h"

#include "runtime/Error.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include <dlfcn.h>

namespace sphere::files {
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
  bind(library.listGroups, "nc_inq_grps");
  bind(library.getGroupName, "nc_inq_grpname");
  bind(library.countVariables, "nc_inq_nvars");
  bind(library.getVariableName, "nc_inq_varname");
  bind(library.getType, "nc_inq_vartype");
  bind(library.getRank, "nc_inq_varndims");
  bind(library.getDimensions, "nc_inq_vardimid");
  bind(library.getDimension, "nc_inq_dim");
  bind(library.getAttribute, "nc_inq_att");
  bind(library.readNumbers, "nc_get_att_double");
  bind(library.readText, "nc_get_att_text");
  bind(library.readStrings, "nc_get_att_string");
  bind(library.freeStrings, "nc_free_string");
  bind(library.setChunkCache, "nc_set_var_chunk_cache");
  bind(library.read, "nc_get_vara_double");
  bind(library.readWhole, "nc_get_var");
  bind(library.create, "nc__create");
  bind(library.createMemory, "nc_create_mem");
  bind(library.closeMemory, "nc_close_memio");
  bind(library.abort, "nc_abort");
  bind(library.setFill, "nc_set_fill");
  bind(library.defineDimension, "nc_def_dim");
  bind(library.defineVariable, "nc_def_var");
  bind(library.writeText, "nc_put_att_text");
  bind(library.writeNumbers, "nc_put_att_double");
  bind(library.writeWhole, "nc_put_var");
  bind(library.endDefinitions, "nc_enddef");
  bind(library.flush, "nc_sync");
  bind(library.write, "nc_put_vara");
  library.listFilters =
      reinterpret_cast<decltype(library.listFilters)>(dlsym(handle, "nc_inq_var_filter_ids"));
  library.setErrorPrinter =
      reinterpret_cast<decltype(library.setErrorPrinter)>(dlsym(handle, "H5Eset_auto2"));
  return library;
}

} // namespace

const NetCdfLibrary &NetCdfLibrary::get() {
  static const NetCdfLibrary library = load();
  return library;
}

void NetCdfLibrary::check(int status) {
  // In memory, a read past the end is reported as a refused write.
  if (status != 0)
    throw Error(status == EPERM ? "it is cut short" : get().describeError(status));
}

std::unique_lock<std::mutex> NetCdfLibrary::takeTurn() const {
  static std::mutex mutex;
  std::unique_lock turn(mutex);
  // libnetcdf silences HDF5 only on the first thread that calls it.
  thread_local bool isSilent = false;
  if (setErrorPrinter && !std::exchange(isSilent, true))
    setErrorPrinter(0, nullptr, nullptr);
  return turn;
}

} // namespace sphere::files
