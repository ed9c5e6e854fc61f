#include "io/Npy.h"

#include "runtime/Error.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Regex.h"

#include <bit>

using llvm::StringRef;

namespace sphere::files {
namespace {

constexpr size_t kLongestHeader = 1 << 16;

using Decoder = double (*)(const char *, llvm::endianness);

template <typename T> double decode(const char *bytes, llvm::endianness order) {
  return double(llvm::support::endian::read<T>(bytes, order));
}

double decodeHalf(const char *bytes, llvm::endianness order) {
  llvm::APInt bits(16, llvm::support::endian::read16(bytes, order));
  return llvm::APFloat(llvm::APFloat::IEEEhalf(), bits).convertToDouble();
}

/// NumPy's `longdouble` is that of the machine; files do not say which they hold.
double decodeLongDouble(const char *bytes, llvm::endianness order) {
  std::array<char, sizeof(long double)> copy{};
  std::copy_n(bytes, copy.size(), copy.begin());
  if (order != llvm::endianness::native)
    std::ranges::reverse(copy);
  return double(std::bit_cast<long double>(copy));
}

Decoder findDecoder(StringRef type) {
  static const llvm::StringMap<Decoder> decoders = {
      {"f2", decodeHalf},
      {"f4", decode<float>},
      {"f8", decode<double>},
      {"i1", decode<int8_t>},
      {"i2", decode<int16_t>},
      {"i4", decode<int32_t>},
      {"i8", decode<int64_t>},
      {"u1", decode<uint8_t>},
      {"u2", decode<uint16_t>},
      {"u4", decode<uint32_t>},
      {"u8", decode<uint64_t>},
      {"b1", decode<uint8_t>},
      {"f" + std::to_string(sizeof(long double)), decodeLongDouble}};
  return decoders.lookup(type);
}

/// The part of the value of `key` that the group of `pattern` matches.
StringRef findEntry(StringRef header, const std::string &key, const std::string &pattern) {
  llvm::SmallVector<StringRef> groups;
  if (!llvm::Regex("['\"]" + key + "['\"][[:space:]]*:[[:space:]]*" + pattern)
           .match(header, &groups))
    throw Error("its header has no plain '" + key + "'");
  return groups[1];
}

std::vector<int64_t> parseShape(StringRef text) {
  llvm::SmallVector<StringRef> parts;
  text.trim().split(parts, ',', -1, /*KeepEmpty=*/false);
  std::vector<int64_t> shape;
  for (StringRef part : parts)
    if (part.trim().rtrim('L').getAsInteger(10, shape.emplace_back()) || shape.back() < 0)
      throw Error("its header has the invalid shape (" + text.str() + ")");
  return shape;
}

int64_t toFortranOrder(int64_t position, const std::vector<int64_t> &shape) {
  int64_t stored = 0;
  for (int64_t extent : llvm::reverse(shape)) {
    stored = stored * extent + position % extent;
    position /= extent;
  }
  return stored;
}

class GrowingNpy final : public GrowingFile {
public:
  GrowingNpy(const std::filesystem::path &path, runtime::TensorInfo tensor, int64_t steps)
      : GrowingFile(path), tensor(std::move(tensor)), fullHeader(makeHeader(steps, 0)) {}

private:
  [[nodiscard]] std::string makeHeader(int64_t steps, size_t leastBytes) const {
    runtime::TensorInfo stacked = tensor;
    stacked.shape.insert(stacked.shape.begin(), steps);
    return makeNpyHeader(stacked, leastBytes);
  }

  void writeStep(int64_t step, const FetchValues &fetch) override {
    constexpr int64_t kStretch = 1 << 18;
    if (step == 0)
      write(fullHeader);
    Interval all{0, tensor.getElementCount()};
    for (int64_t begin = 0; begin < all.end; begin += kStretch)
      write(fetch(0, all.intersect({begin, begin + kStretch})));
    if (isRegular())
      writeCount(step + 1);
  }

  void writeCount(int64_t steps) override { write(makeHeader(steps, fullHeader.size()), 0); }

  runtime::TensorInfo tensor;
  std::string fullHeader;
};

} // namespace

StoredArray parseNpy(StringRef bytes) {
  if (bytes.size() < 12)
    throw Error("it ends inside its header");
  int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3)
    throw Error("it has the unknown .npy version " + std::to_string(version));
  size_t headerStart = version == 1 ? 10 : 12;
  size_t headerLength = version == 1 ? llvm::support::endian::read16le(bytes.data() + 8)
                                     : llvm::support::endian::read32le(bytes.data() + 8);
  if (bytes.size() < headerStart + headerLength)
    throw Error("it ends inside its header");
  if (headerLength > kLongestHeader)
    throw Error("its header is too long for an array of numbers");
  StringRef header = bytes.substr(headerStart, headerLength);
  StringRef data = bytes.drop_front(headerStart + headerLength);

  StringRef type = findEntry(header, "descr", "(\\[|['\"][^'\"]+)").ltrim("'\"");
  if (type == "[")
    throw Error("it holds records, not numbers");
  StringRef plain = type.ltrim("<>|=");
  bool isComplex = plain == "c8" || plain == "c16" || plain == "c32";
  int64_t parts = isComplex ? 2 : 1;
  uint8_t elementSize = 0;
  bool hasSize = !plain.substr(1).getAsInteger(10, elementSize);
  int64_t size = elementSize / parts;
  Decoder decoder = findDecoder(isComplex ? "f" + std::to_string(size) : plain.str());
  if (!hasSize || !decoder)
    throw Error("its element type '" + type.str() + "' is not a number");
  auto order = type.front() == '>' ? llvm::endianness::big : llvm::endianness::little;
  bool isFortran = findEntry(header, "fortran_order", "(True|False)") == "True";
  std::vector<int64_t> shape = parseShape(findEntry(header, "shape", "\\(([^)]*)\\)"));
  uint64_t needed = size * parts;
  for (int64_t extent : shape)
    needed = llvm::SaturatingMultiply<uint64_t>(needed, extent);
  if (data.size() < needed)
    throw Error("it is cut short: its shape needs " + std::to_string(needed) +
                " bytes of data, but it has " + std::to_string(data.size()));
  return {shape,
          [=](int64_t position) {
            if (isFortran)
              position = toFortranOrder(position / parts, shape) * parts + position % parts;
            return decoder(data.data() + size * position, order);
          },
          isComplex};
}

std::string makeNpyHeader(const runtime::TensorInfo &tensor, size_t leastBytes) {
  static_assert(llvm::endianness::native == llvm::endianness::little);
  int64_t bytes = getBytes(tensor.element);
  std::string text =
      "{'descr': '<" +
      (tensor.isComplex ? "c" + std::to_string(2 * bytes) : "f" + std::to_string(bytes)) +
      "', 'fortran_order': False, 'shape': (";
  for (int64_t extent : tensor.getHostShape())
    text += std::to_string(extent) + ", ";
  text += ")}";
  // The data starts at a multiple of 64 bytes.
  text.resize(llvm::alignTo(std::max(10 + text.size() + 1, leastBytes), 64) - 10, ' ');
  text.back() = '\n';
  return kNpyMagic.str() + std::string{1, 0, char(text.size() % 256), char(text.size() / 256)} +
         text;
}

std::unique_ptr<GrowingFile> growNpy(const std::filesystem::path &path,
                                     const runtime::TensorInfo &tensor, int64_t steps) {
  return std::make_unique<GrowingNpy>(path, tensor, steps);
}

} // namespace sphere::files
