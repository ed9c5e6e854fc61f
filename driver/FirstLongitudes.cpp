#include "driver/FirstLongitudes.h"

#include "dialect/analysis/Axes.h"
#include "dialect/analysis/Graph.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/IntEqClasses.h"

#include <set>

using namespace mlir;

namespace sphere {

LogicalResult adoptFirstLongitudes(func::FuncOp function,
                                   const std::map<std::string, std::optional<double>> &files) {
  std::set<double> given;
  for (std::optional<double> longitude : llvm::make_second_range(files))
    if (longitude)
      given.insert(*longitude);
  if (given.empty() || given == std::set{0.0})
    return success();
  AxisAnalysis analysis(function);
  if (given.size() == 1 &&
      !analysis.summarise().needsLongitudes([&](const auto &name) { return files.contains(name); }))
    return success();

  // The columns of a frame start at one longitude. A stencil keeps its two grids in one frame.
  llvm::IntEqClasses frames(analysis.countFamilies());
  std::map<Operation *, unsigned> stencils;
  for (const AxisAnalysis::GridUse &use : analysis.listGridUses())
    if (isa<DiscoOp, AttentionOp>(use.op))
      frames.join(stencils.try_emplace(use.op, use.columns).first->second, use.columns);
  std::map<unsigned, double> known;
  for (const AxisAnalysis::GridUse &use : analysis.listGridUses())
    if (std::optional<double> stated = use.getGrid().firstLongitude)
      known.try_emplace(frames.findLeader(use.columns), *stated);
  for (auto [input, argument] : llvm::zip(getSignature(function).inputs, function.getArguments()))
    if (auto file = files.find(input.name); file != files.end() && file->second)
      if (std::optional<unsigned> columns = analysis.findColumns(argument))
        known.try_emplace(frames.findLeader(*columns), *file->second);

  // A frame that no file reaches is like the others that are written alike.
  std::map<tables::Grid, std::set<double>> alike;
  for (const AxisAnalysis::GridUse &use : analysis.listGridUses())
    if (auto found = known.find(frames.findLeader(use.columns)); found != known.end())
      alike[use.getGrid()].insert(found->second);
  for (const AxisAnalysis::GridUse &use : analysis.listGridUses())
    if (const std::set<double> &others = alike[use.getGrid()]; others.size() == 1)
      known.try_emplace(frames.findLeader(use.columns), *others.begin());

  SetVector<Operation *> changed;
  for (const AxisAnalysis::GridUse &use : analysis.listGridUses()) {
    tables::Grid grid = use.getGrid();
    if (grid.firstLongitude)
      continue;
    grid.firstLongitude =
        known.try_emplace(frames.findLeader(use.columns), given.size() == 1 ? *given.begin() : 0)
            .first->second;
    use.op->setAttr(use.name, GridAttr::get(function.getContext(), grid));
    changed.insert(use.op);
  }
  return success(llvm::all_of(changed, [](Operation *op) { return succeeded(verify(op)); }));
}

} // namespace sphere
