#include "api/StagedFile.h"

#include "runtime/Error.h"

#include <random>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere {

StagedFile::StagedFile(const fs::path &destination, int permissions) : path(destination) {
  std::error_code ignored;
  fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // A link stays a link, and its target is replaced.
    if (fs::path target = fs::canonical(path, ignored); !target.empty())
      path = target;
    std::random_device random;
    temporary =
        path.parent_path() / (".sphere-" + std::to_string(random()) + std::to_string(random()));
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  }
  if (descriptor < 0)
    fail();
}

StagedFile::~StagedFile() {
  if (descriptor >= 0)
    close(descriptor);
  if (!temporary.empty())
    unlink(temporary.c_str());
}

void StagedFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      fail();
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void StagedFile::flushToDisk() {
  if (!temporary.empty() && fsync(descriptor) != 0)
    fail();
}

void StagedFile::publish() {
  if (close(std::exchange(descriptor, -1)) != 0 ||
      (!temporary.empty() && rename(temporary.c_str(), path.c_str()) != 0))
    fail();
  temporary.clear();
}

void StagedFile::fail() const {
  std::string cause = std::generic_category().message(errno);
  throw Error("cannot write '" + path.string() + "': " + cause);
}

} // namespace sphere
