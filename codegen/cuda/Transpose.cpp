#include "codegen/cuda/Elements.h"
#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kThreads = 256;
constexpr int64_t kTileBytes = 16 << 10;

/// A block takes a box of the result, whose runs are long both where it is read and where it is
/// written.
class Transposition {
public:
  explicit Transposition(Spec given) : spec(std::move(given)) {
    op = cast<MapOp>(*llvm::find_if(listPrimitives(spec.getKernel()), isTransposition));
    unsigned operand = 0;
    while (!isTransposed(op, operand))
      ++operand;
    readOrder = Shape(op.getAxesOf(operand));
    writeOrder = countUp(0, getRank(op));
    int64_t most = kTileBytes / std::max<int64_t>(getElementBytes(getElementType(op)), 4);
    for (int64_t run = 16; run <= most && product(findBox(run)) <= most; run *= 2)
      box = findBox(run);
    for (auto [extent, side] : llvm::zip(getShape(op), box))
      tiles.push_back(divideUp(extent, side));
  }

  GeneratedStep generate() && {
    spec.setElement(getElementType(op));
    spec.set("kItems", product(box));
    // A line ends where the readers' neighbours begin, so an odd pitch spreads them over the banks.
    int64_t line = 1;
    for (int64_t axis = getRank(op) - 1; axis >= 0 && line < 32; --axis)
      line *= box[axis];
    spec.set("kLine", line);

    Elements input(spec);
    addSide(input, "kReadWidth", readOrder,
            [&](const Points &points) { input.assignValues(input.readRegion(op, points)); });
    input.finish("input", "T *values");
    Elements output(spec);
    addSide(output, "kWriteWidth", writeOrder, [&](const Points &points) {
      output.write(op, points, Elements::nameValues(points.size()));
    });
    output.finish("output", "const T *values");

    Function place;
    Point inBox = locate(place, place.addIndex("item", product(box)), readOrder);
    place.addParameter("Index *place");
    place.addLine("*place = " + place.spell(place.flatten(inBox, box)) + ";");
    spec.addMember(place.print("findPlace"));
    return std::move(spec).finish("Transpose.cuh", "transpose", product(tiles), kThreads,
                                  " in tiles of " + formatShape(box));
  }

private:
  [[nodiscard]] Shape findBox(int64_t run) {
    Shape sides(getRank(op), 1);
    for (const Shape &order : {readOrder, writeOrder}) {
      int64_t left = run;
      // Planes may be a view of pairs, so a warp takes both planes of a line.
      bool hasPlanes = getShape(op)[order.end()[-2]] == 2;
      for (int64_t axis : llvm::reverse(order)) {
        int64_t side = std::min(getShape(op)[axis], left);
        if (hasPlanes && axis == order.back())
          side = std::min(side, kLineBytes / getElementBytes(getElementType(op)));
        sides[axis] = std::max(sides[axis], side);
        left /= side;
      }
    }
    return sides;
  }

  /// Returns where in the box an item lies, if the items are counted along `order`.
  Point locate(Function &function, const Index &item, ArrayRef<int64_t> order) {
    Shape sides = llvm::map_to_vector(order, [&](int64_t axis) { return box[axis]; });
    Point point(order.size());
    for (auto [axis, index] : llvm::zip(order, function.split(item, sides)))
      point[axis] = index;
    return point;
  }

  /// Calls `use` with the points of one pack, if they lie in the tensor.
  void addSide(Elements &function, StringRef widthName, ArrayRef<int64_t> order,
               function_ref<void(const Points &)> use) {
    int64_t last = *llvm::find_if(llvm::reverse(order), [&](int64_t i) { return box[i] > 1; });
    int64_t width =
        std::gcd(std::gcd(box[last], getShape(op)[last]), getElementType(op).isF64() ? 1 : 2);
    spec.set(widthName, width);
    Point corner = function.split(function.addIndex("tile", product(tiles)), tiles);
    Index pack = function.addIndex("pack", product(box) / width);
    Points points;
    for (int64_t i = 0; i < width; ++i) {
      Point &point = points.emplace_back(locate(function, pack * width + i, order));
      for (auto [index, tile, side] : llvm::zip(point, corner, box))
        index = index + tile * side;
    }
    std::string isInside;
    for (auto [index, extent] : llvm::zip(points.front(), getShape(op)))
      if (std::string test = function.isBelow(index, extent); test != "true")
        isInside += (isInside.empty() ? "" : " && ") + test;
    function.branch(isInside.empty() ? "true" : isInside, [&] { use(points); });
  }

  Spec spec;
  MapOp op;
  Shape readOrder, writeOrder, box, tiles;
};

} // namespace

GeneratedStep generateTransposition(Spec spec) { return Transposition(std::move(spec)).generate(); }

} // namespace sphere::cuda
