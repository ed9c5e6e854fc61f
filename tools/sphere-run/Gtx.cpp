#include "tools/sphere-run/Gtx.h"

#include "runtime/Error.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace sphere::run {
namespace {

constexpr int64_t kHeaderBytes = 40;
constexpr float kMissing = -88.8888F;

template <typename T> T readAt(llvm::StringRef bytes, int64_t offset) {
  return llvm::support::endian::read<T>(bytes.data() + offset, llvm::endianness::big);
}

} // namespace

StoredArray parseGtx(llvm::StringRef bytes) {
  if (std::ssize(bytes) < kHeaderBytes)
    throw Error("it ends inside its header");
  auto south = readAt<double>(bytes, 0);
  auto west = readAt<double>(bytes, 8);
  auto rowStep = readAt<double>(bytes, 16);
  auto columnStep = readAt<double>(bytes, 24);
  int64_t rows = readAt<int32_t>(bytes, 32);
  int64_t columns = readAt<int32_t>(bytes, 36);
  if (rows < 2 || columns < 1 || (std::ssize(bytes) - kHeaderBytes) / 4 != rows * columns)
    throw Error(llvm::formatv("its header describes {0} x {1} values, but it holds {2}", rows,
                              columns, (bytes.size() - kHeaderBytes) / 4));

  auto isAbout = [](double a, double b, double step) { return std::abs(a - b) < 1e-2 * step; };
  double north = south + double(rows - 1) * rowStep;
  double east = west + double(columns - 1) * columnStep;
  int64_t longitudes = columns - int(isAbout(east, west + 360, columnStep));
  if (!isAbout(south, -90, rowStep) || !isAbout(north, 90, rowStep) ||
      !isAbout(double(longitudes) * columnStep, 360, columnStep))
    throw Error(
        llvm::formatv("it covers latitudes {0:F2} to {1:F2} and longitudes {2:F2} to {3:F2}, "
                      "not the whole globe with both poles",
                      south, north, west, east));
  double zero = std::fmod(std::fmod(-west, 360) + 360, 360) / columnStep;
  if (!isAbout(zero, std::round(zero), 1))
    throw Error("it has no column at longitude 0");

  return {{rows, longitudes}, [=, first = std::lround(zero)](int64_t position) {
            int64_t row = rows - 1 - position / longitudes;
            int64_t column = (position + first) % longitudes;
            auto value = readAt<float>(bytes, kHeaderBytes + 4 * (row * columns + column));
            if (value == kMissing)
              throw Error("it has missing values (-88.8888)");
            return double(value);
          }};
}

} // namespace sphere::run
