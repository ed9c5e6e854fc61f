#include "codegen/plan/Origins.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

using namespace mlir;

namespace sphere {

std::vector<std::string> describeOrigins(KernelOp kernel) {
  SetVector<StringRef> notes;
  std::map<unsigned, std::set<StringRef>> namesByLine;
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
      namesByLine[place.getLine()].merge(names);
  });

  std::vector<std::string> lines(notes.begin(), notes.end());
  SmallVector<std::string> places;
  for (const auto &[line, names] : namesByLine)
    places.push_back("line " + std::to_string(line) +
                     (names.empty() ? "" : " (" + llvm::join(names, " ") + ")"));
  if (!places.empty())
    lines.push_back("source: " + llvm::join(places, ", "));
  return lines;
}

} // namespace sphere
