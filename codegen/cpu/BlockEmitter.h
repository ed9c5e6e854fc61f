// Generates a kernel backwards from its result. A consumer asks for a block of a value in the form
// that suits it, and the producer obliges:
//
//   read     as vectors computed on demand. Maps, gathers and reshapes never touch memory.
//   locate   as strided memory, which for an operand of the kernel is the operand itself.
//   strips   a few columns at a time. Stencils and contractions pass their results on this way,
//            which is why the K features of a DISCO convolution never leave the cache.
//   store    into memory of the consumer's choice.

#pragma once

#include "codegen/cpu/primitives/RingBuffer.h"
#include "codegen/cpu/transforms/ColumnFft.h"
#include "dialect/ir/Dialect.h"

namespace sphere::cpu {

/// A block of a tensor.
struct Box {
  Indices origin;
  Shape extents;
};

Shape getShapeWithColumns(mlir::Value value);

/// The block of an operand that a block of the result needs. Behind a window it is all rings.
Box getOperandBox(mlir::Operation *op, unsigned operand, const Box &result);

/// The op that computes `value` where it is asked for. A value with several users has none: it
/// is stored once, and they all read that.
mlir::Operation *getInlinedOp(mlir::Value value);

class BlockEmitter {
public:
  /// `position` is read wherever a stencil is generated.
  BlockEmitter(Builder &b, KernelOp kernel, const StreamPosition &position);

  [[nodiscard]] const StreamPosition &getPosition() const { return position; }

  Memory locateBuffer(mlir::Value value, int64_t buffer, const Box &box);
  Memory locate(mlir::Value value, const Box &box);
  Rows read(mlir::Value value, const Box &box);
  void store(mlir::Value value, const Box &box, const Memory &destination);

  /// The same for a value whose axes run along `axes` of `domain`.
  Rows readAlong(mlir::Value value, const Box &box, llvm::ArrayRef<int64_t> axes,
                 llvm::ArrayRef<int64_t> domain);
  Memory locateAlong(mlir::Value value, const Box &box, llvm::ArrayRef<int64_t> axes,
                     llvm::ArrayRef<int64_t> domain);
  Rows applyRegion(mlir::Region &region, const llvm::SmallVector<Rows> &operands);

  // In BlockStrips.cpp.
  int64_t getStripWidth(mlir::Value value);
  void computeStrips(mlir::Operation *op, const Box &box, const Memory &destination);

  // In BlockFfts.cpp.
  RingReader readByRing(mlir::Value value, const Box &box);
  void computeFft(FftOp op, const Box &box, const Memory &destination);

  Builder &b;

private:
  /// Of the strips that pass from op to op: their columns, and how many go together.
  struct StripShape {
    int64_t width, group;
  };

  StripGroups makeStrips(mlir::Value value, const Box &box, StripShape shape);
  Memory allocateGroup(mlir::Operation *op, Shape extents, StripShape shape);
  StripGroups makeStripsOfOp(mlir::Operation *op, const Box &box, StripShape shape);
  Strips prepareStencil(BandedOp op, const Box &box, int64_t width);
  StripGroups makeMixedFeatures(ContractOp op, const Memory &weights, const Box &box,
                                StripShape shape);
  StripGroups makeStencilStrips(BandedOp op, const Box &box, StripShape shape);
  StripGroups makeMappedStrips(MapOp op, const Box &box, StripShape shape);

  Memory locateStrips(mlir::Value value, Pointer base, bool isOperand, const Box &box);
  Memory locateFftSource(FftOp op, const Box &box);
  RingReader readMapByRing(mlir::OpOperand &transformed, const Box &box);
  void computeInverseByRing(ColumnFftOp op, const Box &box, const Memory &destination);

  KernelOp kernel;
  const StreamPosition &position;
  bool hasWigner;
  bool hasPackedProduct;
  llvm::DenseMap<mlir::Value, Memory> located;
};

/// Whether a vector goes through a long chain of ops, each of which waits for the one before.
bool isSlow(MapOp op);

void registerBlockSources(mlir::DialectRegistry &registry);

} // namespace sphere::cpu

#include "codegen/BlockSource.h.inc"
