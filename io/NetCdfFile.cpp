#include "io/NetCdfFile.h"

#include "io/NetCdfLibrary.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

#include <array>
#include <map>
#include <numeric>

namespace sphere::files {
namespace {

using Nc = NetCdfLibrary;
using NameBuffer = std::array<char, Nc::kLongestName + 1>;

/// Old files hold text in other encodings.
std::string toUnicode(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

bool isRealType(int type) { return type == Nc::kFloat || type == Nc::kDouble; }

/// What libnetcdf writes where a variable without a `_FillValue` was never given a value. By
/// convention, every value of a byte is valid.
double getDefaultFill(int type) {
  switch (type) {
  case Nc::kShort:
    return -32767;
  case Nc::kUnsignedShort:
    return 65535;
  case Nc::kInt:
    return -2147483647;
  case Nc::kUnsignedInt:
    return 4294967295;
  case Nc::kLong:
    return -0x1p63;
  case Nc::kUnsignedLong:
    return 0x1p64;
  case Nc::kFloat:
  case Nc::kDouble:
    return 9.9692099683868690e+36;
  default:
    return NAN;
  }
}

/// The number of values of a signed type that a classic file may mark as `_Unsigned`.
double countStates(int type) {
  if (type == Nc::kByte)
    return 0x1p8;
  if (type == Nc::kShort)
    return 0x1p16;
  return type == Nc::kInt ? 0x1p32 : 0;
}

std::string readAttribute(int group, int id, const char *attribute) {
  int kind = 0;
  size_t length = 0;
  if (Nc::attempt(&Nc::getAttribute, group, id, attribute, &kind, &length) != 0)
    return "";
  std::string text;
  if (kind == Nc::kChar) {
    text.resize(length);
    Nc::call(&Nc::readText, group, id, attribute, text.data());
  } else if (char *first = nullptr; kind == Nc::kString && length == 1) {
    Nc::call(&Nc::readStrings, group, id, attribute, &first);
    text = first ? first : "";
    Nc::call(&Nc::freeStrings, length, &first);
  } else if (double number = 0; kind < Nc::kString && length == 1) {
    Nc::call(&Nc::readNumbers, group, id, attribute, &number);
    llvm::raw_string_ostream(text) << llvm::format("%.17g", number);
  }
  return toUnicode(llvm::StringRef(text).split('\0').first.trim());
}

/// The header of an HDF5 file says where the file ends.
bool isShortHdf5(llvm::StringRef bytes) {
  constexpr size_t kHeaderBytes = 56;
  if (!bytes.starts_with("\x89HDF"))
    return false;
  if (bytes.size() < kHeaderBytes)
    return true;
  int version = uint8_t(bytes[8]);
  size_t place = version >= 2 ? 28 : 40 + 4 * version;
  return bytes[version >= 2 ? 9 : 13] == 8 &&
         llvm::support::endian::read64le(bytes.data() + place) > bytes.size();
}

} // namespace

struct NetCdfVariable::Encoding {
  [[nodiscard]] double toUnsigned(double stored) const {
    return stored < 0 ? stored + wrap : stored;
  }

  [[nodiscard]] bool isOutside(double stored) const { return stored < least || stored > most; }

  [[nodiscard]] bool isMark(double stored) const {
    return llvm::is_contained(marks, stored) || llvm::is_contained(roundedMarks, float(stored));
  }

  [[nodiscard]] double decode(double stored) const {
    stored = toUnsigned(stored);
    return isOutside(stored) || isMark(stored) ? NAN : stored * scale + offset;
  }

  double wrap = 0;
  double scale = 1;
  double offset = 0;
  // These apply to the stored values.
  std::vector<double> marks;
  std::vector<float> roundedMarks;
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
};

NetCdfVariable::NetCdfVariable(int group, int id, const std::string &prefix)
    : group(group), id(id) {
  NameBuffer text{};
  int rank = 0;
  Nc::call(&Nc::getVariableName, group, id, text.data());
  Nc::call(&Nc::getType, group, id, &type);
  Nc::call(&Nc::getRank, group, id, &rank);
  name = toUnicode(text.data());
  path = prefix + name;
  std::vector<int> ids(rank);
  Nc::call(&Nc::getDimensions, group, id, ids.data());
  for (int dimension : ids) {
    size_t length = 0;
    Nc::call(&Nc::getDimension, group, dimension, text.data(), &length);
    dimensions.push_back({dimension, toUnicode(text.data()), length});
  }
}

bool NetCdfVariable::holdsNumbers() const { return type != Nc::kChar && type < Nc::kString; }

std::string NetCdfVariable::getText(const char *attribute) const {
  return readAttribute(group, id, attribute);
}

NetCdfVariable::Numbers NetCdfVariable::getNumbers(const char *attribute) const {
  Numbers numbers;
  size_t length = 0;
  if (Nc::attempt(&Nc::getAttribute, group, id, attribute, &numbers.type, &length) != 0)
    return {};
  // Some converters write every attribute as text.
  if (double written = 0; numbers.type == Nc::kChar || numbers.type == Nc::kString)
    return llvm::StringRef(getText(attribute)).rtrim("fF").getAsDouble(written)
               ? Numbers()
               : Numbers{{written}, Nc::kDouble};
  numbers.values.resize(length);
  Nc::call(&Nc::readNumbers, group, id, attribute, numbers.values.data());
  return numbers;
}

// Older files say it by a valid range that only an unsigned type could fill.
bool NetCdfVariable::isUnsigned() const {
  if (std::string said = getText("_Unsigned"); !said.empty())
    return llvm::StringRef(said).equals_insensitive("true");
  Numbers range = getNumbers("valid_range");
  return range.values.size() == 2 && !isRealType(range.type) && range.values[0] >= 0 &&
         range.values[1] >= countStates(type) / 2 && range.values[1] < countStates(type);
}

NetCdfVariable::Encoding NetCdfVariable::getEncoding() const {
  Encoding encoding;
  if (isUnsigned())
    encoding.wrap = countStates(type);
  for (double factor : getNumbers("scale_factor").values)
    encoding.scale = factor;
  for (double term : getNumbers("add_offset").values)
    encoding.offset = term;

  bool isReal = isRealType(type);
  Numbers fill = getNumbers("_FillValue");
  if (fill.values.empty())
    fill = {{getDefaultFill(type)}, type};
  for (const Numbers &marks : {fill, getNumbers("missing_value")})
    for (double mark : marks.values)
      if (isReal && (type == Nc::kFloat || marks.type == Nc::kFloat))
        encoding.roundedMarks.push_back(float(mark));
      else
        encoding.marks.push_back(encoding.toUnsigned(mark));

  // A bound on integers is in the unpacked units, and was rounded, if it has the type of the
  // unpacked values or is no whole number.
  int unpackedType = std::max(getNumbers("scale_factor").type, getNumbers("add_offset").type);
  auto isUnpacked = [&](const Numbers &bounds) {
    return !isReal && isRealType(bounds.type) &&
           (bounds.type == unpackedType ||
            llvm::any_of(bounds.values, [](double bound) { return bound != std::round(bound); }));
  };
  auto addBound = [&](const Numbers &bounds, size_t index, bool isUpper) {
    if (index >= bounds.values.size())
      return;
    double bound = bounds.values[index];
    double slack = isReal ? 1e-6 * std::abs(bound) : 0.5;
    if (isUnpacked(bounds)) {
      bound = (bound - encoding.offset) / encoding.scale;
      isUpper ^= encoding.scale < 0;
    } else {
      bound = encoding.toUnsigned(bound);
    }
    (isUpper ? encoding.most : encoding.least) = bound + (isUpper ? slack : -slack);
  };
  addBound(getNumbers("valid_min"), 0, false);
  addBound(getNumbers("valid_max"), 0, true);
  Numbers range = getNumbers("valid_range");
  addBound(range, 0, false);
  addBound(range, 1, true);
  return encoding;
}

void NetCdfVariable::checkFilters() const {
  const std::map<unsigned, std::string> kPlugins = {
      {307, "bzip2"}, {32001, "Blosc"}, {32004, "LZ4"}, {32013, "ZFP"}, {32015, "Zstandard"}};
  std::array<unsigned, Nc::kMostFilters> filters{};
  size_t count = 0;
  if (!Nc::get().listFilters ||
      Nc::attempt(&Nc::listFilters, group, id, &count, filters.data()) != 0)
    return;
  for (unsigned filter : std::span(filters).first(count))
    if (filter >= Nc::kFirstPlugin)
      throw Error(
          "'" + path + "' is compressed with " +
          (kPlugins.contains(filter) ? kPlugins.at(filter)
                                     : "the filter " + std::to_string(filter)) +
          ", and this libnetcdf cannot unpack it; set HDF5_PLUGIN_PATH to a folder with that "
          "plugin, or open the file with xarray");
}

std::vector<double> NetCdfVariable::readStored(const std::vector<size_t> &start,
                                               const std::vector<size_t> &counts) const {
  std::vector<double> values(
      std::accumulate(counts.begin(), counts.end(), size_t(1), std::multiplies()));
  int status = Nc::attempt(&Nc::read, group, id, start.data(), counts.data(), values.data());
  if (status != 0)
    checkFilters();
  Nc::check(status);
  return values;
}

std::vector<double> NetCdfVariable::read(const std::vector<size_t> &start,
                                         const std::vector<size_t> &counts) const {
  std::vector<double> values = readStored(start, counts);
  Encoding encoding = getEncoding();
  for (double &value : values)
    value = encoding.decode(value);
  return values;
}

std::vector<double> NetCdfVariable::readAll() const {
  std::vector<size_t> counts(dimensions.size());
  std::ranges::transform(dimensions, counts.begin(), &Dimension::length);
  return read(std::vector<size_t>(counts.size()), counts);
}

std::string NetCdfVariable::explainGap(const std::vector<size_t> &place) const {
  Encoding encoding = getEncoding();
  double stored =
      encoding.toUnsigned(readStored(place, std::vector<size_t>(place.size(), 1)).front());
  if (!encoding.isOutside(stored) || encoding.isMark(stored))
    return "";
  std::string text;
  llvm::raw_string_ostream(text) << "it is stored as " << llvm::format("%.7g", stored)
                                 << ", which is ruled out by the attribute "
                                 << (!getNumbers("valid_range").values.empty() ? "valid_range"
                                     : stored < encoding.least                 ? "valid_min"
                                                                               : "valid_max");
  return text;
}

std::span<const Dimension> NetCdfVariable::getEntryDimensions() const {
  return std::span(dimensions)
      .first(dimensions.size() - size_t(type == Nc::kChar && !dimensions.empty()));
}

std::vector<std::string> NetCdfVariable::readTexts() const {
  std::vector<std::string> texts;
  auto add = [&](llvm::StringRef text) {
    texts.push_back(toUnicode(text.split('\0').first.rtrim()));
  };
  auto count = size_t(countValues());
  if (type == Nc::kString) {
    std::vector<char *> strings(count);
    Nc::call(&Nc::readWhole, group, id, static_cast<void *>(strings.data()));
    for (const char *text : strings)
      add(text);
    Nc::call(&Nc::freeStrings, count, strings.data());
  } else if (type == Nc::kChar && !dimensions.empty()) {
    std::string letters(count, 0);
    Nc::call(&Nc::readWhole, group, id, letters.data());
    for (size_t first = 0; first < count; first += dimensions.back().length)
      add(llvm::StringRef(letters).substr(first, dimensions.back().length));
  }
  return texts;
}

void NetCdfVariable::keepChunks() const {
  // A classic file has no chunks, and says so.
  Nc::attempt(&Nc::setChunkCache, group, id, size_t(512) << 20, size_t(10007), 0.75F);
}

// libnetcdf reads a classic header in blocks, and fails if the last of them passes the end of a
// small file. Such a file is padded, and it is whole if no value depends on the padding.
NetCdfFile::NetCdfFile(llvm::StringRef bytes) {
  Nc::check(isShortHdf5(bytes) ? EPERM : 0);
  int status =
      Nc::attempt(&Nc::openMemory, "input", 0, bytes.size(), const_cast<char *>(bytes.data()), &id);
  if (status != EPERM) {
    Nc::check(status);
    return;
  }
  bool isWhole = false;
  try {
    isWhole = NetCdfFile(bytes, 'A').readLastValues() == NetCdfFile(bytes, '\0').readLastValues();
  } catch (const Error &) {
    isWhole = false;
  }
  Nc::check(isWhole ? 0 : EPERM);
  openPadded(bytes, '\0');
}

NetCdfFile::NetCdfFile(llvm::StringRef bytes, char padding) { openPadded(bytes, padding); }

void NetCdfFile::openPadded(llvm::StringRef bytes, char padding) {
  padded = bytes.str() + std::string(bytes.size() + 4096, padding);
  Nc::call(&Nc::openMemory, "input", 0, padded.size(), padded.data(), &id);
}

std::vector<double> NetCdfFile::readLastValues() const {
  std::vector<double> values;
  for (const NetCdfVariable &variable : listVariables()) {
    std::vector<size_t> last;
    last.reserve(variable.dimensions.size());
    for (const Dimension &dimension : variable.dimensions)
      last.push_back(dimension.length - 1);
    if (last.empty() || !variable.holdsNumbers() || llvm::is_contained(last, SIZE_MAX))
      continue;
    double value = variable.read(last, std::vector<size_t>(last.size(), 1)).front();
    values.push_back(std::isnan(value) ? HUGE_VAL : value);
  }
  return values;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only the first load of the library can throw.
NetCdfFile::~NetCdfFile() { Nc::attempt(&Nc::close, id); }

bool NetCdfFile::isWrittenBySphere() const {
  return readAttribute(id, Nc::kGlobal, "source").starts_with("sphere ");
}

std::vector<NetCdfVariable> NetCdfFile::listVariables() const {
  std::vector<NetCdfVariable> variables;
  std::vector<std::pair<int, std::string>> groups = {{id, ""}};
  for (size_t i = 0; i < groups.size(); ++i) {
    auto [group, prefix] = groups[i];
    int count = 0;
    Nc::call(&Nc::countVariables, group, &count);
    for (int variable = 0; variable < count; ++variable)
      variables.emplace_back(group, variable, prefix);
    Nc::call(&Nc::listGroups, group, &count, nullptr);
    std::vector<int> children(count);
    Nc::call(&Nc::listGroups, group, &count, children.data());
    for (int child : children) {
      NameBuffer name{};
      Nc::call(&Nc::getGroupName, child, name.data());
      groups.emplace_back(child, prefix + toUnicode(name.data()) + "/");
    }
  }
  return variables;
}

} // namespace sphere::files
