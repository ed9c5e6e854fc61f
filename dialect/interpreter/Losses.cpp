#include "dialect/interpreter/Evaluate.h"

namespace sphere::interpreter {

void evaluate(SquaredErrorOp op, Operands operands, Tensor &result) {
  std::vector<double> areas = listAreas(op.getGrid().getValue());
  double sum = 0;
  for (auto [i, prediction, target] : llvm::enumerate(operands[0]->values, operands[1]->values))
    sum += areas[i % areas.size()] * (prediction - target) * (prediction - target);
  result.values[0] = sum / double(product(getLeadingShape(op.getTarget(), op.getGrid())));
}

void evaluate(CrossEntropyOp op, Operands operands, Tensor &result) {
  int64_t axis = op.getClassAxis();
  int64_t classes = op.getClassCount();
  Shape positions = operands[0]->shape;
  positions.erase(positions.begin() + axis);
  forEachIndex(positions, [&](const Shape &position) {
    auto read = [&](const Tensor *tensor, int64_t c) {
      Shape index = position;
      index.insert(index.begin() + axis, c);
      return at(*tensor, index);
    };
    double largest = -HUGE_VAL;
    for (int64_t c = 0; c < classes; ++c)
      largest = std::max(largest, read(operands[0], c));
    double sum = 0;
    for (int64_t c = 0; c < classes; ++c)
      sum += std::exp(read(operands[0], c) - largest);
    auto getSurprise = [&](int64_t c) { return std::log(sum) - (read(operands[0], c) - largest); };
    if (op.hasIndices()) {
      double label = at(*operands[1], position);
      bool isClass = label >= 0 && label < double(classes) && label == std::floor(label);
      result.values[0] += isClass ? getSurprise(int64_t(label)) : NAN;
    } else {
      for (int64_t c = 0; c < classes; ++c)
        result.values[0] += read(operands[1], c) * getSurprise(c);
    }
  });
  result.values[0] /= double(mlir::ShapedType::getNumElements(positions));
}

} // namespace sphere::interpreter
