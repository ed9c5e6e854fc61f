include "mlir/Pass/PassBase.td"

def CudaOption : Option<"defaultsToCuda", "cuda", "bool", "false",
  "If the module has no target, take it to be CUDA">;

def SetTarget : Pass<"sphere-set-target", "mlir::ModuleOp"> {
  let summary = "Records what the module is compiled for";
  let description = [{
    Gives a module that has none the [target](schedules.md) of this processor, or with `cuda` that
    of any GPU. All later passes and both emitters read it there.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def AddGradients : Pass<"sphere-add-gradients", "mlir::func::FuncOp"> {
  let summary = "Begins a training step: returns the gradient of the loss for each weight";
  let description = [{
    The loss is the first result, a real scalar. Each gradient follows the graph's own results, and
    is marked with the number of its weight.
  }];
  let options = [ListOption<"weights", "weights", "std::string", "The names of the arguments to train">];
  let dependentDialects = ["SphereDialect"];
}

def AddOptimiser : Pass<"sphere-add-optimiser", "mlir::func::FuncOp"> {
  let summary = "Ends a training step: turns the marked gradients into updates";
  let description = [{
    Adds weight decay to each gradient and applies SGD or Adam, with the numbers of `torch.optim`.
    The optimiser's state and the scalars that change between steps become arguments. The new
    weights and state become results that update their arguments.
  }];
  let options = [
    Option<"optimiser", "optimiser", "std::string", "\"adam\"", "sgd or adam">,
    Option<"momentum", "momentum", "double", "0", "Of SGD">,
    Option<"beta1", "beta1", "double", "0.9", "Of Adam">,
    Option<"beta2", "beta2", "double", "0.999", "Of Adam">,
    Option<"epsilon", "epsilon", "double", "1e-8", "Of Adam">,
    Option<"weightDecay", "weight-decay", "double", "0", "The factor of an L2 penalty">
  ];
  let dependentDialects = ["SphereDialect"];
}

def ChooseAlgorithms : Pass<"sphere-choose-algorithms", "mlir::func::FuncOp"> {
  let summary = "Chooses how to compute each DISCO convolution";
  let description = [{
    Prices the direct and the Fourier algorithm, each with the channel mix before and after the
    stencil, and records the cheapest in the op's `algorithm` and `mix`. A clause that the user
    wrote is kept. On a mesh, each is tried with both schedules and priced with the communication
    that the later passes give it, starting from a first propagation of the shardings. The prices go into a note that `sphere-run --explain` prints.
    Before that, a bilinear `resample` and the `disco_conv` that alone reads it become one stencil on
    the coarse grid, if that is cheaper, the output has a multiple of its longitudes, and the user
    wrote none of those clauses.
    On a GPU only a mix after the stencil runs in the same kernel, so that is taken unless the user
    asks for the other.
  }];
  let options = [CudaOption];
}

def Kfac : Pass<"sphere-kfac", "mlir::func::FuncOp"> {
  let summary = "Preconditions the gradients of weights by K-FAC";
  let description = [{
    Makes one step of [K-FAC](kfac.md) out of a function with `gradient` ops: their users get the
    preconditioned and clipped gradients instead. The state of each layer becomes arguments and
    results, and the dampings and the learning rate become arguments. A remark names each weight that
    keeps its plain gradient, and says why. The result is still a graph of model ops.
  }];
  let options = [
    Option<"refresh", "refresh", "bool", "true", "Compute factors and inverses in this step">,
    Option<"precondition", "precondition", "bool", "true", "Apply the inverses in this step">,
    ListOption<"settings", "set", "std::string", "Options of K-FAC, each as name=value">
  ];
  let dependentDialects = ["SphereDialect"];
}

def ScheduleFactors : Pass<"sphere-schedule-factors", "mlir::func::FuncOp"> {
  let summary = "Computes each Kronecker factor as soon as it can be";
  let description = [{
    The factor of a layer's input moves into the forward pass, and that of its error into the backward
    pass. Their messages then travel during the rest of the pass, and no error is kept until its end.
    A factor whose input is handed to its owner comes last instead, when no rank waits for that one.
  }];
}

def Decompose : Pass<"sphere-decompose", "mlir::func::FuncOp"> {
  let summary = "Turns model ops and elementwise ops into primitives";
  let description = [{
    A DISCO convolution becomes a `banded` op and a `contract`, between two `fft` ops in the
    Fourier algorithm. A resample becomes `gather` and `map` ops, a pad one `gather` for each axis,
    and a `conv` an `unfold` and a `contract`. A harmonic transform becomes FFTs and a `wigner` op between
    scalings, and a complex tensor gets a last axis of 2. An einsum becomes pairwise
    contractions, the pair with the smallest result first.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Simplify : Pass<"sphere-simplify", "mlir::func::FuncOp"> {
  let summary = "Merges maps and removes redundant work";
  let description = [{
    Moves a `map` into the `map` or `map_reduce` that uses it, unless that would compute a value
    more than once. Removes copies, repeated and unused operands, equal ops and dead ops. Turns an inverse
    FFT whose only user is a forward one into a scaling, which zeroes the imaginary parts at the orders 0
    and N/2.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Derive : Pass<"sphere-derive", "mlir::func::FuncOp"> {
  let summary = "Turns a function into one that gives its derivatives";
  let description = [{
    Adds arguments, `gradient` ops and results, as [Gradients](gradients.md) lists for each `kind`. The
    result is still a graph of model ops, so the pass can be applied to it again.
  }];
  let options = [
    Option<"kind", "kind", "std::string", "\"value_and_gradient\"",
           "value_and_gradient, vjp, jvp, forward or backward">,
    ListOption<"wrt", "wrt", "std::string", "The arguments to differentiate by; by default all">,
    Option<"partial", "partial", "bool", "false", "Leave each rank its term of a replicated gradient">
  ];
  let dependentDialects = ["SphereDialect"];
}

def Differentiate : Pass<"sphere-differentiate", "mlir::func::FuncOp"> {
  let summary = "Replaces `gradient` ops by the primitives of a backward pass";
  let description = [{
    Reverse mode, from the last primitive to the first. Transforms and stencils flip their flags, a
    gather becomes a sum of gathers, the windows of a convolution give another convolution, and a
    scalar region is differentiated op by op. The channel mix moves behind an adjoint stencil where
    that is cheaper, and for CUDA always.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def SplitTape : Pass<"sphere-split-tape", "mlir::func::FuncOp"> {
  let summary = "Keeps the forward or the backward half of a derived function";
  let description = [{
    What the backward half reads of the other becomes results of the one and arguments of the other,
    sharded as it was computed. Views, constants and values larger than their operands, such as the K
    features, are computed again instead.
  }];
}

def PropagateShardings : Pass<"sphere-propagate-shardings", "mlir::func::FuncOp"> {
  let summary = "Gives each primitive a sharding";
  let description = [{
    An op follows the sharding of one of its operands. A mesh axis that sits on an axis which the op
    needs whole moves to another, and one on a reduced axis leaves partial sums. A beam search over
    the program picks among these options by the busiest rank's operations and bytes. Results without
    a sharding get the one that they end up with. On one rank, the pass only removes `reshard` ops.
  }];
}

def InsertCollectives : Pass<"sphere-insert-collectives", "mlir::func::FuncOp"> {
  let summary = "Puts a collective wherever a value is not sharded as its user needs it";
  let description = [{
    The result is legal, but not yet cheap: each use gets its own collective, and partial sums are
    first all-reduced. It is still one program on global shapes, so all ranks agree on the order of
    the messages.
  }];
  let dependentDialects = ["SphereDialect"];
}

def OptimiseCollectives : Pass<"sphere-optimise-collectives", "mlir::func::FuncOp"> {
  let summary = "Makes the collectives fewer and smaller";
  let description = [{
    Joins two in a row, which drops inverse transposes and turns an all-reduce and a slice into a
    reduce-scatter. Lets uses share one. Moves a collective ahead of the ops that produce its
    operand, to where the tensor is smallest. Turns an all-reduce among many ranks into steps.
    Batches small collectives that do not depend on each other.
  }];
  let dependentDialects = ["SphereDialect"];
}

def OverlapCollectives : Pass<"sphere-overlap-collectives", "mlir::func::FuncOp"> {
  let summary = "Lets ranks compute while messages travel";
  let description = [{
    Where a halo lies along one axis and most of a shard does not need it, splits the ops that follow
    into an interior, which reads the rank's shard in place, and two edges. Then turns each
    collective into a `start` and, just before its first use, a `wait`.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Localise : Pass<"sphere-localise", "mlir::func::FuncOp"> {
  let summary = "Turns the global program into that of one rank";
  let description = [{
    Every tensor gets its local shape, and every table is cut down to the rank's share. The function
    keeps a hash of the global program, by which ranks check that they belong together.
  }];
  let options = [Option<"rank", "rank", "int64_t", "0", "The rank, counted from 0">];
  let dependentDialects = ["SphereDialect"];
}

def AssignLayouts : Pass<"sphere-assign-layouts", "mlir::func::FuncOp"> {
  let summary = "Gives each contraction an axis to vectorise";
  let description = [{
    Kernels run vectors along the last axis of every tensor. This swaps the operands of a
    `contract`, and transposes its right operand or its result, until that axis comes from the
    right operand alone. A contraction that would need a transpose, but uses each element of an
    operand only once, becomes a `map_reduce` instead. One that sums over the points of both operands,
    as a weight's gradient does, becomes an `outer_sum`.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def PrepareForCuda : Pass<"sphere-prepare-for-cuda", "mlir::func::FuncOp"> {
  let summary = "Puts primitives into the forms that a GPU runs well";
  let description = [{
    An FFT becomes a `dft`, which cuFFT runs, beside the maps and gathers between its layout and
    ours; those fuse into the neighbouring kernels. A long reduction to a few values gets two stages,
    and a `concat` of more operands than a launch can take becomes a tree. It leaves a module with the target `cpu` as it is.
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

    For CUDA, a kernel has one anchor: a product, a stencil with its mix, a transform or a reduction.
    It takes the elementwise ops after it, and those before it that cost less to repeat than to store.
    What cuFFT or cuBLAS runs stays alone.

    On both targets, elementwise ops whose value the graph returns join the elementwise ops that
    read it, as a further result of their kernel. That makes Adam one kernel for each weight.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def Recompute : Pass<"sphere-recompute", "mlir::func::FuncOp"> {
  let summary = "Runs kernels again until the intermediate results fit a budget";
  let description = [{
    Drops the waiting results that free the most memory for the least work, such as the activations of a forward pass,
    and repeats their kernels before they are read again. What a message brought is always kept. It
    fails, with the smallest arena that it reached, if that is more than the budget.
  }];
  let options = [Option<"budget", "budget", "int64_t", "0", "The size of the arena, in bytes">];
  let dependentDialects = ["SphereDialect"];
}

def OrderUpdates : Pass<"sphere-order-updates", "mlir::func::FuncOp"> {
  let summary = "Lets results share the memory of the arguments that they update";
  let description = [{
    A kernel writes such a result in place if it reads the argument only at the element that it
    writes, and no later kernel or message in flight reads it at all. Any other result is copied
    there at the end, with a note for `sphere-run --explain`.
  }];
  let dependentDialects = ["SphereDialect"];
}

def ScheduleKernels : Pass<"sphere-schedule", "mlir::func::FuncOp"> {
  let summary = "Decides how each kernel runs on the target";
  let description = [{
    Gives each kernel that has elements to compute a [schedule](schedules.md): its routine or
    library, its tile, the width of its vectors, and the layout of what it passes to its neighbours.
    A schedule that is there already is checked against the kernel and the target, and kept.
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
