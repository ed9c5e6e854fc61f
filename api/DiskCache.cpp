#include "api/DiskCache.h"

#include "api/StagedFile.h"
#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MemoryBuffer.h"

#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace sphere {
namespace {

std::string hash(llvm::StringRef key, llvm::StringRef content = "") {
  llvm::BLAKE3 hasher;
  hasher.update(std::to_string(key.size()) + ":");
  hasher.update(key);
  hasher.update(content);
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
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

DiskCache::DiskCache(fs::path location) : folder(std::move(location)) {
  if (folder.empty())
    return;
  std::error_code error;
  if (fs::create_directories(folder, error))
    fs::permissions(folder, fs::perms::owner_all, error);
  struct stat status{};
  // Entries are machine code, so nobody else may be able to put one there.
  if (error || stat(folder.c_str(), &status) != 0)
    problem = "cannot create '" + folder.string() + "': " + error.message();
  else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    problem = "other users can write to '" + folder.string() + "'";
  if (!problem.empty())
    folder.clear();
}

fs::path DiskCache::getPath(const std::string &key) const {
  return folder / (hash(key) + ".kernel");
}

std::optional<std::string> DiskCache::load(const std::string &key) const {
  if (folder.empty())
    return std::nullopt;
  auto file = llvm::MemoryBuffer::getFileAsStream(getPath(key).string());
  if (!file)
    return std::nullopt;
  auto [checksum, content] = (*file)->getBuffer().split('\n');
  if (content.empty() || checksum != hash(key, content))
    return std::nullopt;
  return content.str();
}

void DiskCache::store(const std::string &key, const std::string &content) {
  if (folder.empty())
    return;
  try {
    StagedFile file(getPath(key), 0600);
    file.write(hash(key, content) + "\n" + content);
    file.publish();
  } catch (const Error &error) {
    problem = error.what();
  }
}

} // namespace sphere
