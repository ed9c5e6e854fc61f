// What `attend` tells the passes: its formula, its index rule, its cost and how it is sharded.

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int64_t kOnes = PairFormula::kOnes;
/// An exponential with its share of the running maximum takes about as long as this many products.
constexpr double kOperationsOfWeight = 32;
/// Sharing out the pairs sends the rings of every operand and of the result, which is many times
/// the halo, and nothing overlaps with those messages. A small gain is not worth that load on a
/// network.
constexpr double kToleratedImbalance = 2;

int64_t countChannels(Value field) { return getShape(field).end()[-3]; }

int64_t countChannels(ValueRange fields, int64_t number) {
  return number == kOnes ? 1 : countChannels(fields[number]);
}

int64_t countResultChannels(ValueRange partners, ArrayRef<int64_t> sums, bool normalises) {
  int64_t channels = normalises ? 1 : 0;
  for (int64_t partner : sums)
    channels += countChannels(partners, partner);
  return channels;
}

bool hasFittingShapes(AttendOp op) {
  tables::Pairing pairing = op.getPairing();
  if (op.getBatchRank() < 0 || pairing.centreRings.empty() || pairing.partnerRings.empty() ||
      pairing.centreColumns.empty() || (op.getMask() && pairing.cutoff))
    return false;
  ArrayRef<int64_t> batch = getShape(op).take_front(op.getBatchRank());
  Shape centres = {pairing.centreRings.size(), pairing.centreColumns.size()};
  Shape partners = {pairing.partnerRings.size(), pairing.partners.nlon};
  auto liesOn = [&](ArrayRef<int64_t> points) {
    return [&, points](Value field) {
      return getRank(field) == getRank(op) && getShape(field).drop_back(3) == batch &&
             countChannels(field) > 0 && getShape(field).take_back(2) == points;
    };
  };
  return liesOn(centres)(op) && llvm::all_of(op.getCentres(), liesOn(centres)) &&
         llvm::all_of(op.getPartners(), liesOn(partners)) &&
         (!op.getMask() || llvm::equal(getShape(op.getMask()),
                                       llvm::concat<const int64_t>(batch, partners, centres)));
}

bool hasValidNumbers(AttendOp op) {
  auto names = [](int64_t number, ValueRange fields) {
    return number >= kOnes && number < int64_t(fields.size());
  };
  int64_t dotCount = std::ssize(op.getDots()) / 2;
  auto isTerm = [&](ArrayRef<int64_t> term) {
    return !term.empty() && term[0] >= 0 && term[0] < std::ssize(op.getSums()) &&
           llvm::all_of(term.drop_front(), [&](int64_t dot) { return dot >= 0 && dot < dotCount; });
  };
  if (op.getDots().size() % 2 != 0 || dotCount < (op.getNormalises() ? 1 : 2) ||
      op.getSums().empty() || op.getTerms().size() != op.getFactors().size() ||
      !llvm::all_of(op.getTerms().getAsRange<DenseI64ArrayAttr>(), isTerm) ||
      !llvm::all_of(op.getSums(), [&](int64_t sum) { return names(sum, op.getPartners()); }))
    return false;
  PairFormula formula = op.getFormula();
  return llvm::all_of(formula.dots,
                      [&](PairFormula::Dot dot) {
                        return names(dot.centre, op.getCentres()) &&
                               names(dot.partner, op.getPartners()) &&
                               countChannels(op.getCentres(), dot.centre) ==
                                   op.countPartnerChannels(dot.partner) &&
                               (!dot.isMask() || op.getMask());
                      }) &&
         formula.dots[PairFormula::kScore].isProduct();
}

/// Returns the columns, as at most two intervals, that an arc covers on a ring of `length`.
IndexSet wrapAround(Interval arc, int64_t length) {
  int64_t begin = llvm::mod(arc.begin, length);
  int64_t end = begin + std::min(arc.size(), length);
  return IndexSet({Interval{begin, std::min(end, length)}, Interval{0, end - length}});
}

/// Returns the partners of a block of centres. Rings that need the same columns share their
/// patches.
std::vector<Patch> findPatches(const tables::Neighbourhoods &all, Interval rings,
                               Interval columns) {
  const tables::Pairing &pairing = all.getPairing();
  columns = {columns.begin + pairing.centreColumns.begin,
             columns.end + pairing.centreColumns.begin};
  std::map<int64_t, IndexSet> needed;
  for (int64_t t = rings.begin; t < rings.end; ++t)
    for (int64_t j = all.getBands()[t].begin; j < all.getBands()[t].end; ++j)
      needed[j] = needed[j].unite(wrapAround(all.findArc(t, j, columns), pairing.partners.nlon));
  std::vector<Patch> patches;
  for (auto first = needed.begin(), last = first; first != needed.end(); first = last) {
    int64_t end = first->first;
    for (; last != needed.end() && last->first == end && last->second == first->second; ++last)
      ++end;
    for (Interval part : first->second.getIntervals())
      patches.push_back({{first->first, end}, part});
  }
  return patches;
}

} // namespace

void AttendOp::build(OpBuilder &builder, OperationState &state, ValueRange centres,
                     ValueRange partners, Value mask, PairsAttr pairs, bool exchanged,
                     bool normalises, const PairFormula &formula, Rounding precision) {
  Shape dots;
  for (PairFormula::Dot dot : formula.dots)
    dots.append({dot.centre, dot.partner});
  Shape sums;
  SmallVector<Attribute> terms;
  SmallVector<double> factors;
  for (const PairFormula::Sum &sum : formula.sums) {
    for (const PairFormula::Term &term : sum.terms) {
      Shape numbers = {std::ssize(sums)};
      numbers.append(term.dots);
      terms.push_back(builder.getDenseI64ArrayAttr(numbers));
      factors.push_back(term.factor);
    }
    sums.push_back(sum.partner);
  }
  Shape shape(getShape(centres.front()));
  shape.end()[-3] = countResultChannels(partners, sums, normalises);
  build(builder, state, RankedTensorType::get(shape, getElementType(centres.front())), centres,
        partners, mask, pairs, exchanged, normalises, APFloat(formula.scale), dots, sums,
        builder.getArrayAttr(terms), factors, /*part=*/nullptr, precision);
}

PairFormula AttendOp::getFormula() {
  PairFormula formula{getScale().convertToDouble(), {}, {}};
  for (ArrayRef<int64_t> rest = getDots(); !rest.empty(); rest = rest.drop_front(2))
    formula.dots.push_back({rest[0], rest[1]});
  for (int64_t partner : getSums())
    formula.sums.push_back({partner, {}});
  for (auto [term, factor] : llvm::zip(getTerms().getAsRange<DenseI64ArrayAttr>(), getFactors()))
    formula.sums[term[0]].terms.push_back({factor, Shape(term.asArrayRef().drop_front())});
  return formula;
}

tables::Pairing AttendOp::getPairing() {
  tables::Pairing pairing = getPairs().getValue(getExchanged());
  ArrayRef<int64_t> ends = getPart().value_or(ArrayRef<int64_t>());
  for (Interval *all : {&pairing.centreRings, &pairing.partnerRings, &pairing.centreColumns}) {
    if (ends.size() >= 2) {
      *all = all->intersect({ends[0], ends[1]});
      ends = ends.drop_front(2);
    }
  }
  return pairing;
}

LogicalResult AttendOp::verify() {
  if ((getPart() && getPart()->size() != 6) || !hasFittingShapes(*this))
    return emitOpError("has operands or a result that do not fit its pairs");
  if (!hasValidNumbers(*this) ||
      countChannels(*this) != countResultChannels(getPartners(), getSums(), getNormalises()))
    return emitOpError("has dots, sums or terms that do not fit its operands or its result");
  return success();
}

IndexRule AttendOp::getIndexRule() {
  IndexRule rule;
  rule.factors.assign(getBatchRank(), FactorKind::Parallel);
  rule.addFactor(FactorKind::Whole);
  int64_t rings = rule.addFactor(FactorKind::Window);
  int64_t columns = rule.addFactor(FactorKind::Whole);
  auto addOperand = [&](ArrayRef<int64_t> factors, bool isInStep) {
    if (isInStep)
      rule.inStep.push_back(std::ssize(rule.operands));
    llvm::append_range(rule.operands.emplace_back(countUp(0, getBatchRank())), factors);
  };
  auto whole = [&] { return rule.addFactor(FactorKind::Whole); };
  for (size_t i = 0; i < getCentres().size(); ++i)
    addOperand({whole(), rings, columns}, /*isInStep=*/true);
  for (size_t i = 0; i < getPartners().size(); ++i)
    addOperand({whole(), rings, whole()}, /*isInStep=*/false);
  if (getMask())
    addOperand({whole(), whole(), rings, columns}, /*isInStep=*/true);
  return rule;
}

double AttendOp::countOperations() {
  PairFormula formula = getFormula();
  double perPair = kOperationsOfWeight + 2 * double(countChannels(*this));
  for (PairFormula::Dot dot : formula.dots)
    perPair += dot.isProduct() ? 2 * double(countPartnerChannels(dot.partner)) : 0;
  return perPair * tables::Neighbourhoods(getPairing()).countPairsOfColumn() *
         double(getShape(*this).back()) *
         double(product(getShape(*this).take_front(getBatchRank())));
}

std::string AttendOp::summarise() {
  StringRef kind = getExchanged() ? "keys' side of " : getNormalises() ? "" : "queries' side of ";
  return llvm::formatv("{0}{1} attention", kind,
                       getPairs().getCutoff() ? "neighbourhood" : "global");
}

SmallVector<AxisMap> AttendOp::getAxisMaps() {
  auto all = std::make_shared<const tables::Neighbourhoods>(getPairing());
  auto toHull = [](const IndexSet &set) { return IndexSet(set.getHull()); };
  int64_t axis = getBatchRank() + 1;
  AxisMap rings{.operandAxis = axis, .resultAxis = axis, .widen = toHull, .workBefore = {0}};
  rings.toleratedImbalance = kToleratedImbalance;
  rings.getSources = [=](const IndexSet &centres) {
    Interval hull = centres.getHull();
    return toHull(IndexSet(ArrayRef(all->getBands()).slice(hull.begin, hull.size())));
  };
  for (int64_t ring : llvm::seq(getShape(*this)[axis]))
    rings.workBefore.push_back(rings.workBefore.back() + all->countPartners(ring));
  AxisMap columns{.operandAxis = axis + 1, .resultAxis = axis + 1, .widen = toHull};
  columns.getSources = [=](const IndexSet &centres) {
    return IndexSet(0, centres.empty() ? 0 : all->getPairing().partners.nlon);
  };
  if (!all->isComplete())
    columns.getPatches = [=](Interval a, Interval b) { return findPatches(*all, a, b); };
  else
    rings.workBefore.clear();

  SmallVector<AxisMap> maps;
  for (OpOperand &partner : getPartnersMutable()) {
    rings.operand = columns.operand = partner.getOperandNumber();
    maps.append({rings, columns});
  }
  return maps;
}

void AttendOp::restrictTo(const LocalBlock &block) {
  tables::Pairing pairing = getPairing();
  Shape ends;
  auto narrow = [&](Interval all, const IndexSet &held) {
    ends.append({all.begin + held.getHull().begin, all.begin + held.getHull().end});
  };
  narrow(pairing.centreRings, block.factors[getBatchRank() + 1]);
  narrow(pairing.partnerRings, block.operands[getCentres().size()].end()[-2]);
  narrow(pairing.centreColumns, block.factors[getBatchRank() + 2]);
  setPart(ends);
}

} // namespace sphere
