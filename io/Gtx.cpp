#include "io/Gtx.h"

#include "io/Globe.h"
#include "runtime/Error.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace sphere::files {
namespace {

constexpr int64_t kHeaderBytes = 40;
constexpr float kMissing = -88.8888F;

template <typename T> T readAt(llvm::StringRef bytes, int64_t offset) {
  return llvm::support::endian::read<T>(bytes.data() + offset, llvm::endianness::big);
}

std::vector<double> listSteps(double first, double step, int64_t count) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = first + step * double(i);
  return values;
}

} // namespace

StoredArray parseGtx(llvm::StringRef bytes) {
  if (std::ssize(bytes) < kHeaderBytes)
    throw Error("it ends inside its header");
  int64_t rows = readAt<int32_t>(bytes, 32);
  int64_t length = readAt<int32_t>(bytes, 36);
  if (rows < 1 || length < 1 || (std::ssize(bytes) - kHeaderBytes) / 4 != rows * length)
    throw Error(llvm::formatv("its header describes {0} x {1} values, but it holds {2}", rows,
                              length, (bytes.size() - kHeaderBytes) / 4));
  checkGridSize(rows, length);
  RingOrder rings(listSteps(readAt<double>(bytes, 0), readAt<double>(bytes, 16), rows));
  ColumnOrder columns(listSteps(readAt<double>(bytes, 8), readAt<double>(bytes, 24), length));

  auto at = [=](int64_t position) {
    int64_t stored = rings.getStored(position / columns.count) * length +
                     columns.getStored(position % columns.count);
    auto value = readAt<float>(bytes, kHeaderBytes + 4 * stored);
    return value == kMissing ? NAN : double(value);
  };
  tables::Grid grid{rings.kind, rows, columns.count, columns.firstLongitude};
  return {.shape = grid.getShape(),
          .at = at,
          .labels = {.axes = Axis::ofGrid(grid), .units = "m"},
          .explainGap = [](int64_t) { return std::string(); }};
}

} // namespace sphere::files
