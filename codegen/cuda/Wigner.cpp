#include "codegen/cuda/Elements.h"
#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

/// The degrees and the rings of a panel: the rows of a warp's tile, or the lanes of a warp.
constexpr int64_t kPanel = 32;

/// Adds the parameters of one order of one degree or ring, and returns where its planes are.
Points addOrder(Function &function, WignerOp op, Value tensor) {
  ArrayRef<int64_t> batch = getShape(tensor).take_front(op.getBatchRank());
  Point point =
      function.split(function.addIndex("field", ShapedType::getNumElements(batch)), batch);
  point.push_back(function.addIndex("entry", getShape(tensor)[batch.size()]));
  point.append(op.getRows() ? 1 : 0, function.addIndex("row", op.getRowCount()));
  Index order = function.addIndex("order", getShape(tensor).back());
  Points points(2, point);
  for (int64_t plane : {0, 1})
    points[plane].append({plane, order});
  return points;
}

void addTransform(Spec &spec, WignerOp op, const tables::WignerTable &table, int64_t fields) {
  Type element = getElementType(op);
  spec.setElement(element);
  spec.setFlag("kAdjoint", op.getAdjoint());
  spec.setFlag("kIsSymmetric", tables::isSymmetric(table.grid));
  spec.set("kFields", fields);
  spec.set("kRings", table.grid.nlat);
  spec.set("kDegrees", table.degrees);
  spec.set("kRows", op.getRowCount());
  spec.set("kFirstRow", op.getFirstRow());
  spec.set("kRowStep", op.getRowStep());
  spec.set("kFirstHeldRow", table.rows.begin);
  spec.set("kOrders", table.orders.size());
  spec.set("kFirstOrder", table.orders.begin);
  spec.set("kStripOrders", table.lanes);
  spec.set("kParities", table.getParities());
  spec.set("kPanel", kPanel);
  spec.set("kHeaderLength", table.getHeaderLength());
  tables::Recipe recipe{table, toElementType(element)};
  spec.addTable("header", recipe, "long long", 8);
  spec.addTable("values", recipe, table.recurs ? "double" : spellType(element),
                table.recurs ? 8 : getElementBytes(element));

  Elements input(spec);
  input.giveValues("input", input.read(op.getInput(), addOrder(input, op, op.getInput())));
  Elements output(spec);
  output.takeValues("output", op, addOrder(output, op, op));
}

} // namespace

GeneratedStep generateAround(Spec spec, WignerOp op) {
  // The complex numbers of a strip fill a cache line.
  int64_t stripOrders = kLineBytes / 2 / getElementBytes(getElementType(op));
  tables::WignerTable table = op.getTable(op.getRecurs() ? 1 : stripOrders, getShape(op).back());
  table.panelDegrees = table.panelRings = kPanel;
  int64_t fields = ShapedType::getNumElements(getShape(op).take_front(op.getBatchRank()));
  int64_t strips = op.getRowCount() * table.getStripsPerRow();
  addTransform(spec, op, table, fields);

  if (!table.recurs) {
    int64_t tileFields = spec.getSchedule().getTileSizes().front();
    // The blocks of degrees start at each strip's first, so they can be one more.
    int64_t outputBlocks = op.getAdjoint()
                               ? table.countRingBlocks()
                               : divideCeilSigned(table.degrees, table.getPanelSpan()) + 1;
    spec.setPrecision(op);
    spec.set("kTileFields", tileFields);
    spec.set("kOutputBlocks", outputBlocks);
    spec.setResidentBlocks(1);
    // The last panel of an order's degrees is half empty on average.
    double values = op.countTableValues() +
                    double(strips * table.lanes * table.getRingCount() * table.getPanelSpan()) / 2;
    spec.addProductTime({1, kPanel, 2 * fields, int64_t(values / kPanel)}, kPanel, 2 * tileFields);
    return std::move(spec).finish("WignerTable.cuh", "wignerByTable",
                                  strips * outputBlocks * divideCeilSigned(fields, tileFields),
                                  32 * table.lanes,
                                  " in tiles of " + std::to_string(tileFields) + " fields");
  }

  int64_t rings = table.getRingCount();
  int64_t threads = spec.getSchedule().getThreads();
  int64_t threadRings = divideCeilSigned(rings, threads);
  if (op.getAdjoint())
    threadRings = std::min(threadRings, kThreadRings);
  int64_t outputBlocks = divideCeilSigned(rings, threads * threadRings);
  spec.addArithmeticTime(op.countTableValues() * 8 * double(fields),
                         Float64Type::get(op.getContext()));
  spec.set("kThreadRings", threadRings);
  spec.set("kOutputBlocks", outputBlocks);
  return std::move(spec).finish("WignerRecurrence.cuh",
                                op.getAdjoint() ? "wignerSynthesisByRecurrence"
                                                : "wignerAnalysisByRecurrence",
                                strips * outputBlocks * fields, threads, ", field by field");
}

} // namespace sphere::cuda
