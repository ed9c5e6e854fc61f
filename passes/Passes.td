include "mlir/Pass/PassBase.td"

def ChooseAlgorithms : Pass<"sphere-choose-algorithms", "mlir::func::FuncOp"> {
  let summary = "Chooses how to compute each DISCO convolution";
  let description = [{
    Prices the direct and the Fourier algorithm, each with the channel mix before and after the
    stencil, and records the cheapest in the op's `algorithm` and `mix`. A clause that the user
    wrote is kept. The prices go into a note that `sphere-run --explain` prints.
  }];
}

def Decompose : Pass<"sphere-decompose", "mlir::func::FuncOp"> {
  let summary = "Turns model ops and elementwise ops into primitives";
  let description = [{
    A DISCO convolution becomes a `banded` op and a `contract`, between two `fft` ops in the
    Fourier algorithm. A resample becomes `gather` and `map` ops. An einsum becomes pairwise
    contractions, the pair with the smallest result first.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Simplify : Pass<"sphere-simplify", "mlir::func::FuncOp"> {
  let summary = "Merges maps and removes redundant work";
  let description = [{
    Moves a `map` into the `map` or `map_reduce` that uses it, unless that would compute a value
    more than once. Removes copies, repeated and unused operands, equal ops and dead ops.
  }];
  let dependentDialects = ["SphereDialect"];
}

def AssignLayouts : Pass<"sphere-assign-layouts", "mlir::func::FuncOp"> {
  let summary = "Gives each contraction an axis to vectorise";
  let description = [{
    Kernels run vectors along the last axis of every tensor. This swaps the operands of a
    `contract`, and transposes its right operand or its result, until that axis comes from the
    right operand alone. A contraction that would need a transpose, but uses each element of an
    operand only once, becomes a `map_reduce` instead.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Fuse : Pass<"sphere-fuse", "mlir::func::FuncOp"> {
  let summary = "Groups primitives into kernels";
  let description = [{
    A value stays inside a kernel if all its users are there, no tile would compute it twice, and
    the tiles stay small. The neighbours of a `banded` op go first, so that the K features of a
    DISCO convolution are never stored; then the largest values. Features that two layers share are
    made twice. A kernel has at most one `banded`.
  }];
  let dependentDialects = ["SphereDialect"];
}

def PlanBuffers : Pass<"sphere-plan-buffers", "mlir::func::FuncOp"> {
  let summary = "Places the results of kernels in one arena";
  let description = [{
    A result that the graph returns is written straight to the caller's memory. Every other gets
    the lowest offset that is free from its kernel to its last reader. A `reshape` is a view.
  }];
}
