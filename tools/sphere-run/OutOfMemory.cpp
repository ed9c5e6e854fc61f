#include "tools/sphere-run/OutOfMemory.h"

#include "llvm/Support/ErrorHandling.h"

#include <mutex>
#include <string_view>

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

// MLIR takes an op's memory from malloc, and does not check it. The linker's option --wrap sends
// this library's calls here, where they fail as `new` does. A host's handler is not this one.
void *allocateUnchecked(size_t bytes) asm("__real_malloc");
void *allocateChecked(size_t bytes) asm("__wrap_malloc");

void *allocateChecked(size_t bytes) {
  void *memory = allocateUnchecked(bytes);
  if (std::new_handler handler = memory ? nullptr : std::get_new_handler())
    handler();
  return memory;
}

namespace sphere::run {

[[noreturn]] static void exitOutOfMemory() {
  constexpr std::string_view kMessage =
      "sphere-run: error: out of memory; raise the limit, or start fewer ranks or threads\n";
  // Other threads may run out at the same time.
  static std::mutex once;
  once.lock();
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

void exitWhenOutOfMemory() {
  std::set_new_handler(exitOutOfMemory);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { exitOutOfMemory(); });
  // Each further arena of malloc would take 64 MB of a limited address space.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    mallopt(M_ARENA_MAX, 1);
}

} // namespace sphere::run
