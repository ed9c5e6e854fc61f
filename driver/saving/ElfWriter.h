// Lays out the file that runtime/saved/Format.h describes.

#pragma once

#include "codegen/cpu/machine/Link.h"
#include "io/StagedFile.h"

namespace sphere::saved {

struct Section {
  std::string name;
  /// Without the hash, which the writer adds.
  std::string_view content;
};

/// ELF counts its sections in 16 bits.
inline constexpr size_t kMostSections = 65000;

/// `kernels` is empty for a GPU. Throws Error.
void writeElf(StagedFile &file, const std::vector<Section> &sections,
              const cpu::LinkedKernels &kernels, bool isForArm);

} // namespace sphere::saved
