// This file defines the passes, and the pass reference is generated from it. The passes of the
// pipeline come first, in the order in which they first run. Those that build derivatives and
// training steps follow. Descriptions are Markdown, with links relative to docs/reference/.

include "mlir/Pass/PassBase.td"

def CudaOption : Option<"defaultsToCuda", "cuda", "bool", "false",
  "If the module has no target, take it to be CUDA">;

def SetTarget : Pass<"sphere-set-target", "mlir::ModuleOp"> {
  let summary = "Records which machine the module is compiled for";
  let description = [{
    The [target](schedules.md) holds all that the compiler knows of the machine, such as the width of
    its vectors. All later passes and both back ends read it from the module. A module that has a
    target keeps it. Any other gets the target of this processor, or with `cuda` that of any GPU.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def LowerControlFlow : Pass<"sphere-lower-control-flow", "mlir::ModuleOp"> {
  let summary = "Inlines calls, and gives each loop a graph of its own";
  let description = [{
    The pass writes out each `func.call`, and removes the functions that were called. Each `scf.for`
    becomes a `sphere.loop`, which holds its body as a function. The later passes treat that function
    as they do the graph around it. A `tensor.extract_slice` at the loop's index becomes an operand
    that the loop *scans*, and a `tensor.insert_slice` a result that it *stacks*. Any other control
    flow is refused.

    The other passes do not take [calls and loops](loops.md) as users write them, so this one comes
    before them.
  }];
  let dependentDialects = ["SphereDialect"];
}

def ChooseAlgorithms : Pass<"sphere-choose-algorithms", "mlir::func::FuncOp"> {
  let summary = "Chooses how to compute each DISCO convolution";
  let description = [{
    There are four ways to compute a DISCO convolution: by the direct or the Fourier algorithm, each
    with the [mix before or after the stencil](glossary.md#stencil-features-and-mix). The pass
    estimates the cost of each, and records the cheapest in the op's clauses `algorithm` and `mix`.
    It keeps any clause that the user wrote. `sphere-run --explain` prints the estimates.

    On a mesh, the pass also chooses the clause `schedule`. It propagates the shardings through a
    copy of the graph, and then adds to each estimate the communication that the later passes would
    insert.

    On a GPU, the estimates come from the card's [roofline](cuda.md#predicted-times). A mix before the
    stencil stores all its features there, so the pass takes it only if they are few.

    Before it chooses, the pass merges a bilinear `resample` with a `disco_conv` that is its only
    reader, into one stencil on the coarse grid. It does so if that is cheaper, if the output's number
    of longitudes is a multiple of the coarse grid's, and if the user wrote none of the three clauses.

    The pass also [folds the projections](../explanation/attention.md#how-sphere-computes-it) around
    an attention op into each other, where some of them are not needed.
  }];
  let options = [CudaOption];
}

def Decompose : Pass<"sphere-decompose", "mlir::func::FuncOp"> {
  let summary = "Breaks model ops and elementwise ops into primitives";
  let description = [{
    After this pass, the compiler has only a few kinds of op to deal with. A complex tensor becomes a
    real one with a last axis of 2, and the larger ops are replaced like this:

    | Model op | Becomes |
    |---|---|
    | A DISCO convolution | A `banded` op for the stencil and a `contract` for the mix, between two `fft` ops in the Fourier algorithm |
    | A harmonic transform | FFTs and a `wigner` op, with scalings around them |
    | `resample` | `gather` ops that fetch the neighbours, and `map` ops that blend them |
    | `pad` | One `gather` for each axis |
    | `conv` | An `unfold` that views the windows, and a `contract` |
    | `einsum` | Contractions of two operands at a time, starting with the pair whose result is smallest |

    Before that, a linear op on complex tensors becomes the same op on real ones, with the two parts as
    a leading axis. An arithmetic op, such as `sphere.mul`, becomes `map` ops on those parts.

    An op that computes on `bf16` or `f16` does so in `f32`, between `map` ops that convert. Its
    channel products get a `precision`, which lets kernels round their factors.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Reorder : Pass<"sphere-reorder", "mlir::func::FuncOp"> {
  let summary = "Puts linear ops into a cheaper order";
  let description = [{
    A channel mix, a slice or a sum acts along some axes of a tensor. It commutes with every linear op
    that treats all entries of those axes alike, which the pass learns from the op's
    [index rule](../architecture.md#the-primitives). So it can move ahead of the ops that produce its
    operand, or behind those that use its result. If it meets another product on the way, it can merge
    with one factor of that, which reassociates a chain of products. A sum of two values that went
    through equal linear ops moves ahead of those ops, so that they run only once.

    The pass builds each such order and estimates its cost, from the operations and the memory
    traffic. On a mesh, it also runs the sharding passes on both orders, and counts their messages.
    It keeps a new order only if that saves a fifth of the cost of the ops involved, and
    `sphere-run --explain` then says what moved. [The order of linear ops](../explanation/reordering.md)
    lists what stays in place, and what a move can change.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Simplify : Pass<"sphere-simplify", "mlir::func::FuncOp"> {
  let summary = "Merges elementwise work and removes redundant work";
  let description = [{
    The pass moves a `map`, the primitive for elementwise work, into the `map` or `map_reduce` that
    uses it, unless a value would then be computed more than once. It removes copies, repeated and
    unused operands, duplicate ops and ops whose results are unused. A tensor of 16 bits between wider
    ones stays a value, since it is the cheapest one to store.

    An inverse FFT whose only user is a forward FFT nearly cancels with it. The pass replaces the two
    by a scaling, which zeroes the imaginary parts at the orders 0 and N/2, since no real signal has
    those.

    What is the same in every trip of a loop moves in front of it, except for constants, views and
    broadcasts, which cost a kernel nothing and move inside. A loop loses the values that nothing
    needs. Two loops become one if the second scans what the first has stacked, in the same order.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Differentiate : Pass<"sphere-differentiate", "mlir::func::FuncOp"> {
  let summary = "Replaces `gradient` ops by the primitives of a backward pass";
  let description = [{
    The pass goes from the last primitive to the first, and builds the
    [adjoint](glossary.md#adjoint) of each from other primitives. A transform or a stencil has a flag
    that turns it into its adjoint. A `gather` gives a sum of gathers, and a convolution gives
    another convolution. The scalar formula of a `map` is differentiated op by op.

    The mix of a DISCO layer moves behind the adjoint stencil where that is cheaper. If
    cuBLAS will take that stencil's features, the gradient of the weights uses them too.

    The adjoint of a loop is a loop in the other direction, which computes each trip again from the
    values that were carried into it. A long loop first becomes several nested ones, so that only
    some of those values, the [checkpoints](loops.md#gradients), are held at a time.
  }];
  let options = [CudaOption,
    Option<"checkpointLevels", "checkpoint-levels", "int64_t", "0",
           "How deeply to nest each loop. By default, the least that holds about 80 checkpoints">,
    Option<"stacksResults", "stack-results", "bool", "false",
           "Keep the intermediate results of each trip too, instead of computing them again">];
  let dependentDialects = ["SphereDialect"];
}

def ScheduleFactors : Pass<"sphere-schedule-factors", "mlir::func::FuncOp"> {
  let summary = "Computes each factor of K-FAC as early as possible";
  let description = [{
    The factor of a layer's input moves into the forward pass, and the factor of its error into the
    backward pass. Their messages then travel while the rest of that pass runs, and no error has to
    be kept until its end.

    With a [separate group of ranks](kfac.md) for K-FAC, a factor's input is sent to the rank that
    owns the layer. Such a factor comes last instead, when no other rank is waiting for the owner.
  }];
}

def PropagateShardings : Pass<"sphere-propagate-shardings", "mlir::func::FuncOp"> {
  let summary = "Decides which part of each primitive each rank computes";
  let description = [{
    The pass starts from the [shardings](glossary.md#shard-and-sharding) that the user wrote, and lets
    each op follow the sharding of one of its operands. If the op needs an axis whole that is split
    there, the split moves to another axis. If the op sums over a split axis, its result is a
    [partial sum](glossary.md#partial-sum).

    That leaves several choices for most ops. A beam search over the program picks among them, by the
    operations and the bytes of the busiest rank. A result of the graph that has no sharding gets the
    one that it ends up with. On one rank, the pass only removes `reshard` ops.

    A loop carries each value in the sharding in which a trip leaves it. If the trips only add partial
    sums to a value, as to the gradient of a weight, it stays a partial sum until the loop ends.
  }];
}

def SplitTape : Pass<"sphere-split-tape", "mlir::func::FuncOp"> {
  let summary = "Keeps only the forward or the backward half of a derived function";
  let description = [{
    The derivatives `forward` and `backward` are cut from one function that computes both, so that
    they agree on the values that one saves for the other. Whatever the backward half reads of the
    forward half becomes a result of `forward` and an argument of `backward`, sharded as it was
    computed. Views, constants and values that are larger than their operands, such as the features
    of a DISCO layer, are computed again instead of saved.
  }];
}

def InsertCollectives : Pass<"sphere-insert-collectives", "mlir::func::FuncOp"> {
  let summary = "Inserts a collective wherever a value is not sharded as its user needs it";
  let description = [{
    The result is correct, but not yet cheap: each use gets a [collective](glossary.md#collective) of
    its own, and partial sums are first added up on all ranks. It is still one program on the shapes
    of the whole tensors, so all ranks agree on the order of the messages.
  }];
  let dependentDialects = ["SphereDialect"];
}

def OptimiseCollectives : Pass<"sphere-optimise-collectives", "mlir::func::FuncOp"> {
  let summary = "Makes the collectives fewer and smaller";
  let description = [{
    The pass makes five kinds of change:

    - It joins two collectives in a row. That removes a [transpose](glossary.md#transpose) and its
      inverse, and turns an all-reduce followed by a slice into a reduce-scatter.
    - It lets several uses of a value share one collective.
    - It moves a collective ahead of the ops that produce its operand, to where the tensor is smallest.
    - It breaks an all-reduce among many ranks into several steps.
    - It batches collectives that do not depend on each other, so that they share messages. That
      applies to all small ones, and to neighbouring transposes whose messages have up to 1 MB.

    A collective that would send the same in every trip of a loop moves in front of the loop.
  }];
  let dependentDialects = ["SphereDialect"];
}

def OverlapCollectives : Pass<"sphere-overlap-collectives", "mlir::func::FuncOp"> {
  let summary = "Lets ranks compute while their messages travel";
  let description = [{
    Most of a shard can often be computed without its [halo](glossary.md#halo). Where that holds, and
    the halo lies along one axis, the pass splits the ops that follow into an interior and two edges.
    The interior reads the rank's own shard in place, and only the edges need the halo.

    On a GPU, a large all-to-all travels in two or four chunks. The ops that follow it run on each
    chunk while the next is on its way.

    The pass then turns each collective into a `start`, and a `wait` just before the first use of its
    result.
  }];
  let options = [Option<"chunks", "chunks", "int64_t", "0",
                        "The chunks of each all-to-all on a GPU. By default, they are chosen by cost">];
  let dependentDialects = ["SphereDialect"];
}

def Localise : Pass<"sphere-localise", "mlir::func::FuncOp"> {
  let summary = "Turns the program of all ranks into that of one rank";
  let description = [{
    Every tensor gets the shape of the rank's shard, and every [table](glossary.md#table) is cut down
    to the part that the rank reads. The function keeps a hash of the program that it came from, by
    which the ranks check that they belong together.
  }];
  let options = [Option<"rank", "rank", "int64_t", "0", "The rank whose program to keep, counted from 0">];
  let dependentDialects = ["SphereDialect"];
}

def CallCublas : Pass<"sphere-call-cublas", "mlir::func::FuncOp"> {
  let summary = "Hands the wide products of a GPU to cuBLAS";
  let description = [{
    A product goes to cuBLAS if it has at least 128 rows, columns and terms. From 32 on, it does so if
    that is predicted to be faster than a generated kernel, which could take in the ops around it. It
    becomes a `gemm`, and the copies that round its operands to the product's precision and pad their
    rows to 16 bytes.

    The features of a DISCO stencil are stored for a *slab* of rings at a time, and all products that
    take them use the same slab. A complex product becomes a real one. If it mixes spectra, it runs in
    bands of degrees, each of which stops at its highest order.

    The pass does nothing to a module whose target is `cpu`.
  }];
  let options = [
    Option<"form", "form", "ProductForm", "ProductForm::Best", "Which products go to cuBLAS",
      [{llvm::cl::values(clEnumValN(ProductForm::Best, "best", "The wide ones"),
                         clEnumValN(ProductForm::Library, "library", "All that it can run"),
                         clEnumValN(ProductForm::Fused, "fused", "None"))}]>,
    Option<"slabBytes", "slab-bytes", "int64_t", "kSlabBytes",
           "The size of a slab of features, unless there would be more than 32 slabs">];
  let dependentDialects = ["SphereDialect"];
}

def AssignLayouts : Pass<"sphere-assign-layouts", "mlir::func::FuncOp"> {
  let summary = "Gives each matrix product an axis to vectorise";
  let description = [{
    Kernels run their vectors along the last axis of every tensor. For a `contract`, the primitive
    for matrix products, the last axis of the result must therefore come from the right operand alone.
    The pass swaps the operands, and reorders the axes of the right operand or of the result, until it
    does.

    Two kinds of product become other [primitives](../architecture.md#the-primitives). If a product
    uses each element of an operand only once, reordering that operand would cost as much as the
    product does, so it becomes a `map_reduce`, a plain sum. The gradient of a weight multiplies two
    fields and sums over all their points. There the vectors are best run along the summed axis,
    so it becomes an `outer_sum`.

    A `complex_contract` becomes two real products, unless the CPU has a kernel for it. The pass then
    finds out whether it may skip the orders above each degree. Each product also gets the `precision`
    that the target permits it. On the CPU, the weights of a wide product are transposed and rounded
    beforehand as its kernel wants them, and short rows of points are joined into one.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def PrepareForCuda : Pass<"sphere-prepare-for-cuda", "mlir::func::FuncOp"> {
  let summary = "Puts primitives into the forms that a GPU runs well";
  let description = [{
    An FFT becomes a `dft`, which cuFFT runs, together with the maps and gathers that convert between
    cuFFT's layout and sphere's. Those later fuse into the neighbouring kernels. A long reduction to a
    few values is split into two stages. A `concat` with more operands than one launch can take
    becomes a tree of smaller ones.

    The pass does nothing to a module whose target is `cpu`.
  }];
  let dependentDialects = ["SphereDialect"];
}

def Fuse : Pass<"sphere-fuse", "mlir::func::FuncOp"> {
  let summary = "Groups primitives into kernels";
  let description = [{
    A value inside a [kernel](glossary.md#kernel) is never written to memory as a whole, so the pass
    keeps as many values inside kernels as it can.

    For the CPU, a value stays inside if all its users are in the kernel, no tile would compute it
    twice, and the tiles stay small. The values next to a stencil are considered first, so that the
    features of a DISCO convolution are never stored, and then the largest values. A kernel has at
    most one stencil, and features that two layers share are computed twice.

    The threads of a CPU share out the tiles of a kernel. So two large ops stay apart if together they
    would have fewer than eight tiles, and would then take longer on eight threads. For the same
    reason, a large reduction onto a few values runs in two steps, of which the first gives partial
    results.

    For CUDA, a kernel is built around one main op, its *anchor*: a product, a stencil with its mix,
    a transform, a reduction or a large transposition. It takes in the elementwise ops after the anchor,
    and those before it that cost less to repeat than to store. An op that cuFFT or cuBLAS runs stays
    alone. The weights of a stencil's mix, and the tensors of a recurrence, are first stored in the
    layout in which their kernel reads them best.

    On both targets, elementwise ops whose value the graph returns join the elementwise ops that read
    that value, and it becomes a further result of their kernel. That is how a step of Adam takes
    only one kernel for each weight.
  }];
  let options = [CudaOption];
  let dependentDialects = ["SphereDialect"];
}

def Recompute : Pass<"sphere-recompute", "mlir::func::FuncOp"> {
  let summary = "Saves memory by running some kernels a second time";
  let description = [{
    This pass serves the compile option `memory_budget`, and `--sphere-pipeline` does not run it. It
    looks at the results that wait in the [arena](glossary.md#workspace) for a later reader, such as
    the activations of a forward pass. It drops those that free the most memory for the least work,
    and repeats their kernels before they are read again. Values that came in a message are always
    kept.

    If the arena cannot be made to fit the budget, the pass fails, and reports the smallest size that
    it reached.
  }];
  let options = [Option<"budget", "budget", "int64_t", "0", "The largest size of the arena, in bytes">];
  let dependentDialects = ["SphereDialect"];
}

def OrderUpdates : Pass<"sphere-order-updates", "mlir::func::FuncOp"> {
  let summary = "Lets results share the memory of the arguments that they update";
  let description = [{
    A result with the attribute `sphere.updates`, such as a new weight, may be given the memory of its
    argument. A kernel writes such a result in place if it reads the argument only at the element
    that it writes, and if no later kernel or message in flight reads the argument at all. Any other
    such result is copied into place at the end, and `sphere-run --explain` says so.
  }];
  let dependentDialects = ["SphereDialect"];
}

def ScheduleKernels : Pass<"sphere-schedule", "mlir::func::FuncOp"> {
  let summary = "Decides how each kernel runs on the target";
  let description = [{
    The pass gives a [schedule](schedules.md) to each kernel that has elements to compute. The schedule
    names the routine or the library that runs the kernel, its tile, the width of its vectors, and the
    layout of the tensors that it passes to its neighbours. If a kernel has a schedule already, the
    pass checks it against the kernel and the target, and keeps it.
  }];
  let dependentDialects = ["SphereDialect"];
}

def PlanBuffers : Pass<"sphere-plan-buffers", "mlir::func::FuncOp"> {
  let summary = "Assigns memory to the results of the kernels";
  let description = [{
    A result that the graph returns is written straight to the caller's memory. Every other result
    goes into the [arena](glossary.md#workspace), at the lowest offset that is free from its kernel
    until its last reader. A `reshape` is a view, and needs no memory.

    While a loop runs, it also holds the arena of its body, and a second buffer for each value that it
    carries. The trips write to the two buffers in turn, so nothing is copied between them.
  }];
}

def Derive : Pass<"sphere-derive", "mlir::func::FuncOp"> {
  let summary = "Turns a function into one that computes its derivatives";
  let description = [{
    This pass serves the compile option `derive`, and `--sphere-pipeline` does not run it. It adds the
    arguments, `gradient` ops and results that [Gradients](gradients.md) lists for each `kind`. The
    result is still a graph of model ops, so the pass can be applied to it again.
  }];
  let options = [
    Option<"kind", "kind", "std::string", "\"value_and_gradient\"",
           "The derivative: value_and_gradient, vjp, jvp, forward or backward">,
    ListOption<"wrt", "wrt", "std::string", "The arguments to differentiate by; by default all">,
    Option<"partial", "partial", "bool", "false",
           "Give each rank its term of a gradient that several ranks hold, and not the sum">
  ];
  let dependentDialects = ["SphereDialect"];
}

def AddGradients : Pass<"sphere-add-gradients", "mlir::func::FuncOp"> {
  let summary = "Begins a training step, by returning the gradient of the loss for each weight";
  let description = [{
    A [trainer](training.md) builds its step with this pass and the next two, none of which
    `--sphere-pipeline` runs. The loss is the function's first result, and must be a real scalar. The
    gradients follow the function's own results, and each is marked with the number of its weight.
    A weight of 16 bits becomes an argument of `f32`, which the function rounds.
  }];
  let options = [ListOption<"weights", "weights", "std::string", "The names of the arguments to train">];
  let dependentDialects = ["SphereDialect"];
}

def Kfac : Pass<"sphere-kfac", "mlir::func::FuncOp"> {
  let summary = "Preconditions the gradients of the weights by K-FAC";
  let description = [{
    The pass turns a function with `gradient` ops into one step of [K-FAC](kfac.md). The users of
    those ops get the preconditioned and clipped gradients instead of the plain ones. The state of
    each layer becomes arguments and results, and the dampings and the learning rate become arguments.

    A remark names each weight that keeps its plain gradient, and says why. The result is still a
    graph of model ops, except that the primitive `pack` ends the factor `A` of an S2 or SO(3)
    convolution.
  }];
  let options = [
    Option<"refresh", "refresh", "bool", "true", "Compute factors and inverses in this step">,
    Option<"precondition", "precondition", "bool", "true", "Apply the inverses in this step">,
    ListOption<"settings", "set", "std::string", "Options of K-FAC, each as name=value">
  ];
  let dependentDialects = ["SphereDialect"];
}

def AddOptimiser : Pass<"sphere-add-optimiser", "mlir::func::FuncOp"> {
  let summary = "Ends a training step, by turning the marked gradients into new weights";
  let description = [{
    The pass adds weight decay to each gradient that `sphere-add-gradients` marked, and applies SGD or
    Adam, with the same numbers as `torch.optim`. The optimiser's state, and the scalars that change
    between steps, become arguments. The new weights and the new state become results that update
    their arguments.
  }];
  let options = [
    Option<"optimiser", "optimiser", "std::string", "\"adam\"", "The optimiser: sgd or adam">,
    Option<"momentum", "momentum", "double", "0", "The momentum of SGD">,
    Option<"beta1", "beta1", "double", "0.9", "The decay rate of Adam's first moment">,
    Option<"beta2", "beta2", "double", "0.999", "The decay rate of Adam's second moment">,
    Option<"epsilon", "epsilon", "double", "1e-8", "What Adam adds to its denominator">,
    Option<"weightDecay", "weight-decay", "double", "0", "The factor of an L2 penalty on the weights">
  ];
  let dependentDialects = ["SphereDialect"];
}
