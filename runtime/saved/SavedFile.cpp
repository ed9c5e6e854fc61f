#include "runtime/saved/SavedFile.h"

#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "runtime/saved/Format.h"

#include <cstring>

#include <dlfcn.h>
#include <elf.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace sphere::saved {
namespace {

constexpr const char *kNotSaved = "it is not a saved program, such as sphere-run --save writes";

template <typename T> T readPlain(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char *>(&value), sizeof(T));
  return value;
}

/// Null on failure.
std::shared_ptr<char> mapMemory(size_t size, int protection, int flags, int descriptor) {
  void *start = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (start == MAP_FAILED)
    return nullptr;
  return {static_cast<char *>(start), [size](char *memory) { munmap(memory, size); }};
}

} // namespace

SavedFile::SavedFile(std::string ownPath) : path(std::move(ownPath)) {
  mapWhole();
  findSections();
  readAbout();
  if (get("format") != std::to_string(kFormatVersion))
    fail("it has the format " + get("format") + " of a later release, but this one reads only " +
         std::to_string(kFormatVersion));
}

void SavedFile::fail(const std::string &problem) const {
  throw Error("cannot load '" + path + "': " + problem);
}

// Opening a pipe would wait for its writer.
void SavedFile::mapWhole() {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    fail("it is not a regular file");
  file.reset(std::fopen(path.c_str(), "rbe"));
  if (!file || fstat(fileno(file.get()), &status) != 0)
    fail(std::strerror(errno));
  if (status.st_size == 0)
    fail("it is empty");
  mapping = mapMemory(status.st_size, PROT_READ, MAP_PRIVATE, fileno(file.get()));
  if (!mapping)
    fail(std::strerror(errno));
  bytes = {mapping.get(), size_t(status.st_size)};
}

std::string_view SavedFile::slice(uint64_t offset, uint64_t size) const {
  if (offset > bytes.size() || size > bytes.size() - offset)
    fail("it is cut short, at " + std::to_string(bytes.size()) + " bytes");
  return bytes.substr(offset, size);
}

void SavedFile::findSections() {
  if (!std::string_view(ELFMAG).starts_with(bytes.substr(0, SELFMAG)))
    fail(kNotSaved);
  auto header = readPlain<Elf64_Ehdr>(slice(0, sizeof(Elf64_Ehdr)));
  std::string_view table = slice(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  auto getEntry = [&](size_t index) {
    return readPlain<Elf64_Shdr>(table.substr(index * sizeof(Elf64_Shdr)));
  };
  if (header.e_shstrndx >= header.e_shnum)
    fail(kNotSaved);
  Elf64_Shdr namesEntry = getEntry(header.e_shstrndx);
  std::string_view names = slice(namesEntry.sh_offset, namesEntry.sh_size);
  for (size_t i = 1; i < header.e_shnum; ++i)
    if (Elf64_Shdr entry = getEntry(i); entry.sh_type != SHT_NOBITS) {
      std::string_view name = names.substr(std::min<size_t>(entry.sh_name, names.size()));
      sections[std::string(name.substr(0, name.find('\0')))] =
          slice(entry.sh_offset, entry.sh_size);
    }
  if (!sections.contains(kAboutSection))
    fail(kNotSaved);
}

void SavedFile::readAbout() {
  std::string_view rest = read(kAboutSection);
  auto takeWord = [&] {
    std::string word(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    return word;
  };
  while (!rest.empty()) {
    std::string key = takeWord();
    about[key] = takeWord();
  }
}

std::string_view SavedFile::read(const std::string &section, bool checks) const {
  auto found = sections.find(section);
  if (found == sections.end() || found->second.size() < sizeof(uint64_t))
    fail("it is damaged: it lacks the section " + section);
  std::string_view content = found->second.substr(0, found->second.size() - sizeof(uint64_t));
  if (checks && hashBytes(content) != readPlain<uint64_t>(found->second.substr(content.size())))
    fail("it is damaged: the section " + section + " has changed since it was saved");
  return content;
}

const std::string &SavedFile::get(const std::string &key) const {
  auto found = about.find(key);
  if (found == about.end())
    fail("it is damaged: it lacks the entry '" + key + "'");
  return found->second;
}

std::vector<std::string> SavedFile::list(const std::string &prefix) const {
  std::vector<std::string> values;
  while (about.contains(prefix + "." + std::to_string(values.size())))
    values.push_back(get(prefix + "." + std::to_string(values.size())));
  return values;
}

int64_t SavedFile::getRankCount() const {
  return parseInteger("ranks", get("ranks"), 1, INT32_MAX);
}

std::shared_ptr<char> SavedFile::mapCode() const {
  std::string_view code = read(kCodeSection);
  std::shared_ptr<char> image = mapMemory(kCodeAddress + code.size(), PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (!image)
    throw std::bad_alloc();
  if (!code.empty() &&
      mmap(image.get() + kCodeAddress, code.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
           fileno(file.get()), code.data() - bytes.data()) == MAP_FAILED)
    fail(std::string("its code cannot be mapped: ") + std::strerror(errno) +
         "; it must lie where libraries may, not on a file system that is mounted noexec");
  // A host need not have the maths library among its global symbols.
  static void *library = dlopen(LIBM_SO, RTLD_NOW);
  auto *slot = reinterpret_cast<void **>(image.get());
  for (const std::string &name : list("import")) {
    *slot = dlsym(library, name.c_str());
    if (!*slot++)
      fail("its kernels call " + name + ", which the C library of this machine lacks");
  }
  mprotect(image.get(), kCodeAddress, PROT_READ);
  return image;
}

} // namespace sphere::saved
