#include "dialect/interpreter/Interpreter.h"

using namespace mlir;

namespace sphere::interpreter {

std::vector<Tensor> interpretLoop(LoopOp loop, Operands operands) {
  std::vector<Tensor> results;
  for (OpResult result : loop.getResults())
    results.push_back(result.getResultNumber() < loop.countCarried()
                          ? *operands[result.getResultNumber()]
                          : Tensor(getStoredShape(result)));
  for (int64_t trip = 0; trip < loop.countTrips(); ++trip) {
    int64_t entry = loop.getReversed() ? loop.countTrips() - 1 - trip : trip;
    std::vector<Tensor> arguments;
    for (auto [i, operand] : llvm::enumerate(operands)) {
      if (!loop.isScanned(i)) {
        arguments.push_back(i < loop.countCarried() ? results[i] : *operand);
        continue;
      }
      std::vector<double> &part =
          arguments.emplace_back(ArrayRef(operand->shape).drop_front()).values;
      std::copy_n(operand->values.begin() + entry * std::ssize(part), part.size(), part.begin());
    }
    std::vector<Tensor> yielded = interpret(loop.getGraph().getBody(), std::move(arguments));
    for (auto [i, part] : llvm::enumerate(yielded))
      llvm::copy(part.values, results[i].values.begin() +
                                  (i < loop.countCarried() ? 0 : entry * std::ssize(part.values)));
  }
  return results;
}

} // namespace sphere::interpreter
