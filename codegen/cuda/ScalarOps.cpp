#include "codegen/cuda/ScalarOps.h"

#include "dialect/ir/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

/// By the op's name without its dialect, with $0 for its first operand. Every other op of
/// `isElementwise` is a function of the C library.
const llvm::StringMap<StringRef> &getFormulas() {
  static const llvm::StringMap<StringRef> formulas = {{"addf", "$0 + $1"},
                                                      {"subf", "$0 - $1"},
                                                      {"mulf", "$0 * $1"},
                                                      {"divf", "$0 / $1"},
                                                      {"negf", "-$0"},
                                                      {"maximumf", "maximum($0, $1)"},
                                                      {"minimumf", "minimum($0, $1)"},
                                                      {"clampf", "maximum(minimum($0, $2), $1)"},
                                                      {"select", "$0 ? $1 : $2"},
                                                      {"andi", "$0 && $1"},
                                                      {"ori", "$0 || $1"},
                                                      {"xori", "$0 != $1"},
                                                      {"uitofp", "$0"},
                                                      {"extf", "$0"},
                                                      {"truncf", "$0"},
                                                      {"isnan", "$0 != $0"},
                                                      {"isinf", "$0 == $0 && $0 - $0 != 0"},
                                                      {"isfinite", "$0 - $0 == 0"}};
  return formulas;
}

StringRef getLibraryName(StringRef op) {
  static const llvm::StringMap<StringRef> renamed = {{"remf", "fmod"},    {"maxnumf", "fmax"},
                                                     {"minnumf", "fmin"}, {"absf", "fabs"},
                                                     {"powf", "pow"},     {"roundeven", "rint"}};
  return renamed.contains(op) ? renamed.lookup(op) : op;
}

StringRef getComparison(arith::CmpFPredicate predicate) {
  // In the order of the enumerators: false, the ordered six, ord, the unordered six, uno and true.
  static constexpr std::array<StringRef, 16> kFormulas = {"false",
                                                          "$0 == $1",
                                                          "$0 > $1",
                                                          "$0 >= $1",
                                                          "$0 < $1",
                                                          "$0 <= $1",
                                                          "$0 < $1 || $0 > $1",
                                                          "$0 == $0 && $1 == $1",
                                                          "!($0 < $1 || $0 > $1)",
                                                          "!($0 <= $1)",
                                                          "!($0 < $1)",
                                                          "!($0 >= $1)",
                                                          "!($0 > $1)",
                                                          "$0 != $1",
                                                          "$0 != $0 || $1 != $1",
                                                          "true"};
  return kFormulas[size_t(predicate)];
}

std::string spellOp(Operation *op, ArrayRef<std::string> operands) {
  Type type = op->getResult(0).getType();
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto number = dyn_cast<FloatAttr>(constant.getValue());
    return number ? spellNumber(number.getValueAsDouble(), type)
                  : (cast<IntegerAttr>(constant.getValue()).getValue().isZero() ? "false" : "true");
  }
  if (isNarrow(type))
    return llvm::formatv("{0}({1})", spellStoredType(type), operands.front());
  StringRef name = op->getName().stripDialect();
  auto comparison = dyn_cast<arith::CmpFOp>(op);
  StringRef formula =
      comparison ? getComparison(comparison.getPredicate()) : getFormulas().lookup(name);
  if (formula.empty())
    return llvm::formatv("{0}{1}({2})", getLibraryName(name), type.isF32() ? "f" : "",
                         llvm::join(operands, ", "));
  std::string text;
  for (size_t i = 0; i < formula.size(); ++i)
    text += formula[i] == '$' ? operands[formula[++i] - '0'] : std::string(1, formula[i]);
  return text;
}

} // namespace

StringRef spellType(Type element) {
  return widen(element).isF32() ? "float" : element.isF64() ? "double" : "bool";
}

StringRef spellStoredType(Type element) {
  return element.isBF16() ? "BFloat16" : element.isF16() ? "Float16" : spellType(element);
}

std::string spellNumber(double value, Type element) {
  if (isNarrow(element))
    return spellNumber(FloatAttr::get(element, float(value)).getValueAsDouble(), widen(element));
  if (element.isF32())
    value = float(value);
  if (!std::isfinite(value))
    return llvm::formatv("{0}(__uint_as_float({1:x}))", spellType(element),
                         std::bit_cast<uint32_t>(float(value)));
  std::array<char, 64> text{};
  APFloat(value).convertToHexString(text.data(), 0, false, APFloat::rmNearestTiesToEven);
  return std::string(text.data()) + (element.isF32() ? "f" : "");
}

std::string writeScalarRegion(Function &function, Region &region, ArrayRef<std::string> arguments) {
  DenseMap<Value, std::string> names;
  for (auto [argument, name] : llvm::zip_equal(region.getArguments(), arguments))
    names[argument] = name;
  for (Operation &op : region.front().without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value v) { return names.at(v); });
    names[op.getResult(0)] =
        function.define(spellType(op.getResult(0).getType()), spellOp(&op, operands));
  }
  return names.at(region.front().back().getOperand(0));
}

} // namespace sphere::cuda
