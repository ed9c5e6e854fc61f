// A saved program is an ELF file, so that the usual tools can list it and profilers can name its
// kernels. Each section but the symbols and the names ends in the XXH3 hash of the rest of it.
//
// The sections `about`, `graph` and `weight` are a stored format, which every later release must
// read: docs/reference/saved-programs.md describes them. The others mean something only to the
// runtime that the entry "runtime" names.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sphere::saved {

inline constexpr int kFormatVersion = 1;

inline constexpr const char *kAboutSection = ".sphere.about";
inline constexpr const char *kGraphSection = ".sphere.graph";
inline constexpr const char *kCodeSection = ".text";
inline std::string nameWeightSection(size_t n) { return ".sphere.weight." + std::to_string(n); }
inline std::string nameRankSection(size_t rank) { return ".sphere.rank." + std::to_string(rank); }
inline std::string nameCubinSection(size_t n) { return ".sphere.cubin." + std::to_string(n); }

/// The code lies here in the file and in memory, at a multiple of any page size. Before it, in
/// memory, is a table with the address of each function of the C library that it calls.
inline constexpr uint64_t kCodeAddress = uint64_t(1) << 16;

uint64_t hashBytes(std::string_view bytes);

/// The version of sphere, and a digest of the runtime's source, on which plans and tables depend.
std::string identifyRuntime();

} // namespace sphere::saved
