// Specialises Attend.cuh, whose opening comment explains the kernel.

#include "codegen/cuda/Elements.h"
#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Graph.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace sphere::cuda {
namespace {

// These are the constants of the same names in Attend.cuh.
constexpr int64_t kPartners = 32;
constexpr int64_t kDepth = 16;
/// The centres of the dots stay in shared memory if they have at most this many channels.
constexpr int64_t kMostResidentChannels = 64;
/// The totals of one centre take at most this many bytes of a warp's registers.
constexpr int64_t kMostTotalBytes = 512;

void addList(Spec &spec, StringRef name, ArrayRef<int64_t> values) {
  spec.addMember(formatv("  static constexpr int {0}[] = {{{1:$[, ]}};\n", name,
                         llvm::make_range(values.begin(), values.end())));
}

/// Adds the parameters that name an element of `field`. The channels of the mask are its partners.
Point addElement(Elements &code, AttendOp op, Value field) {
  ArrayRef<int64_t> shape = getShape(field);
  ArrayRef<int64_t> batch = shape.take_front(op.getBatchRank());
  ArrayRef<int64_t> channels = shape.drop_front(op.getBatchRank()).drop_back(2);
  Point point = code.split(code.addIndex("field", product(batch)), batch);
  point.append(code.split(code.addIndex("channel", product(channels)), channels));
  point.push_back(code.addIndex("ring", shape.end()[-2]));
  point.push_back(code.addIndex("column", shape.back()));
  return point;
}

void addOperands(Spec &spec, AttendOp op) {
  std::string cases;
  for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
    Elements code(spec);
    code.giveValues(formatv("read{0}", number), code.read(operand, addElement(code, op, operand)));
    cases += formatv("    if constexpr (kOperand == {0})\n"
                     "      read{0}(field, channel, ring, column, &value);\n",
                     number);
  }
  spec.addMember("  template <int kOperand>\n"
                 "  DEVICE T read(Index field, Index channel, Index ring, Index column) const {\n"
                 "    T value = 1;\n" +
                 cases + "    return value;\n  }\n");
  Elements code(spec);
  code.takeValues("write", op, addElement(code, op, op));
}

void addPolynomials(Spec &spec, const PairFormula &formula, Type element) {
  std::string cases;
  for (auto [number, sum] : llvm::enumerate(formula.sums)) {
    auto terms = llvm::map_to_vector(sum.terms, [&](const PairFormula::Term &term) {
      std::string text = spellNumber(term.factor, element);
      for (int64_t dot : term.dots)
        text += formatv(" * dots[{0}]", dot);
      return text;
    });
    if (!terms.empty())
      cases += formatv("    if constexpr (kSum == {0})\n      value = {1};\n", number,
                       llvm::join(terms, " + "));
  }
  spec.addMember("  template <int kSum> static DEVICE T evaluate(const T *dots) {\n"
                 "    T value = 0;\n" +
                 cases + "    return value;\n  }\n  static DEVICE T getScale() { return " +
                 spellNumber(formula.scale, element) + "; }\n");
}

/// Returns the channels of the centres that lie in shared memory at once.
int64_t addDots(Spec &spec, AttendOp op, const PairFormula &formula) {
  Shape centres;
  Shape partners;
  Shape channels;
  Shape lines = {0};
  for (PairFormula::Dot dot : formula.dots) {
    centres.push_back(dot.centre);
    partners.push_back(dot.partner < 0 ? dot.partner
                                       : dot.partner + int64_t(op.getCentres().size()));
    channels.push_back(op.countPartnerChannels(dot.partner));
    lines.push_back(lines.back() + (dot.isProduct() ? roundUp(channels.back(), kDepth) : 0));
  }
  spec.set("kDots", std::ssize(formula.dots));
  spec.set("kMask", op->getNumOperands() - 1);
  addList(spec, "kDotCentre", centres);
  addList(spec, "kDotPartner", partners);
  addList(spec, "kDotChannels", channels);
  addList(spec, "kDotFirstLine", lines);
  bool isResident = lines.back() <= kMostResidentChannels;
  spec.setFlag("kKeepsCentres", isResident);
  return isResident ? lines.back() : kDepth;
}

/// The channels of the sums are cut into pieces, of which each warp holds one group.
struct Pieces {
  int64_t width, count, groups;
};

Pieces addSums(Spec &spec, AttendOp op) {
  Shape partners;
  Shape firstChannels = {0};
  int64_t width = 16;
  for (int64_t partner : op.getSums()) {
    partners.push_back(partner < 0 ? partner : partner + int64_t(op.getCentres().size()));
    firstChannels.push_back(firstChannels.back() + op.countPartnerChannels(partner));
    width = op.countPartnerChannels(partner) > 16 ? 32 : width;
  }
  Shape firstPieces = {0};
  for (int64_t partner : op.getSums())
    firstPieces.push_back(firstPieces.back() + divideUp(op.countPartnerChannels(partner), width));
  int64_t count = firstPieces.back();
  int64_t held =
      splitEvenly(count, kMostTotalBytes / (width * getElementBytes(getElementType(op))));
  spec.set("kSums", std::ssize(partners));
  spec.set("kPieceWidth", width);
  spec.set("kHeldPieces", held);
  spec.set("kGroups", divideUp(count, held));
  addList(spec, "kSumPartner", partners);
  addList(spec, "kSumFirstChannel", firstChannels);
  addList(spec, "kSumFirstPiece", firstPieces);
  return {width, count, divideUp(count, held)};
}

void addGeometry(Spec &spec, const tables::Neighbourhoods &arcs, Type element) {
  const tables::Pairing &pairing = arcs.getPairing();
  spec.set("kRings", pairing.centreRings.size());
  spec.set("kColumns", pairing.centreColumns.size());
  spec.set("kFirstColumn", pairing.centreColumns.begin);
  spec.set("kPartnerColumns", pairing.partners.nlon);
  spec.set("kCentreStep", arcs.getCentreStep());
  spec.set("kPartnerStep", arcs.getPartnerStep());
  spec.set("kWhole", tables::Neighbourhoods::kWhole);
  spec.setFlag("kIsComplete", arcs.isComplete());
  spec.setFlag("kIsExchanged", pairing.exchanged);

  Shape order = countUp(0, pairing.centreRings.size());
  auto work = llvm::map_to_vector(order, [&](int64_t ring) { return arcs.countPartners(ring); });
  std::ranges::sort(order, {}, [&](int64_t ring) { return std::pair(-work[ring], ring); });
  Shape rings;
  for (int64_t ring : order)
    rings.append({ring, arcs.getBands()[ring].begin, arcs.getBands()[ring].end,
                  arcs.isComplete() ? 0 : arcs.getBandOffsets()[ring]});
  spec.addIntegers("rings", rings, /*areWide=*/false);
  if (!arcs.isComplete())
    spec.addIntegers("halfWidths", arcs.getHalfWidths(), /*areWide=*/false);
  std::vector<double> logWeights = arcs.getLogWeights();
  std::string bytes(roundUp(std::ssize(logWeights) * getElementBytes(element), 16), 0);
  ElementType type = toElementType(element);
  withFloatType(type, [&]<typename T>(T) {
    std::ranges::copy(logWeights, reinterpret_cast<T *>(bytes.data()));
  });
  spec.addTable("logWeights", {tables::BlobRecipe{std::move(bytes)}, type}, spellType(element),
                getElementBytes(element));
}

/// Counts the tiles of partners that the warps of one field and group go through.
int64_t countTiles(const tables::Neighbourhoods &arcs) {
  const tables::Pairing &pairing = arcs.getPairing();
  Interval strip = {0, std::min(kAttendedCentres, pairing.centreColumns.size())};
  int64_t tiles = 0;
  for (auto [t, band] : llvm::enumerate(arcs.getBands()))
    for (int64_t j = band.begin; j < band.end; ++j)
      tiles += divideUp(arcs.findArc(int64_t(t), j, strip).size(), kPartners);
  return tiles * divideUp(pairing.centreColumns.size(), kAttendedCentres);
}

} // namespace

GeneratedStep generateAround(Spec spec, AttendOp op) {
  Type element = getElementType(op);
  PairFormula formula = op.getFormula();
  tables::Neighbourhoods arcs(op.getPairing());
  int64_t fields = product(getShape(op).take_front(op.getBatchRank()));
  int64_t threads = spec.getSchedule().getThreads();
  spec.setElement(element);
  spec.setPrecision(op);
  spec.set("kFields", fields);
  spec.setFlag("kNormalises", op.getNormalises());
  addGeometry(spec, arcs, element);
  int64_t centreLines = addDots(spec, op, formula);
  Pieces pieces = addSums(spec, op);
  addPolynomials(spec, formula, element);
  addOperands(spec, op);
  spec.set("kCentreLines", centreLines);
  // This is the size of `WarpMemory`, whose lines are padded by 8.
  int64_t elements = (centreLines + kPartners) * (kAttendedCentres + 8) +
                     kPartners * (pieces.width + 8) + 4 * kPartners;
  spec.setSharedBytes(threads / 32 * elements * getElementBytes(element));

  // The products of all tiles are priced as one. Staging and weights take the ordinary units.
  int64_t tiles = fields * countTiles(arcs);
  int64_t channels = pieces.count * pieces.width;
  for (PairFormula::Dot dot : formula.dots)
    if (dot.isProduct())
      channels += pieces.groups * roundUp(op.countPartnerChannels(dot.partner), kDepth);
  spec.addProductTime({tiles, kAttendedCentres, kPartners, channels}, kAttendedCentres, kPartners);
  constexpr double kOperationsOfWeight = 64;
  spec.addArithmeticTime(
      kOperationsOfWeight * double(tiles * pieces.groups) * kAttendedCentres * kPartners, element);
  if (pieces.groups > 1)
    spec.addNote("the scores are computed " + std::to_string(pieces.groups) + " times");
  int64_t warps = fields * pieces.groups * getShape(op).end()[-2] *
                  divideUp(getShape(op).back(), kAttendedCentres);
  return std::move(spec).finish("Attend.cuh", "attend", divideUp(warps, threads / 32), threads,
                                " in tiles of 16 centres by 32 partners");
}

} // namespace sphere::cuda
