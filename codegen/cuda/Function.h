// Writes the body of one generated CUDA function. Indices stay sums of variables with known ranges,
// so that most divisions cancel, and it is known which elements are neighbours in memory.

#pragma once

#include "dialect/ir/IndexRule.h"

#include "llvm/ADT/StringMap.h"

#include <map>

namespace sphere::cuda {

struct Index {
  Index(int64_t constant = 0) : constant(constant) {}

  Index operator+(const Index &other) const;
  Index operator*(int64_t factor) const;
  /// Of the coefficients; 0 for a constant.
  [[nodiscard]] int64_t getCommonFactor() const;

  /// Coefficients by variable.
  std::map<size_t, int64_t> terms;
  int64_t constant;
};

/// The index of an element along each axis.
using Point = llvm::SmallVector<Index, 4>;

class Function {
public:
  /// Adds a parameter that takes values below `extent`.
  Index addIndex(const std::string &name, int64_t extent);
  void addParameter(const std::string &declaration) { parameters.push_back(declaration); }
  [[nodiscard]] std::string print(const std::string &name) const;

  [[nodiscard]] std::string spell(const Index &index) const;
  void addLine(const std::string &line);
  /// Returns the name of a constant; equal expressions share one.
  std::string define(llvm::StringRef type, const std::string &expression);
  Index defineIndex(const std::string &expression, int64_t extent);
  /// Returns the name of a variable for branches to assign.
  std::string declare(llvm::StringRef type);

  /// `index` is not negative.
  Point split(const Index &index, llvm::ArrayRef<int64_t> shape);
  Index flatten(llvm::ArrayRef<Index> point, llvm::ArrayRef<int64_t> shape);

  /// "true" or "false" if the ranges tell. Neighbours on one side of `bound` get the same text.
  [[nodiscard]] std::string isBelow(const Index &index, int64_t bound) const;
  /// Only the branch that is taken is written, if `condition` is one of those two.
  void branch(const std::string &condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse = nullptr);

private:
  struct Variable {
    std::string name;
    int64_t largest;
    /// For a remainder: `dividend` = `divisor` * `quotient` + this.
    Index dividend{};
    int64_t divisor = 0;
    size_t quotient = 0;
  };

  Index addVariable(const std::string &name, int64_t largest);
  [[nodiscard]] std::pair<int64_t, int64_t> getRange(const Index &index) const;
  std::pair<Index, Index> divide(const Index &index, int64_t divisor);
  void writeBlock(llvm::function_ref<void()> fill);

  std::vector<std::string> parameters;
  std::string body;
  size_t depth = 2;
  size_t nameCount = 0;
  std::vector<Variable> variables;
  /// Names by their expressions, in the current scope.
  llvm::StringMap<std::string> known;
};

} // namespace sphere::cuda
