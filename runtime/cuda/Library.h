// NVIDIA's libraries are loaded on first use, and declared by hand, so that one build runs with or
// without them and needs no toolkit. test/cuda holds the declarations to NVIDIA's headers.

#pragma once

#include <string>
#include <vector>

namespace sphere::runtime::cuda {

class Library {
public:
  Library(const Library &) = delete;
  virtual ~Library() = default;

  [[nodiscard]] void *findSymbol(const char *name) const;
  /// Throws Error unless `status` is 0.
  void check(int status, const char *function) const;
  [[nodiscard]] const std::string &getPath() const { return path; }

protected:
  /// Takes the first of `files` that loads, from $SPHERE_CUDA_LIBRARY_PATH if that is set, and
  /// otherwise from the process itself, NVIDIA's wheels, the loader's path and the toolkit. Throws
  /// Error, which ends with `remedy`.
  Library(std::string title, const std::vector<std::string> &files, std::string remedy);

  /// Loads a file from this library's own folder, if it is there.
  void preloadNeighbour(const std::string &file) const;

  [[nodiscard]] virtual std::string describe(int status) const = 0;

private:
  std::string title, remedy, path;
  void *handle = nullptr;
};

template <typename Signature> class Function;

template <typename Result, typename... Parameters> class Function<Result(Parameters...)> {
public:
  Function(const Library *library, const char *name)
      : call(reinterpret_cast<Result (*)(Parameters...)>(library->findSymbol(name))), name(name),
        library(library) {}

  /// Throws Error if the call fails.
  void operator()(Parameters... arguments) const { library->check(call(arguments...), name); }

  /// Unchecked.
  Result (*const call)(Parameters...);
  const char *const name;

private:
  const Library *library;
};

} // namespace sphere::runtime::cuda
