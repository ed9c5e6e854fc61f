#include "runtime/comm/MpiLibrary.h"

#include "runtime/Error.h"
#include "runtime/comm/Launcher.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include <dlfcn.h>
#include <link.h>

namespace sphere::runtime {
namespace {

constexpr const char *kSupported =
    "; sphere works with Open MPI 3 or later, and with libraries that have the ABI of MPICH";

/// Python loads the MPI of mpi4py without making its symbols global.
void *findPrivateLibrary() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *list) {
        static_cast<decltype(files) *>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &files);
  for (const std::string &file : files)
    if (std::filesystem::path(file).filename().string().starts_with("libmpi"))
      if (void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD);
          handle && dlsym(handle, "PMPI_Init"))
        return handle;
  return nullptr;
}

std::vector<std::string> listCandidateFiles() {
  if (const char *chosen = std::getenv("SPHERE_MPI_LIBRARY"); chosen && *chosen)
    return {chosen};
  std::optional<Launcher> launcher = Launcher::find();
  std::vector<std::string> files = {"libmpi.so.12", "libmpich.so.12"};
  files.insert(launcher && launcher->speaksPmi ? files.end() : files.begin(), "libmpi.so.40");
  return files;
}

/// Returns where to look symbols up. The global scope has any profiler that wraps the library, too.
void *openScope() {
  if (dlsym(RTLD_DEFAULT, "PMPI_Init"))
    return RTLD_DEFAULT;
  if (void *handle = findPrivateLibrary())
    return handle;
  std::string problem;
  for (const std::string &file : listCandidateFiles()) {
    if (dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL))
      return RTLD_DEFAULT;
    problem = problem.empty() ? dlerror() : problem;
  }
  throw Error("cannot load MPI: " + problem +
              "; install Open MPI or MPICH, or set SPHERE_MPI_LIBRARY to its libmpi.so");
}

struct Binder {
  template <typename Target> void operator()(Target &target, const char *name) const {
    target = reinterpret_cast<Target>(dlsym(scope, name));
    if (!target)
      throw Error(std::string("the MPI library in this process lacks ") + name + kSupported);
  }

  void *scope;
};

void bindOpenMpi(MpiLibrary &mpi, const Binder &bind) {
  mpi.family = "Open MPI";
  mpi.anySource = -1;
  bind(mpi.world, "ompi_mpi_comm_world");
  bind(mpi.nullCommunicator, "ompi_mpi_comm_null");
  bind(mpi.byte, "ompi_mpi_byte");
  bind(mpi.returnErrors, "ompi_mpi_errors_return");
  bind(mpi.commFromFortran, "MPI_Comm_f2c");
}

/// With another ABI these constants would be wild pointers, so the library must name itself.
void bindMpich(MpiLibrary &mpi, const Binder &bind) {
  int (*getVersion)(char *text, int *length) = nullptr;
  bind(getVersion, "MPI_Get_library_version");
  std::string version(8192, '\0');
  int length = 0;
  getVersion(version.data(), &length);
  auto isNamed = [&](const char *name) { return version.find(name) != std::string::npos; };
  if (mpi.file.find("libmpi_abi") != std::string::npos ||
      std::ranges::none_of(std::array{"MPICH", "MVAPICH", "Intel(R) MPI"}, isNamed))
    throw Error("the MPI library in this process is " + mpi.file + kSupported);
  mpi.family = "MPICH";
  mpi.anySource = -2;
  mpi.world = 0x44000000;
  mpi.nullCommunicator = 0x04000000;
  mpi.byte = 0x4c00010d;
  mpi.returnErrors = 0x54000001;
}

MpiLibrary loadMpi() {
  Binder bind{openScope()};
  MpiLibrary mpi{};
  if (Dl_info place{}; dladdr(dlsym(bind.scope, "PMPI_Init"), &place) != 0)
    mpi.file = place.dli_fname;
  (dlsym(bind.scope, "ompi_mpi_comm_world") ? bindOpenMpi : bindMpich)(mpi, bind);
  bind(mpi.initialized, "MPI_Initialized");
  bind(mpi.finalized, "MPI_Finalized");
  bind(mpi.initThread, "MPI_Init_thread");
  bind(mpi.queryThread, "MPI_Query_thread");
  bind(mpi.isThreadMain, "MPI_Is_thread_main");
  bind(mpi.finalize, "MPI_Finalize");
  bind(mpi.errorString, "MPI_Error_string");
  bind(mpi.commRank, "MPI_Comm_rank");
  bind(mpi.commSize, "MPI_Comm_size");
  bind(mpi.commIsInter, "MPI_Comm_test_inter");
  bind(mpi.commIdup, "MPI_Comm_idup");
  bind(mpi.commFree, "MPI_Comm_free");
  bind(mpi.commSetErrhandler, "MPI_Comm_set_errhandler");
  bind(mpi.isend, "MPI_Isend");
  bind(mpi.irecv, "MPI_Irecv");
  bind(mpi.iprobe, "MPI_Iprobe");
  bind(mpi.recv, "MPI_Recv");
  bind(mpi.test, "MPI_Test");
  bind(mpi.cancel, "MPI_Cancel");
  bind(mpi.requestFree, "MPI_Request_free");
  return mpi;
}

} // namespace

const MpiLibrary &MpiLibrary::get() {
  // Never destroyed, since MPI is finalized at exit.
  static const MpiLibrary &mpi = *new MpiLibrary(loadMpi());
  return mpi;
}

void MpiLibrary::check(int code, const char *what) const {
  if (code == 0)
    return;
  std::array<char, 1024> text{};
  int length = 0;
  errorString(code, text.data(), &length);
  throw Error(std::string("MPI failed to ") + what + ": " + text.data());
}

MpiLibrary::Handle MpiLibrary::readCommunicator(void *given) const {
  // Four bits of a handle of MPICH say what kind of object it is. The first page holds no object.
  constexpr Handle kKindBits = 0x3c000000;
  constexpr Handle kPageBytes = 4096;
  auto handle = reinterpret_cast<Handle>(given);
  if (!commFromFortran)
    handle = uint32_t(handle);
  if (handle == nullCommunicator)
    throw Error("the MPI communicator is MPI_COMM_NULL");
  if (commFromFortran ? handle < kPageBytes : (handle & kKindBits) != nullCommunicator)
    throw Error("the handle is not that of a communicator of " + family);
  return handle;
}

MpiLibrary::Handle MpiLibrary::readFortranCommunicator(int32_t given) const {
  Handle handle = commFromFortran ? commFromFortran(given) : uint32_t(given);
  return readCommunicator(reinterpret_cast<void *>(handle)); // NOLINT(performance-no-int-to-ptr)
}

std::unique_lock<std::recursive_mutex> MpiLibrary::takeTurn() const {
  static auto &mutex = *new std::recursive_mutex;
  static const int level = [this] {
    int granted = kSingle;
    queryThread(&granted);
    return granted;
  }();
  if (level == kMultiple)
    return {};
  int isAllowed = 1;
  if (level != kSerialized)
    isThreadMain(&isAllowed);
  if (!isAllowed)
    throw Error(std::string("MPI runs at the thread level ") +
                (level == kSingle ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") +
                ", so only the thread that started it may use this communicator; ask "
                "MPI_Init_thread for MPI_THREAD_MULTIPLE");
  return std::unique_lock(mutex);
}

} // namespace sphere::runtime
