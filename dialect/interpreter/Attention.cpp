// Attention, by visiting every pair of points and measuring their distance.

#include "dialect/interpreter/Evaluate.h"

#include <numbers>

using namespace mlir;

namespace sphere::interpreter {
namespace {

using std::numbers::pi;

/// A partner of one centre. Its ring counts from the start of the pairing's part.
struct Partner {
  int64_t ring, column;
  /// The area of the pair's key.
  double weight;
};

std::vector<Partner> listPartners(const tables::Pairing &pairing, int64_t ring, int64_t column) {
  auto centres = tables::getRings(pairing.centres);
  auto partners = tables::getRings(pairing.partners);
  int64_t t = pairing.centreRings.begin + ring;
  double turn = double(pairing.centreColumns.begin + column) / double(pairing.centres.nlon);
  std::vector<Partner> found;
  for (int64_t j = pairing.partnerRings.begin; j < pairing.partnerRings.end; ++j) {
    double a = centres->colatitudes[t];
    double b = partners->colatitudes[j];
    double weight = pairing.exchanged ? centres->weights[t] / double(pairing.centres.nlon)
                                      : partners->weights[j] / double(pairing.partners.nlon);
    for (int64_t p = 0; p < pairing.partners.nlon; ++p) {
      double longitude = 2 * pi * (double(p) / double(pairing.partners.nlon) - turn);
      double cosine = std::cos(a) * std::cos(b) + std::sin(a) * std::sin(b) * std::cos(longitude);
      if (!pairing.cutoff || std::acos(std::clamp(cosine, -1.0, 1.0)) <= 1.001 * *pairing.cutoff)
        found.push_back({j - pairing.partnerRings.begin, p, 2 * pi * weight});
    }
  }
  return found;
}

/// Returns `log Σ ω exp(score)`, or 0 if that sum is 0.
double findLogSum(ArrayRef<Partner> partners, ArrayRef<double> scores) {
  double largest = std::numeric_limits<double>::lowest();
  for (double score : scores)
    largest = std::max(largest, score);
  double sum = 0;
  for (auto [partner, score] : llvm::zip(partners, scores))
    sum += partner.weight * std::exp(score - largest);
  return sum == 0 ? 0 : largest + std::log(sum);
}

/// Views a tensor of fields as `[fields, channels, rings, columns]`.
template <typename T> struct Fields {
  Fields(T &tensor, int64_t count)
      : tensor(tensor), rings(tensor.shape.end()[-2]), columns(tensor.shape.back()),
        channels(std::ssize(tensor.values) / (count * rings * columns)) {}

  auto &operator()(int64_t field, int64_t channel, int64_t ring, int64_t column) const {
    return tensor.values[((field * channels + channel) * rings + ring) * columns + column];
  }

  T &tensor;
  int64_t rings, columns, channels;
};

} // namespace

void evaluate(AttentionOp op, Operands operands, Tensor &result) {
  int64_t heads = product(ArrayRef(operands[0]->shape).drop_back(3)) * op.getHeadCount();
  if (result.values.empty())
    return;
  Fields query(*operands[0], heads);
  Fields key(*operands[1], heads);
  Fields value(*operands[2], heads);
  Fields mean(result, heads);
  tables::Pairing pairing = op.getPairs().getValue();
  forEachIndex({mean.rings, mean.columns}, [&](const Shape &i) {
    std::vector<Partner> keys = listPartners(pairing, i[0], i[1]);
    for (int64_t head = 0; head < heads; ++head) {
      auto scores = llvm::map_to_vector(keys, [&](const Partner &n) {
        double dot = 0;
        for (int64_t c = 0; c < key.channels; ++c)
          dot += query(head, c, i[0], i[1]) * key(head, c, n.ring, n.column);
        return op.getScoreFactor() * dot;
      });
      double logSum = findLogSum(keys, scores);
      for (auto [n, score] : llvm::zip(keys, scores)) {
        double weight = n.weight * std::exp(score - logSum);
        if (operands.size() > 3)
          weight *= Fields(*operands[3], heads)(head, i[0] * mean.columns + i[1], n.ring, n.column);
        for (int64_t c = 0; c < value.channels; ++c)
          mean(head, c, i[0], i[1]) += weight * value(head, c, n.ring, n.column);
      }
      if (op.hasLogSums())
        mean(head, value.channels, i[0], i[1]) = logSum;
    }
  });
}

void evaluate(AttendOp op, Operands operands, Tensor &result) {
  PairFormula formula = op.getFormula();
  tables::Pairing pairing = op.getPairing();
  int64_t count = product(getShape(op).take_front(op.getBatchRank()));
  Fields sums(result, count);
  forEachIndex({count, sums.rings, sums.columns}, [&](const Shape &i) {
    auto read = [&](int64_t number, size_t first, int64_t channel, int64_t ring, int64_t column) {
      return number == PairFormula::kOnes
                 ? 1
                 : Fields(*operands[first + number], count)(i[0], channel, ring, column);
    };
    auto readPartner = [&](int64_t number, int64_t channel, const Partner &n) {
      return read(number, op.getCentres().size(), channel, n.ring, n.column);
    };
    auto getDot = [&](int64_t number, const Partner &n) {
      PairFormula::Dot dot = formula.dots[number];
      if (dot.isMask())
        return read(0, operands.size() - 1, n.ring * pairing.partners.nlon + n.column, i[1], i[2]);
      double sum = 0;
      for (int64_t c = 0; c < op.countPartnerChannels(dot.partner); ++c)
        sum += read(dot.centre, 0, c, i[1], i[2]) * readPartner(dot.partner, c, n);
      return sum;
    };
    std::vector<Partner> partners = listPartners(pairing, i[1], i[2]);
    auto scores = llvm::map_to_vector(
        partners, [&](const Partner &n) { return formula.scale * getDot(PairFormula::kScore, n); });
    double &found = sums(i[0], sums.channels - 1, i[1], i[2]);
    if (op.getNormalises())
      found = findLogSum(partners, scores);
    for (auto [n, score] : llvm::zip(partners, scores)) {
      double logSum = op.getNormalises() ? found : getDot(PairFormula::kLogSum, n);
      int64_t channel = 0;
      for (const PairFormula::Sum &sum : formula.sums) {
        double polynomial = 0;
        for (auto [term, dots] : sum.terms) {
          for (int64_t dot : dots)
            term *= getDot(dot, n);
          polynomial += term;
        }
        double weight = n.weight * std::exp(score - logSum) * polynomial;
        for (int64_t c = 0; c < op.countPartnerChannels(sum.partner); ++c)
          sums(i[0], channel++, i[1], i[2]) += weight * readPartner(sum.partner, c, n);
      }
    }
  });
}

} // namespace sphere::interpreter
