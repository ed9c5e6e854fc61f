#include "codegen/cpu/builder/Builder.h"

#include "codegen/cpu/builder/NarrowTypes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sphere::cpu {

static constexpr int64_t kCacheLine = 64;

static Type getStorageType(Type element) {
  if (element.isInteger(1) || isNarrow(element))
    return IntegerType::get(element.getContext(), 8 * getElementBytes(element));
  return element;
}

//===- Indices and pointers -------------------------------------------------------------------===//

Index operator+(Index a, Index b) {
  Index sum = a.value ? a : b;
  if (a.value && b.value)
    sum.value = arith::AddIOp::create(*a.builder, a.value, b.value);
  sum.constant = a.constant + b.constant;
  return sum;
}

Index operator*(Index a, int64_t factor) {
  if (factor == 0)
    return 0;
  if (a.value && factor != 1)
    a.value = arith::MulIOp::create(*a.builder, a.value, a.builder->toValue(factor));
  a.constant *= factor;
  return a;
}

Index operator/(Index a, int64_t divisor) {
  if (divisor == 1)
    return a;
  if (!a.value)
    return a.constant / divisor;
  Builder &b = *a.builder;
  Value dividend = b.toValue(a);
  return {b, arith::DivUIOp::create(b, dividend, b.toValue(divisor))};
}

Index operator%(Index a, int64_t divisor) {
  if (!a.value || divisor == 1)
    return a.constant % divisor;
  Builder &b = *a.builder;
  Value dividend = b.toValue(a);
  return {b, arith::RemUIOp::create(b, dividend, b.toValue(divisor))};
}

Pointer operator+(Pointer pointer, Index index) {
  if (index.value)
    pointer.base = LLVM::GEPOp::create(*index.builder, pointer.base.getType(),
                                       getStorageType(pointer.element), pointer.base, index.value);
  pointer.offset += index.constant;
  return pointer;
}

Value Builder::toValue(Index index) {
  if (index.value && index.constant == 0)
    return index.value;
  Value constant = arith::ConstantIntOp::create(*this, index.constant, 64);
  return index.value ? arith::AddIOp::create(*this, index.value, constant) : constant;
}

Index Builder::minimum(Index a, Index b) {
  if (!a.value && !b.value)
    return std::min(a.constant, b.constant);
  Value first = toValue(a);
  return {*this, arith::MinSIOp::create(*this, first, toValue(b))};
}

Value Builder::compare(arith::CmpIPredicate predicate, Index a, Index b) {
  Value first = toValue(a);
  return arith::CmpIOp::create(*this, predicate, first, toValue(b));
}

Index Builder::choose(Value condition, Index ifTrue, Index ifFalse) {
  Value first = toValue(ifTrue);
  return {*this, arith::SelectOp::create(*this, condition, first, toValue(ifFalse))};
}

Index Builder::loadIndex(Pointer pointer) {
  Value loaded = loadScalar(pointer);
  if (!pointer.element.isInteger(64))
    loaded = arith::ExtSIOp::create(*this, getI64Type(), loaded);
  return {*this, loaded};
}

void Builder::storeIndex(Index index, Pointer pointer) { storeScalar(toValue(index), pointer); }

Index Builder::lookUp(ArrayRef<int64_t> values, Index position) {
  return position.value ? loadIndex(addIndices(values) + position) : values[position.constant];
}

Indices Builder::split(Index flat, ArrayRef<int64_t> extents) {
  Indices indices(extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    if (product(extents.take_front(axis)) == 1) {
      indices[axis] = flat;
      break;
    }
    indices[axis] = flat % extents[axis];
    flat = flat / extents[axis];
  }
  return indices;
}

//===- The module -----------------------------------------------------------------------------===//

Builder::Builder(ModuleOp module, TargetAttr target, int64_t lanes, int64_t bufferCount)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()), module(module), target(target),
      lanes(lanes), bufferCount(bufferCount) {
  Type pointer = getType<LLVM::LLVMPointerType>();
  Type integer = getI64Type();
  entry = addFunction(kKernelSymbol, getType<LLVM::LLVMVoidType>(),
                      {pointer, pointer, integer, integer, integer})
              .addEntryBlock(*this);
  setInsertionPointToEnd(entry);
  setInsertionPoint(LLVM::ReturnOp::create(*this, ValueRange()));
}

LLVM::LLVMFuncOp Builder::addFunction(StringRef name, Type result, TypeRange arguments) {
  InsertionGuard guard(*this);
  setInsertionPointToEnd(module.getBody());
  auto function = LLVM::LLVMFuncOp::create(
      *this, name, LLVM::LLVMFunctionType::get(result, llvm::to_vector(arguments)));
  function.setNoUnwind(true);
  return function;
}

Pointer Builder::getBuffer(int64_t position, Type element) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry);
  Value arguments = entry->getArgument(0);
  Value address = LLVM::GEPOp::create(*this, arguments.getType(), arguments.getType(), arguments,
                                      toValue(position));
  return {LLVM::LoadOp::create(*this, arguments.getType(), address), element};
}

Pointer Builder::allocate(Type element, int64_t count) {
  Pointer pointer{entry->getArgument(1), element, scratchBytes / getElementBytes(element)};
  scratchBytes += roundUp(count * getElementBytes(element), kCacheLine);
  return {getAddress(pointer), element};
}

Pointer Builder::addTable(const tables::Recipe &recipe, Type element) {
  tables.push_back(recipe);
  return getBuffer(bufferCount + std::ssize(tables) - 1, element);
}

Pointer Builder::addGlobal(DenseElementsAttr values) {
  LLVM::GlobalOp &global = globals[values];
  if (!global) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(module.getBody());
    global = LLVM::GlobalOp::create(
        *this, LLVM::LLVMArrayType::get(values.getElementType(), values.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, "constants" + std::to_string(symbolCount++),
        values, kCacheLine);
  }
  return {LLVM::AddressOfOp::create(*this, global), values.getElementType()};
}

Pointer Builder::addConstants(ArrayRef<double> values, Type element) {
  auto type = RankedTensorType::get(std::ssize(values), element);
  if (element.isF64())
    return addGlobal(DenseElementsAttr::get(type, values));
  return addGlobal(DenseElementsAttr::get(type, ArrayRef(llvm::to_vector_of<float>(values))));
}

Pointer Builder::addIndices(ArrayRef<int64_t> values) {
  // LLVM would take longer over a long list than the kernel does.
  constexpr size_t kMostInCode = 1 << 15;
  if (values.size() > kMostInCode) {
    std::string bytes(reinterpret_cast<const char *>(values.data()),
                      values.size() * sizeof(int64_t));
    return addTable({tables::BlobRecipe{std::move(bytes)}, ElementType::F64}, getI64Type());
  }
  if (llvm::all_of(values, [](int64_t value) { return llvm::isInt<32>(value); }))
    return addGlobal(getI32TensorAttr(llvm::to_vector_of<int32_t>(values)));
  return addGlobal(getI64TensorAttr(values));
}

//===- Vectors --------------------------------------------------------------------------------===//

Value Builder::getAddress(Pointer pointer) {
  if (pointer.offset == 0)
    return pointer.base;
  return LLVM::GEPOp::create(*this, pointer.base.getType(), getStorageType(pointer.element),
                             pointer.base, toValue(pointer.offset));
}

Value Builder::fromStorage(Value stored, Type element) {
  if (isNarrow(element))
    return unpackNarrow(*this, stored, element);
  if (!element.isInteger(1))
    return stored;
  return arith::TruncIOp::create(
      *this, isa<VectorType>(stored.getType()) ? getVectorType(element) : element, stored);
}

Value Builder::toStorage(Value value, Type element) {
  if (isNarrow(element))
    return packNarrow(*this, value, element);
  if (!getElementTypeOrSelf(value).isInteger(1))
    return value;
  Type byte = getI8Type();
  return arith::ExtUIOp::create(
      *this, isa<VectorType>(value.getType()) ? getVectorType(byte) : byte, value);
}

Value Builder::load(Pointer pointer, int64_t count) {
  if (count < lanes)
    return load(pointer, getMask(count));
  Type stored = getStorageType(pointer.element);
  return fromStorage(LLVM::LoadOp::create(*this, getVectorType(stored), getAddress(pointer),
                                          getElementBytes(stored)),
                     pointer.element);
}

Value Builder::load(Pointer pointer, Value mask) {
  Type stored = getStorageType(pointer.element);
  Value address = getAddress(pointer);
  return fromStorage(LLVM::MaskedLoadOp::create(*this, getVectorType(stored), address, mask,
                                                splat(stored, 0), getElementBytes(stored)),
                     pointer.element);
}

void Builder::store(Value vector, Pointer pointer, Value mask) {
  Value address = getAddress(pointer);
  LLVM::MaskedStoreOp::create(*this, toStorage(vector, pointer.element), address, mask,
                              getElementBytes(pointer.element));
}

void Builder::store(Value vector, Pointer pointer, int64_t count) {
  Value address = getAddress(pointer);
  Value stored = toStorage(vector, pointer.element);
  if (count == lanes && pointer.isStreamed)
    LLVM::StoreOp::create(*this, stored, address, lanes * getElementBytes(pointer.element))
        .setNontemporal(true);
  else if (count == lanes)
    LLVM::StoreOp::create(*this, stored, address, getElementBytes(pointer.element));
  // With AVX-512, LLVM 22 turns a masked store of one truncated lane into a store of all 32 bits.
  else if (count == 1)
    LLVM::StoreOp::create(*this, vector::ExtractOp::create(*this, stored, 0), address,
                          getElementBytes(pointer.element));
  else
    LLVM::MaskedStoreOp::create(*this, stored, address, getMask(count),
                                getElementBytes(pointer.element));
}

void Builder::prefetch(Pointer pointer, int64_t count) {
  constexpr int kSecondLevel = 2;
  for (int64_t i = 0; i < count; i += kCacheLine / getElementBytes(pointer.element))
    LLVM::Prefetch::create(*this, getAddress(pointer + i), /*rw=*/0, kSecondLevel, /*cache=*/1);
}

Value Builder::loadScalar(Pointer pointer) {
  return fromStorage(
      LLVM::LoadOp::create(*this, getStorageType(pointer.element), getAddress(pointer)),
      pointer.element);
}

void Builder::storeScalar(Value scalar, Pointer pointer) {
  Value address = getAddress(pointer);
  LLVM::StoreOp::create(*this, toStorage(scalar, pointer.element), address);
}

Value Builder::splat(Value scalar) {
  return vector::BroadcastOp::create(*this, getVectorType(scalar.getType()), scalar);
}

Value Builder::round(Value vector, Type element) { return roundToNarrow(*this, vector, element); }

Value Builder::splat(Type element, double value) {
  if (isNarrow(element))
    return splat(getF32Type(), getFloatAttr(element, float(value)).getValueAsDouble());
  Attribute scalar = element.isInteger() ? Attribute(getIntegerAttr(element, int64_t(value)))
                                         : getFloatAttr(element, value);
  return arith::ConstantOp::create(*this, DenseElementsAttr::get(getVectorType(element), scalar));
}

Value Builder::getMask(int64_t count) {
  SmallVector<bool> bits(count, true);
  bits.resize(lanes, false);
  return arith::ConstantOp::create(*this, getBoolVectorAttr(bits));
}

Value Builder::getMask(Index begin, Index end) {
  auto spread = [&](Index index) {
    return splat(arith::TruncIOp::create(*this, getI32Type(), toValue(index)));
  };
  Value numbers = arith::ConstantOp::create(
      *this, getI32VectorAttr(llvm::to_vector_of<int32_t>(llvm::seq(lanes))));
  Value past = arith::SubIOp::create(*this, numbers, spread(begin));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, past, spread(end - begin));
}

Value Builder::fma(Value a, Value b, Value c) { return vector::FMAOp::create(*this, a, b, c); }

// Shuffles within 16 bytes are the cheap ones, so first the squares of that width are transposed,
// by rounds of interleaving, and then whole squares change places.
Values Builder::transpose(Values rows) {
  int64_t square = std::min(lanes, 16 / getElementBytes(getElementTypeOrSelf(rows.front())));
  auto shuffle = [&](Value a, Value b, auto source) -> Value {
    return vector::ShuffleOp::create(*this, a, b, llvm::map_to_vector(llvm::seq(lanes), source));
  };
  for (int64_t round = 1; round < square; round *= 2) {
    Values next;
    for (int64_t row = 0; row < lanes; ++row) {
      int64_t first = row / square * square + row % square / 2;
      next.push_back(shuffle(rows[first], rows[first + square / 2], [&](int64_t i) {
        return i / square * square + row % 2 * square / 2 + i % square / 2 + i % 2 * lanes;
      }));
    }
    rows = next;
  }
  for (int64_t size = square; size < lanes; size *= 2) {
    Values next;
    for (int64_t row = 0; row < lanes; ++row)
      next.push_back(shuffle(rows[row & ~size], rows[row | size], [&](int64_t i) {
        return (i & ~size) + (row & size) + (i & size ? lanes : 0);
      }));
    rows = next;
  }
  return rows;
}

//===- Control flow ---------------------------------------------------------------------------===//

Values Builder::loop(Index begin, Index end, const Values &initial, CarryingBody body) {
  if (!begin.value && !end.value && end.constant - begin.constant <= 1)
    return end.constant > begin.constant ? body(begin, initial) : initial;
  Values bounds = {toValue(begin), toValue(end), toValue(1)};
  auto op = scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2], initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  scf::YieldOp::create(*this, body({*this, op.getInductionVar()}, Values(op.getRegionIterArgs())));
  return op.getResults();
}

Values Builder::unrolledLoop(int64_t count, int64_t unroll, const Values &initial,
                             CarryingBody body) {
  auto repeat = [&](Index start, int64_t copies, Values carried) {
    for (int64_t i = 0; i < copies; ++i)
      carried = body(start + i, carried);
    return carried;
  };
  Values carried = loop(0, count / unroll, initial, [&](Index trip, const Values &values) {
    return repeat(trip * unroll, unroll, values);
  });
  return repeat(count / unroll * unroll, count % unroll, carried);
}

void Builder::loop(Index begin, Index end, function_ref<void(Index)> body) {
  loop(begin, end, {}, [&](Index i, const Values &) {
    body(i);
    return Values();
  });
}

void Builder::loopOver(ArrayRef<int64_t> extents, function_ref<void(const Indices &)> body) {
  if (extents.empty()) {
    body({});
    return;
  }
  loopOver(extents.drop_back(), [&](const Indices &outer) {
    loop(0, extents.back(), [&](Index i) {
      Indices indices = outer;
      indices.push_back(i);
      body(indices);
    });
  });
}

void Builder::loopInBlocks(int64_t extent, int64_t size, BlockBody body) {
  loop(0, extent / size, [&](Index block) { body(block * size, size); });
  if (extent % size != 0)
    body(extent / size * size, extent % size);
}

void Builder::loopInEvenBlocks(int64_t extent, int64_t size, BlockBody body) {
  if (extent != 0)
    loopInEvenBlocks(extent, size, 0, divideUp(extent, size), body);
}

void Builder::loopInEvenBlocks(int64_t extent, int64_t size, Index first, Index end,
                               BlockBody body) {
  int64_t blocks = divideUp(extent, size);
  int64_t small = extent / blocks;
  int64_t largeBlocks = extent % blocks;
  if (largeBlocks != 0) {
    Index middle = minimum(end, largeBlocks);
    loop(first, middle, [&](Index block) { body(block * (small + 1), small + 1); });
    first = first + middle - minimum(first, middle);
  }
  loop(first, end, [&](Index block) { body(block * small + largeBlocks, small); });
}

void Builder::interleave(int64_t copies, function_ref<void(int64_t)> body) {
  std::vector<Block> blocks(copies);
  for (auto [copy, block] : llvm::enumerate(blocks)) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(&block);
    body(int64_t(copy));
  }
  while (!llvm::all_of(blocks, [](Block &block) { return block.empty(); }))
    for (Block &block : blocks)
      if (!block.empty())
        block.front().moveBefore(getInsertionBlock(), getInsertionPoint());
}

void Builder::when(Value condition, function_ref<void()> body, function_ref<void()> otherwise) {
  auto op = scf::IfOp::create(*this, condition, /*withElseRegion=*/bool(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  body();
  if (otherwise) {
    setInsertionPointToStart(op.elseBlock());
    otherwise();
  }
}

Value Builder::branch(Value condition, function_ref<Value()> ifTrue,
                      function_ref<Value()> ifFalse) {
  // The op passes this builder back, at the start of each region.
  auto thenBody = [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifTrue()); };
  auto elseBody = [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifFalse()); };
  return scf::IfOp::create(*this, condition, thenBody, elseBody).getResult(0);
}

void Builder::outline(StringRef name, function_ref<void()> body) {
  Type nothing = getType<LLVM::LLVMVoidType>();
  LLVM::LLVMFuncOp function = addFunction(name.str() + std::to_string(symbolCount++), nothing, {});
  function.setLinkage(LLVM::Linkage::Internal);
  Region &region = function.getBody();
  {
    InsertionGuard guard(*this);
    createBlock(&region);
    body();
    LLVM::ReturnOp::create(*this, ValueRange());
  }
  SetVector<Value> captured;
  region.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!region.isAncestor(operand.getParentRegion()))
        captured.insert(operand);
  });
  for (Value value : captured)
    replaceAllUsesInRegionWith(value, region.addArgument(value.getType(), getLoc()), region);
  function.setFunctionType(
      LLVM::LLVMFunctionType::get(nothing, llvm::to_vector(region.getArgumentTypes())));
  LLVM::CallOp::create(*this, function, captured.getArrayRef());
}

Value Builder::callLibrary(StringRef name, ValueRange arguments) {
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!function)
    function = addFunction(name, arguments.front().getType(), arguments.getTypes());
  return LLVM::CallOp::create(*this, function, arguments).getResult();
}

} // namespace sphere::cpu
