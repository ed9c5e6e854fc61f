#include "codegen/cuda/Elements.h"

#include "codegen/cuda/ScalarOps.h"
#include "passes/Passes.h"
#include "passes/fusion/cuda/KernelForms.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace sphere::cuda {
namespace {

/// The indices of a gather with more runs come from a table.
constexpr size_t kFewRuns = 5;

template <typename Change> Points changeAxis(ArrayRef<Point> points, size_t axis, Change change) {
  Points changed(points);
  for (Point &point : changed)
    point[axis] = change(point[axis]);
  return changed;
}

/// Whether the aligned pack of `width` around `offset` is known.
bool hasKnownPack(const Index &offset, int64_t width) {
  return offset.getCommonFactor() % width == 0;
}

Index getPackStart(const Index &offset, int64_t width) {
  return offset + -llvm::mod(offset.constant, width);
}

const Index *findOffset(ArrayRef<Index> offsets, const Index &wanted) {
  return llvm::find_if(offsets, [&](const Index &offset) {
    return offset.terms == wanted.terms && offset.constant == wanted.constant;
  });
}

int64_t countInPack(ArrayRef<Index> offsets, const Index &offset, int64_t width) {
  return llvm::count_if(llvm::seq(width), [&](int64_t i) {
    return findOffset(offsets, getPackStart(offset, width) + i) != offsets.end();
  });
}

} // namespace

Point pick(ArrayRef<Index> point, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector<4>(axes, [&](int64_t axis) { return point[axis]; });
}

Names Elements::load(const Spec::Buffer &buffer, ArrayRef<Index> offsets) {
  return llvm::map_to_vector<4>(offsets, [&](const Index &offset) -> std::string {
    // The narrowest pack that still holds all the wanted elements near this one.
    int64_t width = std::gcd(std::gcd(buffer.widest, buffer.count), offset.getCommonFactor());
    while (width > 1 &&
           countInPack(offsets, offset, width / 2) == countInPack(offsets, offset, width))
      width /= 2;
    std::string pack = define("auto", formatv("{0}.load<{1}>({2})", buffer.name, width,
                                              spell(getPackStart(offset, width))));
    return formatv("{0}.at[{1}]", pack, llvm::mod(offset.constant, width));
  });
}

/// A piece of an `assemble` is written to its place in the whole.
void Elements::store(unsigned result, ArrayRef<Point> points, const Names &names) {
  KernelOp kernel = spec.getKernel();
  Value written = getWritten(kernel)->getResult(result);
  Points placed(points);
  for (auto [axis, origin] : llvm::enumerate(getWrittenOrigin(kernel)))
    if (origin != 0)
      placed = changeAxis(placed, axis, [&](const Index &i) { return i + origin; });
  auto offsets = llvm::map_to_vector<4>(
      placed, [&](const Point &point) { return flatten(point, getShape(written)); });
  for (const Index &offset : offsets) {
    int64_t width = spec.getResult(result).widest;
    while (!hasKnownPack(offset, width) || countInPack(offsets, offset, width) < width)
      width /= 2;
    if (llvm::mod(offset.constant, width) != 0)
      continue;
    auto values = llvm::map_to_vector(llvm::seq(width), [&](int64_t i) {
      return names[findOffset(offsets, offset + i) - offsets.begin()];
    });
    addLine(spec.getResult(result).name + ".store<" + std::to_string(width) + ">(" + spell(offset) +
            ", {{" + llvm::join(values, ", ") + "}});");
  }
}

Names Elements::choose(Type element, ArrayRef<Point> points, Condition condition, Reader ifTrue,
                       Reader ifFalse) {
  std::map<std::string, Shape> groups;
  for (auto [number, point] : llvm::enumerate(points))
    groups[condition(point)].push_back(int64_t(number));
  Names names(points.size());
  for (const auto &[text, members] : groups) {
    Points group;
    for (int64_t member : members) {
      group.push_back(points[member]);
      names[member] = declare(spellType(element));
    }
    auto assign = [&](Reader reader) {
      for (auto [member, name] : llvm::zip_equal(members, reader(group)))
        addLine(names[member] + " = " + name + ";");
    };
    branch(text, [&] { assign(ifTrue); }, [&] { assign(ifFalse); });
  }
  return names;
}

Names Elements::evaluate(Region &region, ValueRange operands, ArrayAttr axes,
                         ArrayRef<Point> points, Value known, const Names &knownNames) {
  SmallVector<Names> arguments(points.size());
  for (auto [operand, along] : llvm::zip_equal(operands, axes.getAsRange<DenseI64ArrayAttr>())) {
    auto at =
        llvm::map_to_vector<4>(points, [&](const Point &point) { return pick(point, along); });
    for (auto [list, name] :
         llvm::zip(arguments, operand == known ? knownNames : read(operand, at)))
      list.push_back(name);
  }
  return llvm::map_to_vector<4>(
      arguments, [&](const Names &list) { return writeScalarRegion(*this, region, list); });
}

Points Elements::reshape(ArrayRef<Point> points, Value from, Value to) {
  return llvm::map_to_vector<4>(
      points, [&](const Point &at) { return split(flatten(at, getShape(from)), getShape(to)); });
}

Index Elements::follow(ArrayRef<IndexRun> runs, int64_t first, const Index &position,
                       int64_t extent) {
  std::string text;
  for (const IndexRun &run : runs) {
    Index inRun = (position + -first) * (run.count > 1 ? run.step : 0) + run.start;
    first += run.count;
    std::string condition = &run == &runs.back() ? "true" : isBelow(position, first);
    if (condition == "true")
      return text.empty() ? inRun : defineIndex(text + spell(inRun), extent);
    if (condition != "false")
      text += condition + " ? " + spell(inRun) + " : ";
  }
  llvm_unreachable("the last run is always taken");
}

Names Elements::readParts(ConcatOp op, ValueRange parts, int64_t first, ArrayRef<Point> points) {
  int64_t axis = resolveAxis(op.getAxis(), getRank(op));
  if (parts.size() == 1)
    return read(parts[0], changeAxis(points, axis, [&](const Index &i) { return i + -first; }));
  size_t half = parts.size() / 2;
  int64_t middle = first;
  for (Value part : parts.take_front(half))
    middle += getShape(part)[axis];
  return choose(
      getElementType(op), points, [&](const Point &at) { return isBelow(at[axis], middle); },
      [&](ArrayRef<Point> at) { return readParts(op, parts.take_front(half), first, at); },
      [&](ArrayRef<Point> at) { return readParts(op, parts.drop_front(half), middle, at); });
}

Names Elements::readFill(GatherOp op, size_t count) {
  Type element = getElementType(op);
  return Names(count,
               define(spellType(element), spellNumber(op.getFill().convertToDouble(), element)));
}

/// A branch parts the runs that fill from those that read.
Names Elements::readRuns(GatherOp op, ArrayRef<IndexRun> runs, int64_t first,
                         ArrayRef<Point> points) {
  size_t axis = op.getAxis();
  ArrayRef<IndexRun> alike =
      runs.take_while([&](const IndexRun &run) { return run.fills() == runs.front().fills(); });
  if (alike.size() == runs.size())
    return runs.front().fills()
               ? readFill(op, points.size())
               : read(op.getInput(), changeAxis(points, axis, [&](const Index &position) {
                        return follow(runs, first, position, getShape(op.getInput())[axis]);
                      }));
  int64_t middle = first;
  for (const IndexRun &run : alike)
    middle += run.count;
  return choose(
      getElementType(op), points, [&](const Point &at) { return isBelow(at[axis], middle); },
      [&](ArrayRef<Point> at) { return readRuns(op, alike, first, at); },
      [&](ArrayRef<Point> at) { return readRuns(op, runs.drop_front(alike.size()), middle, at); });
}

Names Elements::readListed(GatherOp op, ArrayRef<Point> points) {
  size_t axis = op.getAxis();
  int64_t extent = getShape(op.getInput())[axis];
  IndexRuns runs = op.getRuns();
  Spec::Buffer table = spec.addIntegers(
      "indices" + std::to_string(std::distance(op->getBlock()->begin(), op->getIterator())),
      runs.list(), extent > kMaxNarrowIndex);
  Names entries = load(table, llvm::map_to_vector<4>(points, [&](auto &at) { return at[axis]; }));
  // One more than the extent, so that the index is a variable even into an axis of one.
  Points sources(points);
  for (auto [source, entry] : llvm::zip(sources, entries))
    source[axis] = defineIndex(entry, extent + (runs.hasFill() ? 1 : 0));
  if (!runs.hasFill())
    return read(op.getInput(), sources);
  return choose(
      getElementType(op), sources, [&](const Point &at) { return spell(at[axis]) + " < 0"; },
      [&](ArrayRef<Point> at) { return readFill(op, at.size()); },
      [&](ArrayRef<Point> at) { return read(op.getInput(), at); });
}

Names Elements::readOp(UnfoldOp op, ArrayRef<Point> points) {
  int64_t rank = getRank(op.getInput());
  return read(
      op.getInput(), llvm::map_to_vector<4>(points, [&](Point at) {
        for (auto [i, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations()))
          at[op.getBatchRank() + i] = at[op.getBatchRank() + i] * dilation + at[rank + i] * stride;
        at.truncate(rank);
        return at;
      }));
}

Names Elements::readOp(ContractOp op, ArrayRef<Point> points) {
  ProductLabels labels(op);
  int64_t depth = labels.count(labels.depth);
  Points lhsPoints;
  Points rhsPoints;
  for (Point at : points) {
    at.resize(labels.extents.size());
    for (int64_t k = 0; k < depth; ++k) {
      for (auto [label, index] : llvm::zip(labels.depth, split(k, labels.getExtents(labels.depth))))
        at[label] = index;
      lhsPoints.push_back(pick(at, op.getLhsLabels()));
      rhsPoints.push_back(pick(at, op.getRhsLabels()));
    }
  }
  Names lhs = read(op.getLhs(), lhsPoints);
  Names rhs = read(op.getRhs(), rhsPoints);
  Names sums(points.size());
  for (auto [i, a, b] : llvm::enumerate(lhs, rhs)) {
    std::string &sum = sums[i / depth];
    sum = define(spellType(getElementType(op)),
                 sum.empty() ? formatv("{0} * {1}", a, b).str()
                             : formatv("multiplyAdd({0}, {1}, {2})", a, b, sum).str());
  }
  return sums;
}

Names Elements::read(Value value, ArrayRef<Point> points) {
  if (auto operand = dyn_cast<BlockArgument>(value)) {
    auto offsets = llvm::map_to_vector<4>(
        points, [&](const Point &at) { return flatten(at, getShape(value)); });
    if (countElements(value) > probedCount) {
      probedCount = countElements(value);
      probedOffset = offsets.front();
    }
    return load(spec.getOperand(operand.getArgNumber()), offsets);
  }
  return value.getDefiningOp<ElementSource>().read(*this, points);
}

Names Elements::readOp(GatherOp op, ArrayRef<Point> points) {
  IndexRuns runs = op.getRuns();
  return runs.get().size() <= kFewRuns ? readRuns(op, runs.get(), 0, points)
                                       : readListed(op, points);
}

/// The thread with the first element of a row also writes the row's fill values.
void Elements::writeGathered(GatherOp op, ArrayRef<Point> points, const Names &names) {
  size_t axis = op.getAxis();
  IndexRuns runs = op.getRuns();
  std::map<int64_t, IndexRun> inverse;
  Shape fills;
  int64_t position = 0;
  for (const IndexRun &run : runs.get()) {
    if (run.fills())
      llvm::append_range(fills, llvm::seq(position, position + run.count));
    else
      inverse[run.start] = {position, 1, run.count};
    position += run.count;
  }
  auto places = llvm::to_vector(llvm::make_second_range(inverse));
  int64_t kept = position - std::ssize(fills);
  bool cuts = kept < getShape(op.getInput())[axis];
  std::map<std::string, std::pair<Points, Names>> taken;
  for (auto [point, name] : llvm::zip_equal(points, names)) {
    auto &[group, values] = taken[cuts ? isBelow(point[axis], kept) : "true"];
    group.push_back(point);
    values.push_back(name);
  }
  auto move = [&](const Index &i) { return follow(places, 0, i, position); };
  for (const auto &[condition, group] : taken)
    branch(condition, [&] { write(op, changeAxis(group.first, axis, move), group.second); });
  std::map<std::string, Points> filled;
  for (const Point &point : points)
    for (int64_t fill : fills)
      filled[isBelow(point[axis], 1)].emplace_back(point)[axis] = fill;
  for (const auto &[condition, group] : filled)
    branch(condition, [&] { write(op, group, readFill(op, group.size())); });
}

void Elements::write(Value value, ArrayRef<Point> points, const Names &names) {
  OpOperand *next = nullptr;
  std::optional<unsigned> result;
  for (OpOperand &use : value.getUses()) {
    if (isa<YieldOp>(use.getOwner()))
      result = use.getOperandNumber();
    else
      next = &use;
  }
  // The later ops go first, since they may read the operand that this result replaces.
  if (next)
    writeThrough(*next, points, names);
  if (result)
    store(*result, points, names);
}

void Elements::writeThrough(OpOperand &use, ArrayRef<Point> points, const Names &names) {
  Value value = use.get();
  Operation *user = use.getOwner();
  if (auto gather = dyn_cast<GatherOp>(user)) {
    writeGathered(gather, points, names);
  } else if (auto map = dyn_cast<MapOp>(user)) {
    ArrayRef<int64_t> axes = map.getAxesOf(use.getOperandNumber());
    Points moved(points);
    for (auto [to, from] : llvm::zip(moved, points))
      for (auto [axis, index] : llvm::zip(axes, from))
        to[axis] = index;
    write(map, moved,
          evaluate(map.getBody(), map.getInputs(), map.getOperandAxes(), moved, value, names));
  } else {
    write(user->getResult(0), reshape(points, value, user->getResult(0)), names);
  }
}

Names Elements::nameValues(size_t count) {
  return llvm::map_to_vector<4>(llvm::seq(count),
                                [](size_t i) { return "values[" + std::to_string(i) + "]"; });
}

void Elements::assignValues(const Names &names) {
  for (auto [i, value] : llvm::enumerate(names))
    addLine(formatv("values[{0}] = {1};", i, value));
}

void Elements::finish(const std::string &name, const std::string &lastParameter) {
  addParameter(lastParameter);
  spec.addMember(print(name));
}

void Elements::giveValues(const std::string &name, const Names &names) {
  assignValues(names);
  finish(name, "T *values");
}

void Elements::takeValues(const std::string &name, Value value, ArrayRef<Point> points) {
  write(value, points, nameValues(points.size()));
  finish(name, "const T *values");
}

int64_t Elements::findDistance(Spec &spec, Value value, const Point &a, const Point &b) {
  Elements scratch(spec);
  auto probe = [&](const Point &at) {
    scratch.probedCount = 0;
    scratch.read(value, at);
    return scratch.probedOffset;
  };
  Index distance = probe(a) + probe(b) * -1;
  return distance.terms.empty() && distance.constant != 0 ? std::abs(distance.constant) : INT64_MAX;
}

} // namespace sphere::cuda
