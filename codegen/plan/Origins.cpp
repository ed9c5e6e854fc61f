#include "codegen/plan/Origins.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

using namespace mlir;

namespace sphere {

std::vector<std::string> describeOrigins(KernelOp kernel) {
  SetVector<StringRef> notes;
  std::map<std::pair<StringRef, unsigned>, std::set<StringRef>> namesByLine;
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto note = op->getAttrOfType<StringAttr>(kNoteAttr))
      notes.insert(note);
    // Equal constants are merged, and belong to no line.
    if (isa<YieldOp, arith::ConstantOp>(op))
      return;
    Location location = op->getLoc();
    std::set<StringRef> names;
    for (; isa<NameLoc>(location); location = cast<NameLoc>(location).getChildLoc()) {
      if (StringRef name = cast<NameLoc>(location).getName(); name.starts_with("%"))
        names.insert(name);
      else if (isa<Primitive>(op))
        notes.insert(name);
    }
    if (auto place = dyn_cast<FileLineColLoc>(location))
      namesByLine[{place.getFilename(), place.getLine()}].merge(names);
  });

  std::string source;
  std::optional<StringRef> file;
  for (const auto &[line, names] : namesByLine) {
    source += (file ? ", " : "source: ") + (file == line.first ? "" : line.first.str() + " ") +
              "line " + std::to_string(line.second) +
              (names.empty() ? "" : " (" + llvm::join(names, " ") + ")");
    file = line.first;
  }
  std::vector<std::string> lines(notes.begin(), notes.end());
  lines.insert(lines.end(), file ? 1 : 0, source);
  return lines;
}

} // namespace sphere
