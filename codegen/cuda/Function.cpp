#include "codegen/cuda/Function.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using llvm::ArrayRef;
using llvm::formatv;

namespace sphere::cuda {

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  for (auto [variable, coefficient] : other.terms) {
    sum.terms[variable] += coefficient;
    if (sum.terms[variable] == 0)
      sum.terms.erase(variable);
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  Index product = factor == 0 ? 0 : *this;
  product.constant *= factor;
  for (auto &[variable, coefficient] : product.terms)
    coefficient *= factor;
  return product;
}

int64_t Index::getCommonFactor() const {
  int64_t factor = 0;
  for (auto [variable, coefficient] : terms)
    factor = std::gcd(factor, coefficient);
  return factor;
}

static Index divideTerms(const Index &index, int64_t factor) {
  Index result;
  for (auto [variable, coefficient] : index.terms)
    result.terms[variable] = coefficient / factor;
  return result;
}

Index Function::addVariable(const std::string &name, int64_t largest) {
  Index index;
  if (largest == 0)
    return index;
  size_t number = llvm::find_if(variables, [&](const Variable &v) { return v.name == name; }) -
                  variables.begin();
  if (number == variables.size())
    variables.push_back({name, largest});
  index.terms[number] = 1;
  return index;
}

Index Function::addIndex(const std::string &name, int64_t extent) {
  addParameter("Index " + name);
  return addVariable(name, extent - 1);
}

std::string Function::print(const std::string &name) const {
  return "  DEVICE void " + name + "(" + llvm::join(parameters, ", ") + ") const {\n" + body +
         "  }\n";
}

std::string Function::spell(const Index &index) const {
  llvm::SmallVector<std::string> parts;
  for (auto [variable, coefficient] : index.terms)
    parts.push_back(variables[variable].name +
                    (coefficient == 1 ? "" : " * " + std::to_string(coefficient)));
  if (parts.empty() || index.constant != 0)
    parts.push_back(std::to_string(index.constant));
  return llvm::join(parts, " + ");
}

void Function::addLine(const std::string &line) {
  body += std::string(2 * depth, ' ') + line + "\n";
}

std::string Function::define(llvm::StringRef type, const std::string &expression) {
  auto [entry, isNew] = known.try_emplace((type + " " + expression).str());
  if (isNew) {
    entry->second = (type == "Index" ? "i" : "v") + std::to_string(nameCount++);
    addLine(formatv("const {0} {1} = {2};", type, entry->second, expression));
  }
  return entry->second;
}

Index Function::defineIndex(const std::string &expression, int64_t extent) {
  return addVariable(define("Index", expression), extent - 1);
}

std::string Function::declare(llvm::StringRef type) {
  std::string name = "v" + std::to_string(nameCount++);
  addLine(formatv("{0} {1};", type, name));
  return name;
}

std::pair<int64_t, int64_t> Function::getRange(const Index &index) const {
  std::pair range(index.constant, index.constant);
  for (auto [variable, coefficient] : index.terms)
    (coefficient < 0 ? range.first : range.second) += coefficient * variables[variable].largest;
  return range;
}

std::pair<Index, Index> Function::divide(const Index &index, int64_t divisor) {
  if (divisor == 1)
    return {index, 0};
  // Multiples of the divisor can be taken out only if what is left cannot be negative.
  Index whole;
  Index rest = index;
  if (index.constant >= 0 && llvm::all_of(index.terms, [](auto term) { return term.second > 0; })) {
    whole.constant = index.constant / divisor;
    for (auto [variable, coefficient] : index.terms)
      if (coefficient % divisor == 0)
        whole.terms[variable] = coefficient / divisor;
    rest = index + whole * -divisor;
  }
  int64_t largest = getRange(rest).second;
  if (largest < divisor)
    return {whole, rest};
  // The elements of a pack differ by less than this factor, and share one division.
  int64_t factor = std::gcd(divisor, rest.getCommonFactor());
  Index dividend = divideTerms(rest, factor) + llvm::divideFloorSigned(rest.constant, factor);
  Index inPack = llvm::mod(rest.constant, factor);
  int64_t reduced = divisor / factor;
  if (reduced == 1)
    return {whole + dividend, inPack};
  Index quotient = defineIndex(formatv("quotient({0}, Index({1}))", spell(dividend), reduced),
                               largest / divisor + 1);
  Index remainder = defineIndex(spell(dividend + quotient * -reduced), reduced);
  Variable &variable = variables[remainder.terms.begin()->first];
  variable.dividend = dividend;
  variable.divisor = reduced;
  variable.quotient = quotient.terms.begin()->first;
  return {whole + quotient, remainder * factor + inPack};
}

Point Function::split(const Index &index, ArrayRef<int64_t> shape) {
  Point point(shape.size());
  Index rest = index;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (mlir::ShapedType::getNumElements(shape.take_front(axis)) == 1) {
      point[axis] = shape[axis] == 1 ? 0 : rest;
      break;
    }
    std::tie(rest, point[axis]) = divide(rest, shape[axis]);
  }
  return point;
}

Index Function::flatten(ArrayRef<Index> point, ArrayRef<int64_t> shape) {
  Index flat;
  for (auto [index, extent] : llvm::zip_equal(point, shape))
    flat = flat * extent + index;
  // A quotient and its remainder make their dividend again, whose variables are earlier ones.
  for (size_t number = variables.size(); number-- > 0;) {
    const Variable &variable = variables[number];
    auto remainder = flat.terms.find(number);
    auto quotient = flat.terms.find(variable.quotient);
    if (variable.divisor == 0 || remainder == flat.terms.end() || quotient == flat.terms.end() ||
        quotient->second != remainder->second * variable.divisor)
      continue;
    Index dividend = variable.dividend * remainder->second;
    flat.terms.erase(remainder);
    flat.terms.erase(quotient);
    flat = flat + dividend;
  }
  return flat;
}

std::string Function::isBelow(const Index &index, int64_t bound) const {
  auto [least, most] = getRange(index);
  if (most < bound || least >= bound)
    return most < bound ? "true" : "false";
  int64_t factor = index.getCommonFactor();
  return formatv("{0} < {1}", spell(divideTerms(index, factor)),
                 llvm::divideCeilSigned(bound - index.constant, factor));
}

void Function::writeBlock(llvm::function_ref<void()> fill) {
  llvm::StringMap<std::string> outside = known;
  ++depth;
  fill();
  --depth;
  known = std::move(outside);
}

void Function::branch(const std::string &condition, llvm::function_ref<void()> ifTrue,
                      llvm::function_ref<void()> ifFalse) {
  if (condition == "true" || condition == "false") {
    if (auto taken = condition == "true" ? ifTrue : ifFalse)
      taken();
    return;
  }
  addLine("if (" + condition + ") {");
  writeBlock(ifTrue);
  if (ifFalse) {
    addLine("} else {");
    writeBlock(ifFalse);
  }
  addLine("}");
}

} // namespace sphere::cuda
