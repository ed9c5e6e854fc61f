#include "test/cuda/stand-ins/Device.h"

#include "test/cuda/device/Protocol.h"

#include <algorithm>
#include <array>
#include <fstream>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stand_in::device {
namespace {

using namespace emulation;

struct Kernel {
  std::string source;
  uint64_t library = 0;
};

std::vector<Kernel> &getKernels() {
  static auto *kernels = new std::vector<Kernel>;
  return *kernels;
}

pid_t spawn(std::vector<std::string> words, int socket = -1) {
  std::vector<char *> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string &word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (socket >= 0)
    posix_spawn_file_actions_adddup2(&actions, socket, kSocket);
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(status == 0, "cannot start " + words[0], CUDA_ERROR_OPERATING_SYSTEM);
  return child;
}

int connect() {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  std::vector<std::string> words = {SPHERE_EMULATED_GPU, "count"};
  words.resize(countsTraffic() ? 2 : 1);
  spawn(words, ends[1]);
  close(ends[1]);
  return ends[0];
}

/// As on a real GPU, a fault is for good.
uint64_t ask(const Request &request, const void *payload = nullptr, void *answer = nullptr) {
  static int socket = connect();
  uint64_t reply = 0;
  require(sendAll(socket, &request, sizeof(request)) &&
              sendAll(socket, payload, payload ? request.bytes : 0) &&
              receiveAll(socket, &reply, sizeof(reply)) &&
              receiveAll(socket, answer, answer ? request.bytes : 0),
          "the emulated GPU has stopped at a fault", CUDA_ERROR_ILLEGAL_ADDRESS);
  return reply;
}

/// A source starts with its includes.
std::string joinNewSources() {
  std::string includes;
  std::string bodies;
  for (size_t i = 0; i < getKernels().size(); ++i) {
    const std::string &source = getKernels()[i].source;
    if (getKernels()[i].library)
      continue;
    std::string number = std::to_string(i);
    size_t body = source.find("\n\n") + 1;
    includes += source.substr(0, body);
    for (const std::string &part :
         {"#define sphere_kernel kernel" + number, "\nnamespace { namespace space" + number + " {",
          source.substr(body),
          "} }\n#undef sphere_kernel\nextern \"C\" __attribute__((visibility(\"default\"))) void "
          "run" +
              number,
          "(const char *buffer, unsigned long bytes) { invoke(space" + number,
          "::kernel" + number + ", buffer, bytes); }\n"})
      bodies += part;
  }
  return includes + bodies;
}

void compileNewKernels() {
  std::filesystem::path folder = createFolder();
  std::ofstream(folder / "kernels.cpp") << joinNewSources();
  std::string library = folder / "kernels.so";
  std::string root = SPHERE_SOURCE_DIR;
  std::vector<std::string> words = {SPHERE_CXX,
                                    "-std=c++20",
                                    "-shared",
                                    "-fPIC",
                                    "-nostdlib",
                                    "-fuse-ld=lld",
                                    "-w",
                                    "-march=native",
                                    "-ffp-contract=off",
                                    "-fno-exceptions",
                                    "-fno-strict-aliasing",
                                    "-fno-math-errno",
                                    "-fvisibility=hidden",
                                    "-DARCHITECTURE=" +
                                        std::to_string(getSetting("ARCHITECTURE", 90)),
                                    "-include",
                                    root + "/test/cuda/device/Platform.cuh",
                                    "-I" + root + "/codegen/cuda/kernels",
                                    folder / "kernels.cpp",
                                    "-o",
                                    library};
  if (countsTraffic())
    words.insert(words.end(), {"-O2", "-DCOUNTS_TRAFFIC"});
  else
    words.insert(words.end(),
                 {"-fsanitize=address,signed-integer-overflow,array-bounds,alignment",
                  "-fno-sanitize-recover=all", "-fsanitize-address-use-after-return=never",
                  "-fsanitize-address-outline-instrumentation",
                  "-fno-sanitize-address-use-after-scope",
                  "-O" + std::to_string(getSetting("OPTIMISE", 0))});
  int status = 0;
  waitpid(spawn(words), &status, 0);
  require(status == 0, "the kernels in " + folder.string() + " do not compile",
          CUDA_ERROR_INVALID_IMAGE);
  uint64_t handle = ask({.command = Command::Load, .bytes = library.size() + 1}, library.c_str());
  for (Kernel &kernel : getKernels())
    kernel.library = kernel.library ? kernel.library : handle;
  std::filesystem::remove_all(folder);
}

} // namespace

uint64_t allocate(size_t bytes) { return ask({.command = Command::Allocate, .bytes = bytes}); }
void release(uint64_t address) { ask({Command::Free, address}); }

void write(const void *address, const void *data, size_t bytes) {
  ask({Command::Write, reinterpret_cast<uint64_t>(address), bytes}, data);
}

void read(void *data, const void *address, size_t bytes) {
  ask({Command::Read, reinterpret_cast<uint64_t>(address), bytes}, nullptr, data);
}

size_t addKernel(const std::string &source) {
  size_t number = std::ranges::find(getKernels(), source, &Kernel::source) - getKernels().begin();
  if (number == getKernels().size())
    getKernels().push_back({source});
  return number;
}

void launch(size_t kernel, unsigned blocks, unsigned threads, unsigned sharedBytes,
            std::span<const char> parameters) {
  if (!getKernels()[kernel].library)
    compileNewKernels();
  uint64_t traffic = ask({Command::Launch, getKernels()[kernel].library, parameters.size(), kernel,
                          blocks, threads, sharedBytes},
                         parameters.data());
  if (const char *path = std::getenv("SPHERE_STAND_IN_TRAFFIC"))
    std::ofstream(path, std::ios::app) << traffic << "\n";
}

std::vector<double> readNumbers(const void *address, size_t count, sphere::ElementType element) {
  return withStoredType(element, [&]<typename T>(T) {
    std::vector<T> numbers(count);
    read(numbers.data(), address, count * sizeof(T));
    return std::vector<double>(numbers.begin(), numbers.end());
  });
}

void writeNumbers(const void *address, const std::vector<double> &numbers,
                  sphere::ElementType element) {
  withStoredType(element, [&]<typename T>(T) {
    write(address, std::vector<T>(numbers.begin(), numbers.end()).data(),
          numbers.size() * sizeof(T));
  });
}

} // namespace stand_in::device
