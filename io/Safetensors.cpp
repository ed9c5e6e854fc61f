#include "io/Safetensors.h"

#include "io/StagedFile.h"
#include "runtime/AvailableMemory.h"
#include "runtime/Error.h"
#include "runtime/Float16.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

#include <bit>
#include <cstring>
#include <set>

namespace fs = std::filesystem;
namespace json = llvm::json;

namespace sphere::training {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char *kMetadataKey = "__metadata__";
/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;

using Decoder = std::vector<double> (*)(std::string_view);

template <typename T> std::vector<double> decode(std::string_view bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(T));
  for (size_t i = 0; i < numbers.size(); ++i) {
    T stored{};
    std::memcpy(&stored, &bytes[i * sizeof(T)], sizeof(T));
    numbers[i] = double(stored);
  }
  return numbers;
}

template <const llvm::fltSemantics &(*getFormat)()>
std::vector<double> decodeFloat8(std::string_view bytes) {
  std::vector<double> numbers;
  numbers.reserve(bytes.size());
  for (unsigned char bits : bytes)
    numbers.push_back(llvm::APFloat(getFormat(), llvm::APInt(8, bits)).convertToDouble());
  return numbers;
}

struct StoredType {
  int64_t bytes = 0;
  Decoder decoder = nullptr;
};

StoredType findType(llvm::StringRef name) {
  static const llvm::StringMap<StoredType> types = {
      {"BOOL", {1, decode<uint8_t>}},
      {"U8", {1, decode<uint8_t>}},
      {"I8", {1, decode<int8_t>}},
      {"F8_E4M3", {1, decodeFloat8<llvm::APFloat::Float8E4M3FN>}},
      {"F8_E5M2", {1, decodeFloat8<llvm::APFloat::Float8E5M2>}},
      {"U16", {2, decode<uint16_t>}},
      {"I16", {2, decode<int16_t>}},
      {"F16", {2, decode<Float16>}},
      {"BF16", {2, decode<BFloat16>}},
      {"U32", {4, decode<uint32_t>}},
      {"I32", {4, decode<int32_t>}},
      {"F32", {4, decode<float>}},
      {"U64", {8, decode<uint64_t>}},
      {"I64", {8, decode<int64_t>}},
      {"F64", {8, decode<double>}},
      {"C64", {8, decode<float>}}};
  return types.lookup(name);
}

[[noreturn]] void refuse(const std::string &cause) {
  throw Error("it is corrupt, or no safetensors file: " + cause);
}

/// The parser recurses, so deep brackets would overflow its stack.
json::Object parseHeader(const std::string &text) {
  int depth = 0;
  bool isInString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (isInString && text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      isInString = !isInString;
    else if (!isInString && (text[i] == ']' || text[i] == '}'))
      --depth;
    else if (!isInString && (text[i] == '[' || text[i] == '{') && ++depth > 3)
      refuse("its header nests too deeply");
  }
  llvm::Expected<json::Value> header = json::parse(text);
  if (!header)
    refuse("its header is not JSON: " + llvm::toString(header.takeError()));
  if (!header->getAsObject())
    refuse("its header is not a JSON object");
  return std::move(*header->getAsObject());
}

std::map<std::string, std::string> readMetadata(const json::Value &value) {
  std::map<std::string, std::string> metadata;
  json::Path::Root root;
  if (!value.getAsNull() && !json::fromJSON(value, metadata, root))
    refuse("its metadata is not a map of strings");
  return metadata;
}

SafetensorsReader::Entry readEntry(const std::string &name, const json::Value &entry) {
  SafetensorsReader::Entry tensor;
  std::vector<int64_t> offsets;
  json::Path::Root root;
  json::ObjectMapper fields(entry, root);
  if (!fields || !fields.map("dtype", tensor.type) || !fields.map("shape", tensor.shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2)
    refuse(quote(name) + " lacks a dtype, a shape or two data_offsets");
  int64_t bytes = getElementBytes(tensor.type);
  if (bytes == 0)
    refuse(quote(name) + " has the unknown type " + quote(tensor.type));
  for (int64_t extent : tensor.shape)
    if (extent < 0 || llvm::MulOverflow(bytes, extent, bytes))
      refuse(quote(name) + " has an impossible shape");
  if (offsets[0] < 0 || offsets[1] < offsets[0] || offsets[1] - offsets[0] != bytes)
    refuse("the data_offsets of " + quote(name) + " do not match its shape");
  tensor.place = {offsets[0], offsets[1]};
  return tensor;
}

std::string readBytes(std::ifstream &file, size_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), std::streamsize(count)))
    throw Error("it cannot be read to its end");
  return bytes;
}

} // namespace

std::string quote(const std::string &text) {
  constexpr size_t kLongest = 200;
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printEscapedString(text.substr(0, kLongest), stream);
  return "'" + escaped + (text.size() > kLongest ? "...'" : "'");
}

int64_t getElementBytes(std::string_view type) { return findType(type).bytes; }

std::vector<double> decodeNumbers(std::string_view type, std::string_view bytes) {
  return findType(type).decoder(bytes);
}

SafetensorsReader::SafetensorsReader(const fs::path &path) {
  std::error_code problem;
  uint64_t size = fs::file_size(path, problem);
  if (problem)
    throw Error(problem.message());
  file.open(path, std::ios::binary);
  if (!file)
    throw Error(std::generic_category().message(errno));
  auto requireBytes = [&](uint64_t needed) {
    if (size < needed)
      throw Error("it is cut short: it has " + std::to_string(size) + " bytes, but needs " +
                  std::to_string(needed));
  };
  uint64_t headerBytes = 0;
  requireBytes(sizeof(headerBytes));
  readBytes(file, sizeof(headerBytes))
      .copy(reinterpret_cast<char *>(&headerBytes), sizeof(headerBytes));
  if (headerBytes > kMaxHeaderBytes)
    refuse("it does not start with the length of a header");
  dataStart = sizeof(headerBytes) + headerBytes;
  requireBytes(dataStart);

  std::multiset<Interval> places;
  for (const auto &[key, entry] : parseHeader(readBytes(file, headerBytes))) {
    if (key == kMetadataKey)
      metadata = readMetadata(entry);
    else
      places.insert((entries[key.str()] = readEntry(key.str(), entry)).place);
  }
  int64_t end = 0;
  for (Interval place : places)
    if (place.begin != std::exchange(end, place.end))
      refuse("its tensors overlap or leave a gap");
  requireBytes(dataStart + uint64_t(end));
  if (size > dataStart + uint64_t(end))
    refuse("it goes on after its last tensor");
}

std::string SafetensorsReader::read(const Entry &entry, Interval bytes) {
  file.seekg(std::streamoff(dataStart) + entry.place.begin + bytes.begin);
  return readBytes(file, bytes.size());
}

Safetensors readSafetensors(const fs::path &path) {
  SafetensorsReader reader(path);
  int64_t bytes = 0;
  for (const auto &[name, entry] : reader.entries)
    bytes += entry.place.size();
  runtime::checkMemoryFits(bytes, "it");
  Safetensors content{reader.metadata};
  for (const auto &[name, entry] : reader.entries)
    content.tensors[name] = {entry.type, entry.shape, reader.read(entry, {0, entry.place.size()})};
  return content;
}

void writeSafetensors(const fs::path &path, const Safetensors &content) {
  if (content.tensors.contains(kMetadataKey))
    throw Error(std::string("a safetensors file cannot hold a tensor named ") + kMetadataKey);
  json::Object header{{kMetadataKey, json::Object()}};
  for (const auto &[key, value] : content.metadata)
    (*header.getObject(kMetadataKey))[key] = value;
  // With the widest elements first, a reader that maps the file finds every tensor aligned.
  std::multimap<int64_t, const std::string *, std::greater<>> byWidth;
  for (const auto &[name, tensor] : content.tensors)
    byWidth.emplace(getElementBytes(tensor.type), &name);
  size_t end = 0;
  for (auto [width, name] : byWidth) {
    const StoredTensor &tensor = content.tensors.at(*name);
    size_t begin = std::exchange(end, end + tensor.bytes.size());
    header[*name] = json::Object{
        {"dtype", tensor.type}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(header));
  uint64_t headerBytes = llvm::alignTo(text.size(), 8);
  text.resize(headerBytes, ' ');

  StagedFile file(path);
  file.write({reinterpret_cast<const char *>(&headerBytes), sizeof(headerBytes)});
  file.write(text);
  for (auto [width, name] : byWidth)
    file.write(content.tensors.at(*name).bytes);
  file.flushToDisk();
  file.publish();
}

} // namespace sphere::training
