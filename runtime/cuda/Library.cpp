#include "runtime/cuda/Library.h"

#include "runtime/Error.h"

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include <dlfcn.h>
#include <link.h>

namespace sphere::runtime::cuda {

static std::vector<std::string> splitVariable(const char *name) {
  const char *text = std::getenv(name);
  std::istringstream list(text ? text : "");
  std::vector<std::string> folders;
  for (std::string folder; std::getline(list, folder, ':');)
    if (!folder.empty())
      folders.push_back(folder + "/");
  return folders;
}

/// Each ends in a slash; the empty one is the loader's own search. NVIDIA's wheels come first: a
/// PyTorch that is imported later would take whichever library of that name has been loaded.
static std::vector<std::string> listFolders() {
  std::vector<std::string> folders = splitVariable("SPHERE_CUDA_LIBRARY_PATH");
  if (!folders.empty())
    return folders;
  folders = splitVariable("SPHERE_CUDA_WHEEL_PATH");
  folders.emplace_back();
  for (const std::string &home : splitVariable("CUDA_HOME"))
    folders.push_back(home + "lib64/");
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

Library::Library(std::string name, const std::vector<std::string> &files, std::string advice)
    : title(std::move(name)), remedy(std::move(advice)) {
  std::string problem;
  // The host's own copy serves, so that the process does not hold two.
  if (splitVariable("SPHERE_CUDA_LIBRARY_PATH").empty()) {
    for (const std::string &file : files) {
      path = file;
      handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
      if (handle)
        return;
    }
  }
  for (const std::string &file : files) {
    for (const std::string &folder : listFolders()) {
      path = folder + file;
      handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle)
        return;
      if (const char *reason = dlerror(); problem.empty() && reason)
        problem = reason;
    }
  }
  throw Error("cannot load " + title + " (" + problem + "); " + remedy);
}

void Library::preloadNeighbour(const std::string &file) const {
  const link_map *loaded = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&loaded)) == 0)
    dlopen(std::filesystem::path(loaded->l_name).replace_filename(file).c_str(),
           RTLD_NOW | RTLD_LOCAL);
}

void *Library::findSymbol(const char *name) const {
  void *symbol = dlsym(handle, name);
  if (!symbol)
    throw Error(path + " is too old, and lacks " + name + "; " + remedy);
  return symbol;
}

void Library::check(int status, const char *function) const {
  if (status != 0)
    throw Error(std::string(function) + " failed: " + describe(status));
}

} // namespace sphere::runtime::cuda
