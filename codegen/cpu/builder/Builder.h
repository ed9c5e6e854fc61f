// The vocabulary in which kernels are written: indices, pointers, vectors and loops. Extents are
// known when a kernel is generated, so constants fold here and end up in addressing modes.

#pragma once

#include "dialect/ir/Dialect.h"
#include "dialect/ir/IndexRule.h"
#include "runtime/tables/Recipe.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace sphere::cpu {

class Builder;

/// A 64-bit integer of the kernel: a constant, plus a value if it is not known yet.
struct Index {
  Index(int64_t constant = 0) : constant(constant) {}
  Index(Builder &builder, mlir::Value value) : builder(&builder), value(value) {}

  Builder *builder = nullptr;
  mlir::Value value;
  int64_t constant = 0;
};

Index operator+(Index a, Index b);
Index operator*(Index a, int64_t factor);
inline Index operator-(Index a, Index b) { return a + b * -1; }
/// Of an index that is not negative.
Index operator/(Index a, int64_t divisor);
Index operator%(Index a, int64_t divisor);

using Indices = llvm::SmallVector<Index>;
using Values = llvm::SmallVector<mlir::Value>;

/// Counts in elements.
struct Pointer {
  mlir::Value base;
  mlir::Type element;
  int64_t offset = 0;
  /// Whole vectors are aligned to their size, and their stores go past the caches.
  bool isStreamed = false;
};

Pointer operator+(Pointer pointer, Index index);

class Builder : public mlir::ImplicitLocOpBuilder {
public:
  /// Starts the kernel function, with the signature of `runtime::CpuKernel`, in `module`.
  Builder(mlir::ModuleOp module, TargetAttr target, int64_t lanes, int64_t bufferCount);

  TargetAttr getTarget() const { return target; }
  /// Every vector of a kernel has this many lanes, whatever its element type. A value of 16 bits
  /// is held as the f32 that equals it, so loads and stores convert.
  int64_t getLanes() const { return lanes; }
  mlir::VectorType getVectorType(mlir::Type element) {
    return mlir::VectorType::get(lanes, widen(element));
  }

  // What the kernel is called with.
  Pointer getBuffer(int64_t position, mlir::Type element);
  Index getFirstItem() { return {*this, entry->getArgument(2)}; }
  Index getEndItem() { return {*this, entry->getArgument(3)}; }
  Index getIsFirstCall() { return {*this, entry->getArgument(4)}; }

  // Memory. Tables are passed after the buffers; constants are part of the machine code.
  Pointer allocate(mlir::Type element, int64_t count);
  Pointer addTable(const tables::Recipe &recipe, mlir::Type element);
  Pointer addConstants(llvm::ArrayRef<double> values, mlir::Type element);
  /// As 32-bit integers if they fit.
  Pointer addIndices(llvm::ArrayRef<int64_t> values);
  int64_t getScratchBytes() const { return scratchBytes; }
  const std::vector<tables::Recipe> &getTables() const { return tables; }

  // Indices.
  mlir::Value toValue(Index index);
  Index minimum(Index a, Index b);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, Index a, Index b);
  Index choose(mlir::Value condition, Index ifTrue, Index ifFalse);
  Index loadIndex(Pointer pointer);
  void storeIndex(Index index, Pointer pointer);
  Index lookUp(llvm::ArrayRef<int64_t> values, Index position);
  /// The row-major position `flat` in `extents`.
  static Indices split(Index flat, llvm::ArrayRef<int64_t> extents);

  // Vectors. With a `count` below the number of lanes, the others are not touched and read as 0.
  mlir::Value load(Pointer pointer) { return load(pointer, lanes); }
  mlir::Value load(Pointer pointer, int64_t count);
  void store(mlir::Value vector, Pointer pointer) { store(vector, pointer, lanes); }
  void store(mlir::Value vector, Pointer pointer, int64_t count);
  // The same for the lanes of a mask, which may be known only when the kernel runs.
  mlir::Value load(Pointer pointer, mlir::Value mask);
  void store(mlir::Value vector, Pointer pointer, mlir::Value mask);
  /// Selects the lanes from `begin` up to `end`, which may lie outside the vector.
  mlir::Value getMask(Index begin, Index end);
  mlir::Value getAddress(Pointer pointer);
  /// Asks for the cache lines of `count` elements, which need not exist.
  void prefetch(Pointer pointer, int64_t count);
  mlir::Value loadScalar(Pointer pointer);
  void storeScalar(mlir::Value scalar, Pointer pointer);
  mlir::Value loadSplat(Pointer pointer) { return splat(loadScalar(pointer)); }
  mlir::Value splat(mlir::Value scalar);
  mlir::Value splat(mlir::Type element, double value);
  /// Rounds a vector to the nearest values of `element`, which has 16 bits.
  mlir::Value round(mlir::Value vector, mlir::Type element);
  mlir::Value getMask(int64_t count);
  mlir::Value add(mlir::Value a, mlir::Value b) { return mlir::arith::AddFOp::create(*this, a, b); }
  mlir::Value sub(mlir::Value a, mlir::Value b) { return mlir::arith::SubFOp::create(*this, a, b); }
  mlir::Value mul(mlir::Value a, mlir::Value b) { return mlir::arith::MulFOp::create(*this, a, b); }
  mlir::Value neg(mlir::Value a) { return mlir::arith::NegFOp::create(*this, a); }
  /// a * b + c, fused where the processor can.
  mlir::Value fma(mlir::Value a, mlir::Value b, mlir::Value c);
  /// Exchanges the lanes and the positions of as many vectors as there are lanes.
  Values transpose(Values rows);

  // Control flow.
  using CarryingBody = llvm::function_ref<Values(Index, const Values &)>;
  Values loop(Index begin, Index end, const Values &initial, CarryingBody body);
  /// The same with `unroll` copies of the body in each trip.
  Values unrolledLoop(int64_t count, int64_t unroll, const Values &initial, CarryingBody body);
  void loop(Index begin, Index end, llvm::function_ref<void(Index)> body);
  void loopOver(llvm::ArrayRef<int64_t> extents, llvm::function_ref<void(const Indices &)> body);
  using BlockBody = llvm::function_ref<void(Index start, int64_t size)>;
  /// Blocks of `size`, then one of the rest.
  void loopInBlocks(int64_t extent, int64_t size, BlockBody body);
  /// As few blocks of at most `size` as possible, as equal as possible.
  void loopInEvenBlocks(int64_t extent, int64_t size, BlockBody body);
  /// Only the blocks `first` to `end` of those.
  void loopInEvenBlocks(int64_t extent, int64_t size, Index first, Index end, BlockBody body);
  /// Copies of `body` that do not depend on each other, with their ops in turns, so that each hides
  /// the latency of the others.
  void interleave(int64_t copies, llvm::function_ref<void(int64_t)> body);
  void when(mlir::Value condition, llvm::function_ref<void()> body,
            llvm::function_ref<void()> otherwise = nullptr);
  mlir::Value branch(mlir::Value condition, llvm::function_ref<mlir::Value()> ifTrue,
                     llvm::function_ref<mlir::Value()> ifFalse);
  /// Puts `body` in a function of its own, so that its loops have all registers to themselves.
  void outline(llvm::StringRef name, llvm::function_ref<void()> body);
  /// Calls a function of the C library whose arguments and result have one type.
  mlir::Value callLibrary(llvm::StringRef name, mlir::ValueRange arguments);

private:
  Pointer addGlobal(mlir::DenseElementsAttr values);
  mlir::LLVM::LLVMFuncOp addFunction(llvm::StringRef name, mlir::Type result,
                                     mlir::TypeRange arguments);
  mlir::Value fromStorage(mlir::Value stored, mlir::Type element);
  mlir::Value toStorage(mlir::Value value, mlir::Type element);

  mlir::ModuleOp module;
  TargetAttr target;
  int64_t lanes;
  int64_t bufferCount;
  mlir::Block *entry = nullptr;
  int64_t scratchBytes = 0;
  int64_t symbolCount = 0;
  std::vector<tables::Recipe> tables;
  llvm::DenseMap<mlir::Attribute, mlir::LLVM::GlobalOp> globals;
};

/// The name of the kernel function in each module and object.
inline constexpr llvm::StringLiteral kKernelSymbol = "sphere_kernel";

} // namespace sphere::cpu
