#include "io/StagedFile.h"

#include "runtime/Error.h"

#include <random>
#include <utility>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere {

StagedFile::StagedFile(const fs::path &destination, std::optional<int> chosen)
    : path(destination), permissions(chosen) {
  std::error_code problem;
  fs::file_status status = fs::status(path, problem);
  // A name that is too long, say, would otherwise show only in the end.
  if (errno = problem.value(); status.type() == fs::file_type::none)
    fail();
  isInPlace = fs::exists(status) && !fs::is_regular_file(status);
  if (isInPlace) {
    if (descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC); descriptor < 0)
      fail();
    return;
  }
  // A link stays a link, and its target is replaced.
  if (fs::path target = fs::canonical(path, problem); !target.empty())
    path = target;
  if (!permissions && fs::exists(status))
    permissions = int(status.permissions() & fs::perms::all);
  int mode = permissions ? 0600 : 0666;
  fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (fs::exists("/proc/self/fd", problem))
    descriptor = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor >= 0)
    return;
  temporary = makeTemporaryName();
  if (descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      descriptor < 0)
    fail();
}

StagedFile::~StagedFile() {
  if (descriptor >= 0)
    close(descriptor);
  if (!temporary.empty())
    unlink(temporary.c_str());
}

fs::path StagedFile::makeTemporaryName() const {
  std::random_device random;
  return path.parent_path() /
         (std::string(kTemporaryPrefix) + std::to_string(random()) + std::to_string(random()));
}

void StagedFile::write(std::string_view bytes) {
  size += bytes.size();
  // Writing past the limit would raise a signal that ends the host.
  if (rlimit limit{}; !isInPlace && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
    fail();
  }
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      fail();
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::string StagedFile::getHandlePath() const {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

int StagedFile::duplicateDescriptor() const {
  int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0)
    fail();
  return duplicate;
}

void StagedFile::flushToDisk() {
  if (!isInPlace && fsync(descriptor) != 0)
    fail();
}

void StagedFile::finish() {
  if (descriptor < 0)
    return;
  // Some file systems have no permissions to set.
  if (!isInPlace && permissions)
    fchmod(descriptor, *permissions);
  // A link cannot replace a file, but a rename can.
  if (!isInPlace && temporary.empty()) {
    fs::path name = makeTemporaryName();
    if (linkat(AT_FDCWD, getHandlePath().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
    temporary = name;
  }
  if (close(std::exchange(descriptor, -1)) != 0)
    fail();
}

void StagedFile::publish() {
  finish();
  if (!isInPlace && rename(temporary.c_str(), path.c_str()) != 0)
    fail();
  temporary.clear();
}

void StagedFile::fail() const {
  std::string cause = std::generic_category().message(errno);
  throw Error("cannot write '" + path.string() + "': " + cause);
}

} // namespace sphere
