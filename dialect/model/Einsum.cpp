#include "dialect/model/Einsum.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;

namespace sphere {
namespace {

/// A letter is its character code. The axes of an ellipsis count up to -1, so that they line up
/// from the right.
using Symbols = Shape;

struct Term {
  std::string letters;
  std::optional<size_t> ellipsis;

  [[nodiscard]] Symbols expand(int64_t ellipsisRank) const {
    Symbols symbols(letters.begin(), letters.end());
    if (ellipsis)
      symbols.insert(symbols.begin() + *ellipsis, llvm::seq(-ellipsisRank, int64_t(0)).begin(),
                     llvm::seq(-ellipsisRank, int64_t(0)).end());
    return symbols;
  }
};

FailureOr<Term> parseTerm(EinsumOp op, StringRef text) {
  Term term;
  while (!(text = text.ltrim()).empty()) {
    if (!term.ellipsis && text.consume_front("...")) {
      term.ellipsis = term.letters.size();
      continue;
    }
    if (!llvm::isAlpha(text.front()))
      return op.emitOpError() << "expects letters and at most one '...' in each term, but got "
                              << op.getEquationAttr();
    term.letters += text.front();
    text = text.drop_front();
  }
  return term;
}

std::string nameSymbol(int64_t symbol) {
  return symbol < 0 ? "an axis of '...'" : "'" + std::string(1, char(symbol)) + "'";
}

} // namespace

FailureOr<Einsum> parseEinsum(EinsumOp op) {
  auto [left, right] = op.getEquation().split("->");
  SmallVector<StringRef> texts;
  left.split(texts, ',');
  if (texts.size() != op.getInputs().size())
    return op.emitOpError() << "has " << op.getInputs().size() << " operands, but its equation has "
                            << texts.size() << " terms for operands";

  SmallVector<Symbols> operands;
  std::map<int64_t, int64_t> extents;
  std::map<int64_t, int64_t> uses;
  int64_t ellipsisRank = 0;
  for (auto [text, input] : llvm::zip(texts, op.getInputs())) {
    FailureOr<Term> term = parseTerm(op, text);
    if (failed(term))
      return failure();
    int64_t unnamed = getRank(input) - std::ssize(term->letters);
    if (unnamed < 0 || (unnamed > 0 && !term->ellipsis))
      return op.emitOpError() << "the term '" << text.trim() << "' does not fit " << input.getType()
                              << "; a term needs one letter for each axis, or '...'";
    ellipsisRank = std::max(ellipsisRank, unnamed);
    operands.push_back(term->expand(unnamed));
    for (auto [symbol, extent] : llvm::zip(operands.back(), getShape(input))) {
      ++uses[symbol];
      if (extents.try_emplace(symbol, extent).first->second != extent)
        return op.emitOpError() << nameSymbol(symbol) << " has the extents " << extents[symbol]
                                << " and " << extent
                                << ", but axes with the same label must have the same extent";
    }
  }

  Symbols order;
  if (op.getEquation().contains("->")) {
    FailureOr<Term> term = parseTerm(op, right);
    if (failed(term))
      return failure();
    order = term->expand(ellipsisRank);
  } else {
    for (auto [symbol, count] : uses)
      if (symbol < 0 || count == 1)
        order.push_back(symbol);
  }
  for (int64_t symbol : order)
    if (!extents.contains(symbol) || llvm::count(order, symbol) > 1)
      return op.emitOpError() << "expects " << nameSymbol(symbol)
                              << " to appear in an operand, and only once in the result";

  Einsum einsum{{}, {}, std::ssize(order)};
  for (int64_t symbol : llvm::make_first_range(extents))
    if (!llvm::is_contained(order, symbol))
      order.push_back(symbol);
  for (int64_t symbol : order)
    einsum.extents.push_back(extents[symbol]);
  for (const Symbols &symbols : operands)
    einsum.operandLabels.push_back(llvm::map_to_vector(symbols, [&](int64_t symbol) -> int64_t {
      return llvm::find(order, symbol) - order.begin();
    }));
  return einsum;
}

} // namespace sphere
