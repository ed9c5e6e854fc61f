#include "driver/Hints.h"

#include "dialect/model/Arithmetic.h"
#include "runtime/Spelling.h"

#include "mlir/IR/OperationSupport.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace mlir;

namespace sphere {
namespace {

StringRef takeWord(StringRef text) {
  return text.take_while([](char c) { return llvm::isAlnum(c) || StringRef("_.$").contains(c); });
}

StringRef getTextFrom(FileLineColLoc place, StringRef text) {
  for (unsigned line = 1; line < place.getLine(); ++line)
    text = text.split('\n').second;
  return text.substr(place.getColumn() - 1);
}

/// Among the words of `text` that follow one of `sigils`.
std::string suggestDefined(StringRef word, StringRef text, StringRef sigils) {
  std::set<StringRef> names;
  for (size_t at = 0; (at = text.find_first_of(sigils, at)) != StringRef::npos;)
    names.insert(takeWord(text.substr(++at)));
  return suggest(word, names);
}

std::string findHint(StringRef message, StringRef rest, StringRef text, MLIRContext *context) {
  if (StringRef cases = message.split("expected one of [").second.split(']').first; !cases.empty())
    return suggest(takeWord(rest), llvm::split(cases, ", "));
  if (message.contains("not found for custom op") &&
      (rest.starts_with("cf.") || rest.starts_with("affine.")))
    return "; a graph has no control flow but func.call and scf.for with constant bounds";
  if (message.contains("' is unknown") || message.contains("not found for custom op"))
    return suggestOp(takeWord(rest), context);
  if (message.consume_front("undefined symbol alias id '"))
    return suggestDefined(takeWord(message), text, "#!");
  if (message.starts_with("use of undeclared SSA value"))
    return suggestDefined(takeWord(rest.substr(1)), text, "%");
  if (auto [rule, found] = message.split(", but got 'tensor<");
      rule.contains("' op operand #") && !rule.contains("complex") && found.contains("complex<"))
    return adviseOnComplex(takeWord(rule.substr(1)));
  if (StringRef actual = message.split("than prior uses").second.split("vs 'tensor<").second;
      !actual.empty() && llvm::isAlpha(actual.front()))
    return "; sphere.add, sub, mul, div and fma repeat a scalar if they list each operand's type, "
           "as in 'sphere.mul %a, %x : tensor<f32>, tensor<4xf32>'";
  if (message == "unexpected character" && !llvm::isASCII(rest.take_front()))
    return "; only comments and strings may hold other characters than ASCII, and this may be a "
           "pasted space, quote or dash";
  return "";
}

} // namespace

std::string suggestOp(StringRef name, MLIRContext *context) {
  return suggest(name,
                 llvm::map_range(context->getRegisteredOperations(),
                                 [](RegisteredOperationName op) { return op.getStringRef(); }));
}

std::string shortenExcerpts(StringRef messages) {
  constexpr size_t kContext = 80;
  SmallVector<StringRef> lines;
  messages.split(lines, '\n');
  std::vector<std::string> kept(lines.begin(), lines.end());
  for (size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].ltrim(' ') != "^" || lines[i - 1].size() <= 3 * kContext)
      continue;
    size_t column = lines[i].size() - 1;
    size_t first = column - std::min(column, kContext);
    std::string before = first > 0 ? "..." : "";
    kept[i - 1] = before + lines[i - 1].slice(first, column + kContext).str() +
                  (column + kContext < lines[i - 1].size() ? "..." : "");
    kept[i] = std::string(before.size() + column - first, ' ') + "^";
  }
  return llvm::join(kept, "\n");
}

LogicalResult addHint(Diagnostic &diagnostic, StringRef text) {
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    diagnostic << Twine(
        findHint(diagnostic.str(), getTextFrom(place, text), text, place.getContext()));
  return failure();
}

} // namespace sphere
