#include "io/GrowingFile.h"

#include "runtime/Error.h"

#include <utility>

#include <sys/stat.h>
#include <unistd.h>

namespace sphere::files {

GrowingFile::GrowingFile(const std::filesystem::path &path)
    : path(path), staged(path), descriptor(staged.duplicateDescriptor()) {
  struct stat status{};
  regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

GrowingFile::~GrowingFile() {
  if (descriptor >= 0)
    ::close(descriptor);
}

void GrowingFile::append(const FetchValues &fetch) {
  writeStep(keptSteps, fetch);
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    fail();
  writtenBytes = status.st_size;
  staged.finish();
}

void GrowingFile::keep() {
  if (keptSteps == 0)
    staged.publish();
  ++keptSteps;
  keptBytes = writtenBytes;
}

void GrowingFile::revert() {
  release();
  if (keptSteps == 0 || !regular)
    return;
  writeCount(keptSteps);
  if (ftruncate(descriptor, keptBytes) != 0)
    fail();
}

void GrowingFile::close() {
  release();
  if (::close(std::exchange(descriptor, -1)) != 0)
    fail();
}

void GrowingFile::write(std::string_view bytes, std::optional<int64_t> offset) {
  for (size_t done = 0; done < bytes.size();) {
    std::string_view rest = bytes.substr(done);
    ssize_t written = offset ? pwrite(descriptor, rest.data(), rest.size(), *offset + off_t(done))
                             : ::write(descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      fail();
    done += std::max<ssize_t>(written, 0);
  }
}

void GrowingFile::fail() const {
  std::string cause = std::generic_category().message(errno);
  throw Error("cannot write '" + path.string() + "': " + cause);
}

} // namespace sphere::files
