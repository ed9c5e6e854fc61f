// The safetensors format: the length of a JSON header in 8 bytes, the header, and then the tensors'
// bytes, row-major and with no gaps. All numbers are little-endian, as on every host of sphere.

#pragma once

#include "runtime/tables/Interval.h"

#include <filesystem>
#include <fstream>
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

/// A file whose header is read and checked, and whose tensors are read on demand. Failures throw
/// Error with the cause alone; the caller names the file.
class SafetensorsReader {
public:
  struct Entry {
    std::string type;
    std::vector<int64_t> shape;
    /// Its bytes, counted from the end of the header.
    Interval place;
  };

  explicit SafetensorsReader(const std::filesystem::path &path);

  /// `bytes` count from the start of the tensor.
  std::string read(const Entry &entry, Interval bytes);

  std::map<std::string, std::string> metadata;
  std::map<std::string, Entry> entries;

private:
  std::ifstream file;
  uint64_t dataStart = 0;
};

/// Reads all of a file. It fails as `SafetensorsReader` does.
Safetensors readSafetensors(const std::filesystem::path &path);
/// The file appears whole or not at all.
void writeSafetensors(const std::filesystem::path &path, const Safetensors &content);

/// Of a type such as "F32"; 0 for an unknown one.
int64_t getElementBytes(std::string_view type);
/// The numbers in some bytes of a tensor of a known type. A complex one gives two.
std::vector<double> decodeNumbers(std::string_view type, std::string_view bytes);

/// Text from a file, in quotes, fit for a message.
std::string quote(const std::string &text);

} // namespace sphere::training
