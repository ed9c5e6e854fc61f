#include "dialect/interpreter/Evaluate.h"
#include "dialect/model/Triangles.h"

#include <numeric>

using namespace mlir;

namespace sphere::interpreter {

int64_t locate(int64_t row, int64_t column, int64_t order) {
  auto [c, r] = std::minmax(row, column);
  return r + c * (2 * order - c - 1) / 2;
}

namespace {

using Matrix = std::vector<std::vector<double>>;

/// How a layer reads its features from a tensor.
struct Patches {
  int64_t axis;
  /// The tensor's shape, with the number of windows along the axes of the taps.
  Shape windows;
  Shape taps{}, strides{}, dilations{};
};

/// `getWeight` takes an index of the windows.
void sumOuterProducts(const Tensor &input, const Patches &patches, bool hasBias,
                      function_ref<double(const Shape &)> getWeight, Tensor &result) {
  int64_t groups = result.shape[0];
  Shape points = patches.windows;
  Shape features = {std::exchange(points[patches.axis], groups) / groups};
  llvm::append_range(features, patches.taps);
  forEachIndex(points, [&](const Shape &point) {
    int64_t group = point[patches.axis];
    std::vector<double> a;
    forEachIndex(features, [&](const Shape &feature) {
      Shape source = point;
      source[patches.axis] = group * features[0] + feature[0];
      for (size_t i = 0; i < patches.taps.size(); ++i) {
        int64_t &index = source[patches.axis + 1 + i];
        index = index * patches.strides[i] + feature[1 + i] * patches.dilations[i];
      }
      a.push_back(at(input, source));
    });
    a.insert(a.end(), hasBias ? 1 : 0, 1);
    double weight = getWeight(point);
    for (int64_t r = 0; r < std::ssize(a); ++r)
      for (int64_t c = 0; c <= r; ++c)
        at(result, {group, locate(r, c, std::ssize(a))}) += weight * a[r] * a[c];
  });
}

double getMean(const Tensor &tensor) {
  return std::reduce(tensor.values.begin(), tensor.values.end()) / double(tensor.values.size());
}

/// Gauss-Jordan elimination on [M | I]. Without pivoting, M is positive definite exactly if every
/// pivot is positive.
bool eliminate(Matrix &rows, bool mustBeDefinite) {
  for (size_t k = 0; k < rows.size(); ++k) {
    if (!mustBeDefinite)
      std::swap(rows[k], *std::ranges::max_element(rows.begin() + int64_t(k), rows.end(), {},
                                                   [&](auto &row) { return std::abs(row[k]); }));
    double pivot = rows[k][k];
    if (!std::isfinite(pivot) || pivot == 0 || (mustBeDefinite && pivot < 0))
      return false;
    for (double &entry : rows[k])
      entry /= pivot;
    for (size_t i = 0; i < rows.size(); ++i) {
      double multiple = i == k ? 0 : rows[i][k];
      for (size_t j = 0; j < rows[i].size(); ++j)
        rows[i][j] -= multiple * rows[k][j];
    }
  }
  return true;
}

} // namespace

void evaluate(KfacFactorOp op, Operands operands, Tensor &result) {
  const Tensor &input = *operands[0];
  Patches patches{op.getChannelAxis(), op.getWindowCounts(), op.getTaps(), op.getStrides(),
                  op.getDilations()};
  double samples = patches.axis > 0 ? double(input.shape[0]) : 1;
  double positions = double(input.values.size()) / double(input.shape[patches.axis]) / samples;
  double mean = op.getPositionWeights() ? getMean(*operands[1]) : 1;
  auto getWeight = [&](Shape point) {
    if (!op.getPositionWeights())
      return op.getErrors() ? samples / positions : 1 / samples;
    point.erase(point.begin() + patches.axis);
    return at(*operands[1], ArrayRef(point).drop_front(patches.axis > 0 ? 1 : 0)) / mean / samples;
  };
  sumOuterProducts(input, patches, op.getBias(), getWeight, result);
}

void evaluate(KfacDiscoFactorOp op, Operands operands, Tensor &result) {
  Tensor features = computeDiscoFeatures(op.getFilter().getValue(), *operands[0]);
  Patches patches{std::ssize(features.shape) - 3, features.shape};
  double samples = patches.axis > 0 ? double(features.shape[0]) : 1;
  double mean = op.getPositionWeights() ? getMean(*operands[1]) : 1;
  auto getWeight = [&](const Shape &point) {
    return (op.getPositionWeights() ? operands[1]->values[point.end()[-2]] : 1) / mean / samples;
  };
  sumOuterProducts(features, patches, op.getBias(), getWeight, result);
}

void evaluate(KfacInverseOp op, Operands operands, Tensor &result) {
  int64_t order = findTriangleOrder(result.shape[1]);
  for (auto [index, damping] : llvm::enumerate(operands[1]->values)) {
    auto matrix = int64_t(index);
    Matrix rows(order, std::vector<double>(2 * order));
    for (int64_t r = 0; r < order; ++r) {
      for (int64_t c = 0; c < order; ++c)
        rows[r][c] = at(*operands[0], {matrix, locate(r, c, order)}) + (r == c ? damping : 0);
      rows[r][order + r] = 1;
    }
    bool exists = eliminate(rows, !op.getEigen());
    for (int64_t r = 0; r < order; ++r)
      for (int64_t c = 0; c <= r; ++c)
        at(result, {matrix, locate(r, c, order)}) = exists ? rows[r][order + c] : NAN;
  }
}

} // namespace sphere::interpreter
