// The safetensors format: the length of a JSON header in 8 bytes, the header, and then the tensors'
// bytes, row-major and with no gaps. All numbers are little-endian, as on every host of sphere.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace sphere::training {

struct StoredTensor {
  /// Such as "F32".
  std::string type;
  std::vector<int64_t> shape;
  std::string bytes;
};

struct Safetensors {
  std::map<std::string, std::string> metadata;
  std::map<std::string, StoredTensor> tensors;
};

/// Throws Error with the cause alone; the caller names the file.
Safetensors readSafetensors(const std::filesystem::path &path);
/// The file appears whole or not at all.
void writeSafetensors(const std::filesystem::path &path, const Safetensors &content);

/// Text from a file, in quotes, fit for a message.
std::string quote(const std::string &text);

} // namespace sphere::training
