// The kernels of ring grids.

#include "codegen/cuda/Elements.h"
#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kLargestRadix = 8;
constexpr int64_t kInterpolatedFields = 4;
/// Shared memory leaves out one number after each so many, which spreads a short stride over banks.
constexpr int64_t kBankedNumbers = 8;

/// Adds the parameters of one point of one field.
Points addPoint(Function &function, Value tensor) {
  ArrayRef<int64_t> batch = getShape(tensor).drop_back();
  Point point = function.split(function.addIndex("field", product(batch)), batch);
  point.push_back(function.addIndex("point", getShape(tensor).back()));
  return {point};
}

/// Adds the parameters of one order of one ring, and returns where its planes are.
Points addPlanes(Function &function, Value tensor) {
  ArrayRef<int64_t> batch = getShape(tensor).drop_back(3);
  Point point = function.split(function.addIndex("field", product(batch)), batch);
  point.push_back(function.addIndex("ring", getShape(tensor).end()[-3]));
  Index order = function.addIndex("order", getShape(tensor).back());
  Points points(2, point);
  for (int64_t plane : {0, 1})
    points[plane].append({plane, order});
  return points;
}

using AddParameters = Points (*)(Function &, Value);

void addSides(Spec &spec, Operation *op, AddParameters ofInput, AddParameters ofOutput) {
  spec.setElement(getElementType(op->getResult(0)));
  Elements input(spec);
  input.giveValues("input", input.read(op->getOperand(0), ofInput(input, op->getOperand(0))));
  Elements output(spec);
  output.takeValues("output", op->getResult(0), ofOutput(output, op->getResult(0)));
}

} // namespace

GeneratedStep generateAround(Spec spec, RingFftOp op) {
  tables::ChirpTable table = op.getTable();
  tables::ChirpLayout layout = table.layOut();
  // The template makes the same choice.
  for (int64_t span = layout.block; span > 1; span /= table.radices.back())
    table.radices.push_back(span % 3 == 0 ? 6 : std::min(span, kLargestRadix));
  table.isByButterfly = true;
  Shape groups;
  for (const tables::ChirpLayout::Group &group : layout.groups)
    groups.append({group.blocks, group.points, group.offset});

  Type element = getElementType(op);
  addSides(spec, op, op.getAdjoint() ? addPlanes : addPoint,
           op.getAdjoint() ? addPoint : addPlanes);
  spec.setFlag("kAdjoint", op.getAdjoint());
  spec.setFlag("kHasPartners", layout.hasPartners);
  spec.set("kFields", op.countFields());
  spec.set("kOrders", table.orders);
  spec.set("kBlock", layout.block);
  spec.set("kMostBlocks", layout.mostBlocks);
  spec.set("kBankedNumbers", kBankedNumbers);
  spec.setSharedBytes(layout.mostBlocks * layout.block * (kBankedNumbers + 1) / kBankedNumbers * 2 *
                      getElementBytes(element));
  spec.addTable("factors", {table, toElementType(element)}, spellType(element),
                getElementBytes(element));
  spec.addIntegers("groups", groups, /*areWide=*/true);
  spec.addIntegers("rings", op.listRings(layout), /*areWide=*/false);
  spec.addArithmeticTime(op.countOperations(), element);
  int64_t threads = spec.getSchedule().getThreads();
  return std::move(spec).finish("RingFft.cuh", "ringFft",
                                std::ssize(layout.groups) * op.countFields(), threads,
                                " in shared memory");
}

GeneratedStep generateAround(Spec spec, InterpolateOp op) {
  tables::InterpolationTable table = op.getTable();
  Type element = getElementType(op);
  int64_t fields = product(getShape(op).drop_back());
  addSides(spec, op, addPoint, addPoint);
  spec.set("kFields", fields);
  spec.set("kThreadFields", kInterpolatedFields);
  spec.set("kRows", table.rows.size());
  spec.set("kHeaderWords", table.getHeaderBytes() / 4);
  tables::Recipe recipe{table, toElementType(element)};
  spec.addTable("words", recipe, "int", 4);
  spec.addTable("weights", recipe, spellType(element), getElementBytes(element));
  int64_t threads = spec.getSchedule().getThreads();
  return std::move(spec).finish(
      "Interpolate.cuh", "interpolate",
      divideUp(table.rows.size(), threads) * divideUp(fields, kInterpolatedFields), threads, "");
}

} // namespace sphere::cuda
