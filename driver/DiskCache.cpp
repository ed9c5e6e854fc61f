#include "driver/DiskCache.h"

#include "driver/OptionValues.h"
#include "io/StagedFile.h"
#include "runtime/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere {
namespace {

constexpr int64_t kDefaultMegabytes = 512;
/// One for each first digit of a hash.
constexpr int64_t kSubfolders = 16;
constexpr const char *kEntrySuffix = ".kernel";
/// No writer takes this long, so its temporary file was left by a kill.
constexpr int64_t kAbandonedSeconds = 3600;

std::string hash(llvm::StringRef key, llvm::StringRef content = "") {
  llvm::BLAKE3 hasher;
  hasher.update(std::to_string(key.size()) + ":");
  hasher.update(key);
  hasher.update(content);
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}

int64_t getChosenBytes() {
  const char *name = "SPHERE_CACHE_MEGABYTES";
  const char *chosen = std::getenv(name);
  return 1'000'000 *
         (chosen && *chosen ? parseInteger(name, chosen, 1, 1 << 30) : kDefaultMegabytes);
}

/// Entries are machine code, so nobody else may be able to put one there.
bool isPrivate(const struct stat &status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// It has its permissions from the start, since another rank may look at once.
void makePrivateFolder(const fs::path &folder) {
  std::error_code ignored;
  fs::create_directories((folder / "").parent_path().parent_path(), ignored);
  struct stat status{};
  int cause = mkdir(folder.c_str(), 0700) == 0 ? 0 : errno;
  if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
    throw Error("cannot create '" + folder.string() +
                "': " + std::generic_category().message(cause));
  if (!isPrivate(status))
    throw Error("other users can write to '" + folder.string() + "'");
}

/// Other processes may be removing the same files.
void shrinkFolder(const fs::path &folder, int64_t mostBytes) {
  std::vector<std::tuple<int64_t, int64_t, int64_t, fs::path>> entries;
  int64_t bytes = 0;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    const fs::path &path = file->path();
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0)
      continue;
    if (path.extension() == kEntrySuffix) {
      entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, path);
      bytes += status.st_size;
    } else if (path.filename().string().starts_with(StagedFile::kTemporaryPrefix) &&
               time(nullptr) - status.st_mtim.tv_sec > kAbandonedSeconds) {
      unlink(path.c_str());
    }
  }
  llvm::sort(entries);
  for (const auto &[seconds, nanoseconds, size, path] : entries)
    if (std::exchange(bytes, bytes - size) > mostBytes)
      unlink(path.c_str());
}

} // namespace

fs::path DiskCache::getDefaultFolder() {
  if (const char *chosen = std::getenv("SPHERE_CACHE_DIR"))
    return chosen;
  if (const char *caches = std::getenv("XDG_CACHE_HOME"); caches && *caches)
    return fs::path(caches) / "sphere";
  const char *home = std::getenv("HOME");
  return home && *home ? fs::path(home) / ".cache" / "sphere" : fs::path();
}

DiskCache::DiskCache(fs::path location, std::optional<int64_t> mostBytes) {
  if (location.empty())
    return;
  try {
    subfolderBytes = (mostBytes ? *mostBytes : getChosenBytes()) / kSubfolders;
    makePrivateFolder(location);
    folder = std::move(location);
  } catch (const Error &error) {
    problem = error.what();
  }
}

fs::path DiskCache::getPath(const std::string &key) const {
  std::string name = hash(key);
  return folder / name.substr(0, 1) / (name + kEntrySuffix);
}

std::optional<std::string> DiskCache::load(const std::string &key) const {
  if (folder.empty())
    return std::nullopt;
  // Opening a pipe would otherwise wait.
  int descriptor = open(getPath(key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return std::nullopt;
  llvm::scope_exit closing([&] { close(descriptor); });
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || !isPrivate(status) ||
      status.st_size > subfolderBytes)
    return std::nullopt;
  auto file = llvm::MemoryBuffer::getOpenFile(descriptor, "", status.st_size,
                                              /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [checksum, content] = (*file)->getBuffer().split('\n');
  if (content.empty() || checksum != hash(key, content))
    return std::nullopt;
  futimens(descriptor, nullptr);
  return content.str();
}

void DiskCache::store(const std::string &key, const std::string &content) {
  if (folder.empty())
    return;
  try {
    std::string entry = hash(key, content) + "\n" + content;
    if (std::ssize(entry) > subfolderBytes)
      throw Error("a kernel of " + std::to_string(entry.size()) +
                  " bytes is too large for the cache; raise SPHERE_CACHE_MEGABYTES");
    fs::path path = getPath(key);
    // The user may have deleted it meanwhile.
    makePrivateFolder(folder);
    makePrivateFolder(path.parent_path());
    // What is there was not usable, and may be a link or a pipe.
    std::error_code ignored;
    fs::remove(path, ignored);
    shrinkFolder(path.parent_path(), subfolderBytes - std::ssize(entry));
    StagedFile file(path, 0600);
    file.write(entry);
    file.publish();
  } catch (const Error &error) {
    problem = error.what();
  }
}

} // namespace sphere
