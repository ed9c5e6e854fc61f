// Serves the commands of Protocol.h until the host goes. With an argument, it only counts traffic.

#include "test/cuda/device/Hooks.h"
#include "test/cuda/device/Protocol.h"
#include "test/cuda/device/Traffic.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include <dlfcn.h>

using namespace emulation;

// NOLINTNEXTLINE(*-reserved-*)
extern "C" __attribute__((visibility("default"))) const char *__asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0:detect_odr_violation=0:quarantine_size_mb="
         "32";
}

static uint64_t launch(const Request &request, const std::vector<char> &parameters, bool counts) {
  auto *library = std::bit_cast<void *>(request.address);
  char *begin = nullptr;
  char *end = nullptr;
  reinterpret_cast<void (*)(char **, char **)>(dlsym(library, "findSharedMemory"))(&begin, &end);
  void *kernel = dlsym(library, ("run" + std::to_string(request.kernel)).c_str());
  std::vector<char> given(request.sharedBytes);
  Launch work{reinterpret_cast<decltype(Launch::kernel)>(kernel),
              parameters,
              {begin, end},
              unsigned(request.blocks),
              unsigned(request.threads),
              given};
  if (const char *path = std::getenv("SPHERE_STAND_IN_LINES")) {
    std::ofstream out(path, std::ios::app);
    countLines(work, out);
    return 0;
  }
  if (counts)
    return countTraffic(work);
  runInBothOrders(work);
  return 0;
}

static uint64_t serve(const Request &request, bool counts) {
  auto *address = std::bit_cast<void *>(request.address);
  std::vector<char> payload;
  if (request.command == Command::Load || request.command == Command::Launch) {
    payload.resize(request.bytes);
    receiveAll(kSocket, payload.data(), request.bytes);
  }
  switch (request.command) {
  case Command::Allocate:
    if (posix_memalign(&address, 256, request.bytes) != 0)
      fail("out of memory");
    // All ones are a NaN.
    if (!counts)
      std::memset(address, 0xff, request.bytes);
    break;
  case Command::Free:
    std::free(address);
    return 0;
  case Command::Write:
    receiveAll(kSocket, address, request.bytes);
    break;
  case Command::Read:
    break;
  case Command::Load:
    address = dlopen(payload.data(), RTLD_NOW);
    if (!address)
      fail(dlerror());
    break;
  case Command::Launch:
    return launch(request, payload, counts);
  }
  return std::bit_cast<uint64_t>(address);
}

int main(int argc, char **) {
  for (Request request{}; receiveAll(kSocket, &request, sizeof(request));) {
    uint64_t reply = serve(request, argc > 1);
    sendAll(kSocket, &reply, sizeof(reply));
    if (request.command == Command::Read)
      sendAll(kSocket, std::bit_cast<void *>(request.address), request.bytes);
  }
  // The libraries' own data has been overwritten with their shared memory, so none may run again.
  std::_Exit(0);
}
