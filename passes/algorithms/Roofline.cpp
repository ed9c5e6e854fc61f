#include "passes/algorithms/Roofline.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
namespace {

/// What the driver does not tell of a family of cards, from NVIDIA's data sheets.
struct Family {
  int64_t firstArch;
  /// The operations of one multiprocessor in a cycle. Tensor cores do half as many in tf32.
  double inF64, inF32, inBf16;
  /// In each direction, over NVLink where the family has it, and otherwise over PCIe.
  double linkGigabytes;
};

constexpr std::array<Family, 7> kFamilies = {{{120, 4, 256, 1024, 50},
                                              {100, 128, 256, 8192, 900},
                                              {90, 128, 256, 4096, 450},
                                              {86, 4, 256, 1024, 25},
                                              {80, 64, 128, 2048, 300},
                                              {75, 4, 128, 0, 12},
                                              {0, 64, 128, 0, 150}}};

// The shares of the peak rates that kernels reach.
constexpr double kMemoryShare = 0.85;
constexpr double kLinkShare = 0.8;
constexpr double kLibraryShare = 0.75;
constexpr double kLibraryTensorShare = 0.6;
constexpr double kOwnShare = 0.5;
/// Generated kernels have no `wgmma`, and so wait for their operands in shared memory.
constexpr double kOwnTensorShare = 0.25;

constexpr double kLaunchSeconds = 4e-6;
constexpr double kMessageSeconds = 10e-6;
/// What the second-level cache delivers to one multiprocessor in a cycle.
constexpr double kCacheBytes = 22;
/// What a stencil reads from that cache for each operation: its table and its rings.
constexpr double kStencilBytes = 0.25;
constexpr int64_t kLibraryTile = 64;

const Family &findFamily(CardAttr card) {
  return *llvm::find_if(kFamilies,
                        [&](const Family &family) { return card.getArch() >= family.firstArch; });
}

double countCycles(CardAttr card) {
  return double(card.getMultiprocessors()) * double(card.getMegahertz()) * 1e6;
}

double countPaddedOperations(ProductSize size, int64_t tileRows, int64_t tileColumns) {
  return 2 * double(size.batches) * double(roundUp(size.rows, tileRows)) *
         double(roundUp(size.columns, tileColumns)) * double(size.depth);
}

} // namespace

Roofline::Roofline(TargetAttr target) : card(target.getCard()), isAssumed(!card) {
  if (isAssumed)
    card = CardAttr::get(target.getContext(), 90, 132, 1980, 3352);
}

std::string Roofline::describe() const {
  return llvm::formatv(
      "{0} (sm_{1}, {2} multiprocessors at {3} MHz, {4} GB/s)", isAssumed ? "an H100" : "this GPU",
      card.getArch(), card.getMultiprocessors(), card.getMegahertz(), card.getGigabytesPerSecond());
}

double Roofline::getPeak(Type factor, Rounding precision) const {
  const Family &family = findFamily(card);
  if (factor.isF64())
    return countCycles(card) * family.inF64;
  if (!hasTensorCores() || (factor.isF32() && precision < Rounding::Tf32))
    return countCycles(card) * family.inF32;
  return countCycles(card) * family.inBf16 /
         (isNarrow(factor) || precision == Rounding::Bf16 ? 1 : 2);
}

double Roofline::timeTraffic(double bytes) const {
  return bytes / (kMemoryShare * 1e9 * double(card.getGigabytesPerSecond()));
}

double Roofline::timeCacheTraffic(double bytes) const {
  return bytes / (kCacheBytes * countCycles(card));
}

int64_t Roofline::getSharedBytes() const {
  switch (card.getArch()) {
  case 70:
  case 72:
    return 96 << 10;
  case 75:
    return 64 << 10;
  case 80:
  case 87:
    return 163 << 10;
  default:
    return card.getArch() >= 90 && card.getArch() < 120 ? 227 << 10 : 99 << 10;
  }
}

double Roofline::timeStep(double busy, double bytes) const {
  return kLaunchSeconds + std::max(busy, timeTraffic(bytes));
}

double Roofline::timeMessages(double bytes) const {
  return kMessageSeconds + bytes / (kLinkShare * 1e9 * findFamily(card).linkGigabytes);
}

double Roofline::getIdleFactor(int64_t blocks) const {
  return double(roundUp(blocks, getMultiprocessors())) / double(blocks);
}

double Roofline::timeArithmetic(double operations, Type element) const {
  return operations / (kOwnShare * getPeak(widen(element), Rounding::Full));
}

double Roofline::timeStencil(double operations, Type element) const {
  return std::max(timeArithmetic(operations, element),
                  timeCacheTraffic(kStencilBytes * operations * (element.isF64() ? 2 : 1)));
}

double Roofline::timeOwnProduct(ProductSize size, int64_t tileRows, int64_t tileColumns,
                                Type element, Rounding precision) const {
  double operations = countPaddedOperations(size, tileRows, tileColumns);
  double peak = getPeak(element, precision);
  double share = peak > getPeak(element, Rounding::Full) ? kOwnTensorShare : kOwnShare;
  double loads = operations / 2 * (1 / double(tileRows) + 1 / double(tileColumns));
  return std::max(operations / (share * peak),
                  timeCacheTraffic(loads * double(getElementBytes(element))));
}

double Roofline::timeLibraryProduct(ProductSize size, Type factor, Rounding precision) const {
  double peak = getPeak(factor, precision);
  double share =
      peak > getPeak(widen(factor), Rounding::Full) ? kLibraryTensorShare : kLibraryShare;
  // The library cuts a long sum into parts if the tiles are too few to fill the card.
  int64_t blocks = size.batches * divideUp(size.rows, 2 * kLibraryTile) *
                   divideUp(size.columns, 2 * kLibraryTile);
  if (blocks < getMultiprocessors())
    blocks *= std::clamp<int64_t>(size.depth / 1024, 1, getMultiprocessors() / blocks);
  return countPaddedOperations(size, kLibraryTile, kLibraryTile) / (share * peak) *
         getIdleFactor(blocks);
}

double Roofline::toPrice(double seconds) const {
  return seconds * kLibraryShare * countCycles(card) * findFamily(card).inF32;
}

} // namespace sphere
