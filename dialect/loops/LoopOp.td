#ifndef SPHERE_LOOP_OP_TD
#define SPHERE_LOOP_OP_TD

include "dialect/ir/Dialect.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sphere_LoopOp : Sphere_InternalOp<"loop", [
    AttrSizedOperandSegments, IsolatedFromAbove, NoTerminator, SingleBlock, SymbolTable,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs a graph a fixed number of times";
  let description = [{
    This is what an `scf.for` becomes. The region holds one function, the *body*, which the passes
    treat as they do the graph around it. Each run of it is a *trip*. Its arguments stand for the
    operands, in order:

    - A *carried* operand is the first trip's argument. Each later trip gets a result of the trip
      before, and the op gives that of the last.
    - A *scanned* operand has an entry for each trip along its first axis, and a trip gets its own.
    - A *shared* operand is the same in all trips.

    The body's results are the carried values, and then the *stacked* ones, which the op joins along a
    new first axis. With `reversed`, the trips go through the entries from the last to the first.
    `checkpointed` says that a backward pass may keep the carried values of every trip.
  }];
  let arguments = (ins Variadic<AnyStaticShapeTensor>:$carried, Variadic<AnyStaticShapeTensor>:$scanned,
                       Variadic<AnyStaticShapeTensor>:$shared, ConfinedAttr<I64Attr, [IntPositive]>:$trips,
                       UnitAttr:$reversed, UnitAttr:$checkpointed);
  let results = (outs Variadic<AnyStaticShapeTensor>:$outputs);
  let regions = (region SizedRegion<1>:$holder);
  let assemblyFormat = [{
    $trips oilist(`reversed` $reversed | `checkpointed` $checkpointed) `carries` `(` $carried `)`
    `scans` `(` $scanned `)` `shares` `(` $shared `)` attr-dict `:` functional-type(operands, results)
    $holder
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    mlir::func::FuncOp getGraph() { return llvm::cast<mlir::func::FuncOp>(getHolder().front().front()); }
    mlir::OperandRange getYielded() { return getGraph().front().back().getOperands(); }
    int64_t countTrips() { return int64_t(getTrips()); }
    unsigned countCarried() { return getCarried().size(); }
    bool isScanned(unsigned operand) {
      return operand >= countCarried() && operand < countCarried() + getScanned().size();
    }
    /// Returns the type of a tensor with an `entry` for each trip.
    mlir::RankedTensorType getStackType(mlir::Type entry);
    /// Returns the sharding that the body implies for an operand or a result, or null.
    ShardingAttr getOperandSharding(unsigned operand);
    ShardingAttr getResultSharding(unsigned result);
  }];
}

#endif
