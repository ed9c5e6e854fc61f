#include "driver/FieldGrids.h"

#include "dialect/analysis/Graph.h"
#include "dialect/loops/Loops.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <set>

using namespace mlir;

namespace sphere {

/// Empty for what cannot be a field.
static ArrayRef<int64_t> getFieldExtents(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getRank() >= 2 && !isa<ComplexType>(type.getElementType())
             ? type.getShape().take_back(2)
             : ArrayRef<int64_t>();
}

FieldGrids traceGrids(func::FuncOp function) {
  llvm::EquivalenceClasses<const void *> alike;
  std::vector<std::pair<Value, tables::Grid>> known;
  auto note = [&](Value value, GridAttr grid) {
    if (grid && getFieldExtents(value).equals({grid.getNlat(), grid.getNlon()}))
      known.emplace_back(value, grid.getValue());
  };
  Block &body = function.getBody().front();
  auto unite = [&](ValueRange left, ValueRange right) {
    for (auto [a, b] : llvm::zip(left, right))
      if (getFieldExtents(a) == getFieldExtents(b))
        alike.unionSets(a.getAsOpaquePointer(), b.getAsOpaquePointer());
  };
  for (func::FuncOp graph : listGraphs(function))
    for (Operation &op : graph.front().without_terminator()) {
      if (auto loop = dyn_cast<LoopOp>(op)) {
        unite(loop.getOperands(), loop.getGraph().getArguments());
        unite(loop.getResults(), loop.getYielded());
        unite(loop.getResults(), loop.getCarried());
        continue;
      }
      auto from = op.getAttrOfType<GridAttr>("from");
      auto only = op.getAttrOfType<GridAttr>("grid");
      GridAttr to = from ? op.getAttrOfType<GridAttr>("to") : only;
      // A query lies on the grid of the result, and the key and the value come after it.
      SmallVector<GridAttr> grids =
          isa<AttentionOp>(op) ? SmallVector{to, from, from} : SmallVector{from ? from : only};
      grids.resize(op.getNumOperands(), only);
      for (auto [operand, grid] : llvm::zip(op.getOperands(), grids))
        note(operand, grid);
      for (Value result : op.getResults()) {
        note(result, to);
        for (Value operand : op.getOperands())
          if (!from && !only)
            unite(operand, result);
      }
    }

  auto getLeader = [&](Value value) {
    return alike.getOrInsertLeaderValue(value.getAsOpaquePointer());
  };
  std::map<const void *, std::set<tables::Grid>> byLeader;
  for (auto [value, grid] : known)
    byLeader[getLeader(value)].insert(grid);
  auto collect = [&](ArrayRef<runtime::TensorInfo> tensors, ValueRange values) {
    std::multimap<std::string, tables::Grid> grids;
    for (auto [tensor, value] : llvm::zip(tensors, values))
      for (const tables::Grid &grid : byLeader[getLeader(value)])
        grids.emplace(tensor.name, grid);
    return grids;
  };
  runtime::Signature signature = getSignature(function);
  return {collect(signature.inputs, body.getArguments()),
          collect(signature.outputs, body.back().getOperands())};
}

} // namespace sphere
