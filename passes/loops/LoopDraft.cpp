#include "passes/loops/LoopDraft.h"

#include "dialect/sharding/Layout.h"

using namespace mlir;

namespace sphere {
namespace {

LoopOp createEmptyLoop(ImplicitLocOpBuilder &builder, TypeRange types, ValueRange carried,
                       ValueRange scanned, ValueRange shared, int64_t trips) {
  auto loop = LoopOp::create(builder, types, carried, scanned, shared, trips);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&loop.getHolder());
  func::FuncOp::create(builder, "body", builder.getFunctionType({}, {})).addEntryBlock();
  return loop;
}

SmallVector<Value> listOuter(ArrayRef<LoopDraft::Port> ports) {
  return llvm::map_to_vector(ports, [](const LoopDraft::Port &port) { return port.outer; });
}

} // namespace

bool hasShardings(LoopOp loop) { return loop.getNumResults() > 0 && loop.getResultSharding(0); }

LoopDraft::LoopDraft(ImplicitLocOpBuilder &builder, int64_t trips)
    : op(createEmptyLoop(builder, {}, {}, {}, {}, trips)) {
  auto inside = OpBuilder::atBlockEnd(&getBody());
  func::ReturnOp::create(inside, op.getLoc());
}

LoopDraft::LoopDraft(LoopOp loop) : op(loop), isSharded(hasShardings(loop)) {
  func::FuncOp body = loop.getGraph();
  for (auto [i, operand, argument] : llvm::enumerate(loop.getOperands(), body.getArguments())) {
    Port port{operand, argument, Layouts::getSharding(argument)};
    if (i < loop.countCarried())
      carried.push_back(port);
    else if (loop.isScanned(i))
      scanned.push_back(port);
    else
      argument.replaceAllUsesWith(operand);
  }
  for (auto [i, result] : llvm::enumerate(loop.getResults()))
    results.push_back({result, {}, body.getResultAttrOfType<ShardingAttr>(i, kShardingAttr)});
  // Values that the loop no longer needs can then be erased.
  loop->setOperands({});
}

BlockArgument LoopDraft::addArgument(Type type) { return getBody().addArgument(type, op.getLoc()); }

Value LoopDraft::carry(Value initial) {
  BlockArgument current = addArgument(initial.getType());
  getBody().back().insertOperands(carried.size(), current);
  results.insert(results.begin() + carried.size(), Port());
  carried.push_back({initial, current});
  return current;
}

Value LoopDraft::scan(Value whole) {
  auto type = RankedTensorType::get(getShape(whole).drop_front(), getElementType(whole));
  return scanned.emplace_back(Port{whole, addArgument(type)}).inner;
}

Value LoopDraft::share(Value value) {
  ShardingAttr sharding = isSharded ? Layouts::getSharding(value) : nullptr;
  return shared.emplace_back(Port{value, addArgument(value.getType()), sharding}).inner;
}

unsigned LoopDraft::stack(Value entry) {
  getBody().back().insertOperands(results.size(), entry);
  results.emplace_back();
  return results.size() - 1;
}

void LoopDraft::drop(unsigned result) {
  getBody().back().eraseOperand(result);
  results.erase(results.begin() + result);
  if (result < carried.size())
    carried.erase(carried.begin() + result);
}

void LoopDraft::shareOuterValues() {
  DenseMap<Value, Value> arguments;
  for (Operation &user : getBody()) {
    for (OpOperand &use : user.getOpOperands()) {
      if (use.get().getParentBlock() == &getBody())
        continue;
      Value &argument = arguments[use.get()];
      argument = argument ? argument : share(use.get());
      use.set(argument);
    }
  }
}

LoopOp LoopDraft::finish() {
  shareOuterValues();
  for (SmallVector<Port> *ports : {&scanned, &shared})
    llvm::erase_if(*ports, [](const Port &port) { return port.inner.use_empty(); });
  SmallVector<Type> yielded(getBody().back().getOperandTypes());
  SmallVector<Type> types = yielded;
  for (Type &type : llvm::drop_begin(types, carried.size()))
    type = op.getStackType(type);
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  LoopOp loop = createEmptyLoop(builder, types, listOuter(carried), listOuter(scanned),
                                listOuter(shared), op.countTrips());
  loop.setReversed(op.getReversed());
  loop.setCheckpointed(op.getCheckpointed());

  func::FuncOp body = loop.getGraph();
  auto describe = [&](const Port &port) {
    NamedAttrList attributes;
    if (port.sharding)
      attributes.set(kShardingAttr, port.sharding);
    return attributes.getDictionary(builder.getContext());
  };
  SmallVector<DictionaryAttr> argumentAttributes;
  for (Port &port : llvm::concat<Port>(carried, scanned, shared)) {
    port.inner.replaceAllUsesWith(body.front().addArgument(port.inner.getType(), op.getLoc()));
    argumentAttributes.push_back(describe(port));
  }
  body.front().getOperations().splice(body.front().end(), getBody().getOperations());
  body.setType(builder.getFunctionType(body.front().getArgumentTypes(), yielded));
  body.setAllArgAttrs(argumentAttributes);
  body.setAllResultAttrs(llvm::map_to_vector(results, describe));
  for (auto [port, result] : llvm::zip(results, loop.getResults()))
    if (port.outer)
      port.outer.replaceAllUsesWith(result);
  op.erase();
  return loop;
}

} // namespace sphere
