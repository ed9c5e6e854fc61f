// MLIR parses, walks and prints attributes by recursion, and spells out every alias. This scan
// refuses text that would overflow its stack or fill the memory.

#include "dialect/analysis/Graph.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr int kMaxDepth = 100;
constexpr size_t kMostAliasGrowth = size_t(16) << 20;

class NestingScan {
public:
  explicit NestingScan(size_t textSize) : mostAliasSize(textSize + kMostAliasGrowth) {}

  /// Returns what is wrong with the line, or nothing.
  std::string read(StringRef rest) {
    // A definition may go on after its `=`, or inside brackets.
    if (depth == 0 && defined && defined->size > 0)
      defined = nullptr;
    while (!(rest = rest.ltrim()).empty() && !rest.starts_with("//")) {
      StringRef token = rest.take_front(measureToken(rest));
      rest = rest.substr(token.size()).ltrim();
      if (token == "affine_map" || token == "affine_set")
        return "sphere has no use for an " + token.str();
      bool isAlias = token.front() == '#' || token.front() == '!';
      if (isAlias && depth == 0 && rest.consume_front("=")) {
        defined = &(aliases[token] = {});
        continue;
      }
      if (StringRef("([{<").contains(token.front()))
        ++depth;
      else if (StringRef(")]}>").contains(token.front()))
        depth = std::max(0, depth - 1);
      Expansion used = isAlias ? aliases.lookup(token) : Expansion();
      if (depth + used.depth > kMaxDepth)
        return "brackets nest more than " + std::to_string(kMaxDepth) + " deep";
      if (defined)
        *defined = {std::max(defined->depth, depth + used.depth),
                    defined->size + std::max(used.size, token.size())};
      if (defined && defined->size > mostAliasSize)
        return "an alias expands to 16 MB more than the whole text";
    }
    return "";
  }

private:
  struct Expansion {
    int depth = 0;
    size_t size = 0;
  };

  static size_t measureToken(StringRef text) {
    if (text.front() == '"') {
      size_t end = 1;
      while (end < text.size() && text[end] != '"')
        end += text[end] == '\\' ? 2 : 1;
      return end + 1;
    }
    if (text.starts_with("->"))
      return 2;
    if (!llvm::isAlpha(text.front()) && !StringRef("#!%@_").contains(text.front()))
      return 1;
    auto isInName = [](char c) { return llvm::isAlnum(c) || StringRef("_.$").contains(c); };
    return 1 + text.drop_front().take_while(isInName).size();
  }

  size_t mostAliasSize;
  int depth = 0;
  llvm::StringMap<Expansion> aliases;
  Expansion *defined = nullptr;
};

} // namespace

LogicalResult verifyNesting(StringRef text, StringRef name, MLIRContext *context) {
  NestingScan scan(text.size());
  unsigned number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    for (StringRef part : llvm::split(line, '\r'))
      if (std::string problem = scan.read(part); !problem.empty())
        return emitError(FileLineColLoc::get(context, name, number, 1), problem);
  }
  return success();
}

} // namespace sphere
