// The builder's calls and loops. They are written as users write them, with `func.call` and
// `scf.for`.

#include "dialect/loops/Loops.h"
#include "dialect/sharding/Mesh.h"
#include "driver/GraphBuilder.h"
#include "runtime/Error.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere {
namespace {

/// The entry of `whole` that belongs to a trip of `loop`.
struct Entry {
  Entry(scf::ForOp loop, Value whole) {
    Builder builder(loop);
    for (int64_t extent : getShape(whole)) {
      offsets.push_back(offsets.empty() ? OpFoldResult(loop.getInductionVar())
                                        : builder.getIndexAttr(0));
      sizes.push_back(builder.getIndexAttr(sizes.empty() ? 1 : extent));
      strides.push_back(builder.getIndexAttr(1));
    }
  }

  SmallVector<OpFoldResult> offsets, sizes, strides;
};

} // namespace

Shape GraphBuilder::addValues(ValueRange added) {
  llvm::append_range(values, added);
  return countUp(std::ssize(values) - std::ssize(added), std::ssize(values));
}

func::FuncOp GraphBuilder::import(GraphBuilder &callee, Location location) {
  if (&callee == this)
    workbench.fail(location, "a graph cannot call itself");
  std::string text = callee.print();
  if (func::FuncOp known = callees.lookup(text))
    return known;
  OwningOpRef<ModuleOp> parsed = parseSourceString<ModuleOp>(text, getContext());
  workbench.check(success(bool(parsed)));
  MeshOp own = Mesh::of(function).getOp();
  for (MeshOp mesh : parsed->getOps<MeshOp>())
    if (!own || own.getAxes() != mesh.getAxes())
      workbench.fail(location, "the graph that is called has a mesh, so this one needs the same");
  // Each function comes after those that it calls, and the last is the graph's own.
  llvm::StringMap<std::string> renamed;
  func::FuncOp last;
  for (func::FuncOp added : llvm::to_vector(parsed->getOps<func::FuncOp>())) {
    added.walk([&](func::CallOp call) { call.setCallee(renamed[call.getCallee()]); });
    std::string &name = renamed[added.getName()];
    name = "function" + std::to_string(llvm::range_size(module->getOps<func::FuncOp>()));
    added.setName(name);
    added.setPrivate();
    added->moveBefore(function);
    last = added;
  }
  return callees[text] = last;
}

Shape GraphBuilder::addCall(GraphBuilder &callee, ArrayRef<int64_t> operands, Location location) {
  auto arguments = llvm::map_to_vector(operands, [&](int64_t value) { return getValue(value); });
  // The two graphs have contexts of their own, so their types can be compared only as text.
  auto spell = [](TypeRange types) {
    return llvm::formatv("({0})", llvm::make_range(types.begin(), types.end())).str();
  };
  std::string expected = spell(callee.function.getArgumentTypes());
  if (std::string given = spell(ValueRange(arguments).getTypes()); given != expected)
    workbench.fail(location, "the graph that is called takes " + expected + ", but got " + given);
  func::FuncOp imported = import(callee, location);
  OpBuilder builder(getEnd());
  return addValues(func::CallOp::create(builder, location, imported, arguments).getResults());
}

Shape GraphBuilder::beginLoop(int64_t trips, ArrayRef<int64_t> state, ArrayRef<int64_t> stacks,
                              Location location) {
  if (trips < 0 || trips > kMaxTrips)
    workbench.fail(location, "a loop has from 0 to 2^31 trips, but got " + Twine(trips));
  auto initial = llvm::map_to_vector(state, [&](int64_t value) { return getValue(value); });
  auto wholes = llvm::map_to_vector(stacks, [&](int64_t value) { return getValue(value); });
  for (Value whole : wholes)
    if (getRank(whole) == 0 || getShape(whole)[0] != trips || !getRealType(whole).isFloat())
      workbench.fail(location,
                     llvm::formatv("a loop of {0} trips goes over tensors of numbers whose "
                                   "first axis has that extent, but got {1}",
                                   trips, whole.getType()));
  getContext()->loadDialect<scf::SCFDialect, tensor::TensorDialect>();
  ImplicitLocOpBuilder builder(location, getEnd());
  auto bounds = llvm::map_to_vector(Shape{0, trips, 1}, [&](int64_t bound) -> Value {
    return arith::ConstantIndexOp::create(builder, bound);
  });
  auto loop = scf::ForOp::create(builder, bounds[0], bounds[1], bounds[2], initial,
                                 [](OpBuilder &inside, Location place, Value, ValueRange current) {
                                   scf::YieldOp::create(inside, place, current);
                                 });
  loops.push_back({loop.getBody(), trips, values.size()});
  builder.setInsertionPoint(getEnd());
  SmallVector<Value> arguments(loop.getRegionIterArgs());
  for (Value whole : wholes) {
    Entry entry(loop, whole);
    arguments.push_back(tensor::ExtractSliceOp::create(
        builder, RankedTensorType::get(getShape(whole).drop_front(), getElementType(whole)), whole,
        entry.offsets, entry.sizes, entry.strides));
  }
  return addValues(arguments);
}

Operation *GraphBuilder::leaveLoop() {
  if (loops.empty())
    throw Error("the graph has no loop to end");
  OpenLoop open = loops.back();
  loops.pop_back();
  // An input that was added meanwhile belongs to the whole graph.
  for (Value &value : llvm::drop_begin(values, open.firstValue))
    if (value && value.getParentBlock() == open.body)
      value = nullptr;
  return open.body->getParentOp();
}

void GraphBuilder::cancelLoop() {
  auto loop = cast<scf::ForOp>(leaveLoop());
  std::array<Value, 3> bounds = {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  loop.erase();
  for (Value bound : bounds)
    bound.getDefiningOp()->erase();
}

Shape GraphBuilder::endLoop(ArrayRef<int64_t> yielded, Location location) {
  if (loops.empty())
    throw Error("the graph has no loop to end");
  auto loop = cast<scf::ForOp>(loops.back().body->getParentOp());
  auto all = llvm::map_to_vector(yielded, [&](int64_t value) { return getValue(value); });
  size_t carried = loop.getNumResults();
  if (all.size() < carried)
    workbench.fail(location,
                   llvm::formatv("the loop carries {0} values, but its step gives only {1}",
                                 carried, all.size()));
  SmallVector<RankedTensorType> stackTypes;
  for (auto [i, value] : llvm::enumerate(all)) {
    if (i < carried && value.getType() != loop.getResult(i).getType())
      workbench.fail(location, llvm::formatv("value {0} of the loop's state is {1}, but its step "
                                             "gives {2}",
                                             i, loop.getResult(i).getType(), value.getType()));
    if (i < carried)
      continue;
    if (!getRealType(value).isFloat())
      workbench.fail(location, "a loop cannot stack a mask; convert it with arith.uitofp");
    Shape shape = {loops.back().trips};
    llvm::append_range(shape, getShape(value));
    workbench.check(verifySize(shape, [&] { return emitError(location); }));
    stackTypes.push_back(RankedTensorType::get(shape, getElementType(value)));
  }

  leaveLoop();
  Operation *yield = loop.getBody()->getTerminator();
  IRRewriter rewriter(loop);
  auto empties = llvm::map_to_vector(stackTypes, [&](RankedTensorType type) -> Value {
    return tensor::EmptyOp::create(rewriter, location, type.getShape(), type.getElementType());
  });
  yield->setOperands(ArrayRef(all).take_front(carried));
  auto insertEntries = [&](OpBuilder &builder, Location place, ArrayRef<BlockArgument> stacks) {
    SmallVector<Value> filled;
    for (auto [value, stack] : llvm::zip(ArrayRef(all).drop_front(carried), stacks)) {
      Entry entry(loop, stack);
      filled.push_back(tensor::InsertSliceOp::create(builder, place, value, stack, entry.offsets,
                                                     entry.sizes, entry.strides));
    }
    return filled;
  };
  return addValues(
      (*loop.replaceWithAdditionalYields(rewriter, empties, false, insertEntries))->getResults());
}

} // namespace sphere
