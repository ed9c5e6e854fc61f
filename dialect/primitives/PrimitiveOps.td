// Internal ops. `concat` and `reshape` are primitives as well as model ops.

#ifndef SPHERE_PRIMITIVE_OPS_TD
#define SPHERE_PRIMITIVE_OPS_TD

include "dialect/ir/Interfaces.td"
include "dialect/ir/TargetAttributes.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Sphere_PrimitiveOp<string mnemonic, list<Trait> traits = [], list<string> overrides = []>
    : Sphere_Op<mnemonic, !listconcat(traits, [
        Pure, DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, overrides>])> {
  let hasVerifier = 1;
}

def Sphere_AxisListsAttr : TypedArrayAttrBase<DenseI64ArrayAttr, "one list of axes per operand">;

def Sphere_FftOp : Sphere_PrimitiveOp<"fft", [SameOperandsAndResultElementType]> {
  let summary = "Real Fourier transform of the last axis, or its adjoint";
  let description = [{
    Maps `[..., N]` to `[..., 2s, M]`, where `s` divides `N` and `M ≤ N / 2s + 1`. Planes `2a` and
    `2a + 1` of order `m` hold the real and imaginary part of `Σ x[p] exp(−2πi (m + aN/s) p / N)`.
    `adjoint` is the exact adjoint, from planes to points: the scaling that would make it the
    inverse belongs to the op that produces its operand.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, UnitAttr:$adjoint);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    mlir::RankedTensorType getSignalType() { return (getAdjoint() ? getResult() : getInput()).getType(); }
    mlir::RankedTensorType getSpectrumType() { return (getAdjoint() ? getInput() : getResult()).getType(); }
  }];
}

def Sphere_ColumnFftOp : Sphere_PrimitiveOp<"column_fft", [SameOperandsAndResultElementType]> {
  let summary = "Complex Fourier transform of the axis before the planes, or its adjoint";
  let description = [{
    Maps `[..., N, 2, columns]` to `[..., 2h + 1, 2, columns]`, the orders from `−h` to `h`, unscaled.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, UnitAttr:$adjoint);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getPointCount() { return getShape(getAdjoint() ? getResult() : getInput()).end()[-3]; }
    int64_t getOrderCount() { return getShape(getAdjoint() ? getInput() : getResult()).end()[-3]; }
  }];
}

def Sphere_DftOp : Sphere_PrimitiveOp<"dft", [SameOperandsAndResultElementType]> {
  let summary = "Unscaled Fourier transform as a library computes it";
  let description = [{
    Maps `[..., N, 2]` to the same shape, or with `real` `[..., N]` to `[..., N / 2 + 1, 2]`, or back
    with `inverse`. The real inverse needs a Hermitian operand, and overwrites it.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, UnitAttr:$real, UnitAttr:$inverse);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    oilist(`real` $real | `inverse` $inverse) $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// The batch axes, then N.
    llvm::ArrayRef<int64_t> getPoints() {
      return getShape(getInverse() ? getResult() : getInput()).drop_back(getReal() ? 0 : 1);
    }
  }];
}

def Sphere_WignerOp : Sphere_PrimitiveOp<"wigner", [SameOperandsAndResultElementType],
    ["countTableValues", "getAxisMaps", "restrictTo"]> {
  let summary = "Ragged contraction of the rings with Wigner's functions, or its adjoint";
  let description = [{
    Maps `[..., rings, 2, orders]` to `[..., degrees, 2, orders]` by `Σ_j d^l_mn(θ_j) x[j]`, where `m` is 0
    and `n` counts from `first_order`. With `rows [first, step]`, both have an axis of `m` before the
    planes. Entries with `l < max(|m|, n)` are written as zero, and ignored by the adjoint. With
    `recurs`, kernels compute the functions instead of reading them.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$grid, OptionalAttr<DenseI64ArrayAttr>:$rows,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$first_order, UnitAttr:$adjoint, UnitAttr:$recurs);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    oilist(`adjoint` $adjoint | `recurs` $recurs) $input `on` $grid (`rows` $rows^)?
    (`first_order` $first_order^)? attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getBatchRank() { return getRank(getResult()) - (getRows() ? 4 : 3); }
    int64_t getDegreeCount() { return getShape(getAdjoint() ? getInput() : getResult())[getBatchRank()]; }
    int64_t getRowCount() { return getRows() ? getShape(getResult()).end()[-3] : 1; }
    int64_t getFirstRow() { return getRows() ? getRows()->front() : 0; }
    int64_t getRowStep() { return getRows() ? getRows()->back() : 1; }
    /// For a kernel with vectors of `lanes`, and tiles of `tileOrders`.
    tables::WignerTable getTable(int64_t lanes, int64_t tileOrders);
    /// The functions that are not zero, up to each order.
    std::vector<double> countFunctionsBefore();
    
  }];
}

def Sphere_BandedOp : Sphere_PrimitiveOp<"banded", [SameOperandsAndResultElementType],
                                         ["getAxisMaps", "restrictTo"]> {
  let summary = "Each output ring reads a run of input rings through a table";
  let description = [{
    Applies the `K` functions of a DISCO filter, from its samples to its centres, or back with
    `adjoint`. Fields end in `[rings, longitudes]`, or with `fourier` in `[rings, planes, orders]`
    as `fft` gives them. The result gains an axis of `K` before the rings; with `summing`, the
    operand has that axis and it is summed. Flipping `adjoint` and `summing` gives the adjoint.

    With `scatters`, each rank applies the table to its own input rings and the ranks add up their
    results; otherwise it fetches the rings that its output rings read. On one rank, `rings` gives
    the begin and end of the input rings, then of the output rings.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_FilterAttr:$filter, UnitAttr:$fourier,
                       UnitAttr:$adjoint, UnitAttr:$summing, UnitAttr:$scatters,
                       OptionalAttr<DenseI64ArrayAttr>:$rings);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    oilist(`fourier` $fourier | `adjoint` $adjoint | `summing` $summing | `scatters` $scatters)
    $input `by` $filter (`rings` $rings^)? attr-dict `:` type($input) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "mlir::Value":$input, "FilterAttr":$filter, "bool":$fourier,
                                 "bool":$adjoint, "bool":$summing)>];
  let extraClassDeclaration = [{
    /// The part of the table that the op applies.
    tables::DiscoFilter getTable();
    /// The number of axes from the rings on.
    int64_t getFieldRank() { return getFourier() ? 3 : 2; }
    /// The number of axes that the op treats alike, before all others.
    int64_t getBatchRank() {
      return getInput().getType().getRank() - getFieldRank() - (getSumming() ? 1 : 0);
    }
  }];
}

def Sphere_ContractOp : Sphere_PrimitiveOp<"contract", [SameOperandsAndResultElementType]> {
  let summary = "Batched matrix product";
  let description = [{
    Each axis has a label. Labels of the result are `0, 1, ...` in order; higher labels appear in
    both operands and are summed. No operand repeats a label. Kernels broadcast the elements of
    `lhs` against vectors of `rhs`, so `sphere-assign-layouts` gives `rhs` the result's last axis.
  }];
  let arguments = (ins Sphere_FloatTensor:$lhs, Sphere_FloatTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_labels, DenseI64ArrayAttr:$rhs_labels);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    $lhs `` $lhs_labels `,` $rhs `` $rhs_labels attr-dict `:` type($lhs) `,` type($rhs) `->`
    type($result)
  }];
  let extraClassDeclaration = [{
    /// Whether the last axis of the result is that of `rhs`, and is not in `lhs`.
    bool hasKernelLayout();
  }];
}

def Sphere_OuterSumOp : Sphere_PrimitiveOp<"outer_sum", [SameOperandsAndResultElementType]> {
  let summary = "A `contract` over many points, which kernels accumulate in tiles";
  let description = [{
    Labels are as in `contract`, but no operand has label 0: along that axis the result holds parts of
    the sum, which are computed independently. Both operands end in the same summed label. Without
    `rhs`, it is `lhs` under other labels, and the products are symmetric.
  }];
  let arguments = (ins Sphere_FloatTensor:$lhs, Optional<Sphere_FloatTensor>:$rhs,
                       DenseI64ArrayAttr:$lhs_labels, DenseI64ArrayAttr:$rhs_labels);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    $lhs $lhs_labels `by` ($rhs^):(`itself`)? $rhs_labels attr-dict `:` type(operands) `->`
    type($result)
  }];
}

class Sphere_ScalarRegionOp<string mnemonic, list<string> overrides = []>
    : Sphere_PrimitiveOp<mnemonic, [IsolatedFromAbove], overrides> {
  let regions = (region SizedRegion<1>:$body);
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
    llvm::ArrayRef<int64_t> getAxesOf(unsigned operand) {
      return llvm::cast<mlir::DenseI64ArrayAttr>(getOperandAxes()[operand]);
    }
    void eraseInput(unsigned index) {
      llvm::SmallVector<mlir::Attribute> axes(getOperandAxes().getValue());
      axes.erase(axes.begin() + index);
      setOperandAxesAttr(mlir::ArrayAttr::get(getContext(), axes));
      getInputsMutable().erase(index);
      getBody().eraseArgument(index);
    }
  }];
}

def Sphere_MapOp : Sphere_ScalarRegionOp<"map"> {
  let summary = "Evaluates a scalar region at each point";
  let description = [{
    `%a[2, 0]` says that the axes of `%a` run along axes 2 and 0 of the result, which covers
    broadcasts, transposes and diagonals.
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs, Sphere_AxisListsAttr:$operand_axes);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = [{
    `(` custom<IndexedOperands>($inputs, type($inputs), $operand_axes) `)` `->` type($result)
    attr-dict-with-keyword $body
  }];
}

def Sphere_MapReduceOp : Sphere_ScalarRegionOp<"map_reduce", ["restrictTo"]> {
  let summary = "A `map` over `domain`, of which the `reduced` axes are then removed";
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs, Sphere_AxisListsAttr:$operand_axes,
                       Sphere_ReductionAttr:$kind, DenseI64ArrayAttr:$domain,
                       DenseI64ArrayAttr:$reduced);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    $kind `axes` $reduced `of` $domain
    `(` custom<IndexedOperands>($inputs, type($inputs), $operand_axes) `)` `->` type($result)
    attr-dict-with-keyword $body
  }];
}

def Sphere_GatherOp : Sphere_PrimitiveOp<"gather", [SameOperandsAndResultElementType],
    ["getAxisMaps", "isView", "restrictTo"]> {
  let summary = "Indexed copy along one axis";
  let arguments = (ins Sphere_Tensor:$input, I64Attr:$axis,
                       AnyAttrOf<[Sphere_RangeAttr, Sphere_RunsAttr, Sphere_ProfileAttr]>:$indices,
                       DefaultValuedOptionalAttr<F64Attr, "0">:$fill);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = [{
    $input `at` $indices `axis` $axis (`fill` $fill^)? attr-dict `:` type($input) `->` type($result)
  }];
  let hasFolder = 1;
  let extraClassDeclaration = [{
    IndexRuns getRuns();
    /// More runs than arithmetic can follow quickly, so that a CPU kernel lists the indices.
    bool listsIndices() { return getRuns().get().size() > 4; }
  }];
}

def Sphere_PackOp : Sphere_PrimitiveOp<"pack", [SameOperandsAndResultElementType]> {
  let summary = "The upper triangles of `[count, d, d]` row by row, which `kfac_unpack` undoes";
  let arguments = (ins Sphere_FloatTensor:$input);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Sphere_UnfoldOp : Sphere_PrimitiveOp<"unfold", [SameOperandsAndResultElementType],
    ["getAxisMaps", "isView"]> {
  let summary = "The windows of a convolution, as a view";
  let description = [{
    With `d` strides, maps `[..., n_1, ..., n_d]` to `[..., k_1, ..., k_d, o_1, ..., o_d]`. Along each
    axis, entry `k` of window `o` is the element `o stride + k dilation`.
  }];
  let arguments = (ins Sphere_FloatTensor:$input, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    $input `strides` $strides `dilations` $dilations attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getBatchRank() { return getInput().getType().getRank() - std::ssize(getStrides()); }
  }];
}

def Sphere_TableOp : Sphere_Op<"table", [Pure]> {
  let summary = "A constant that the runtime builds from a recipe";
  let arguments = (ins AnyAttrOf<[Sphere_ProfileAttr, Sphere_ExactWeightsAttr, Sphere_PointsAttr]>:$recipe);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = "$recipe attr-dict `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static tables::Recipe::Content getContent(mlir::Attribute recipe);
  }];
}

def Sphere_TapOp : Sphere_Op<"tap", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Its operand, as a value that no rewrite looks through or merges with another";
  let description = [{
    Marks what a `gradient` differentiates by, from decomposition to differentiation.
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Sphere_KernelOp : Sphere_Op<"kernel", [Pure, IsolatedFromAbove]> {
  let summary = "Primitives that run as one pass over memory";
  let description = [{
    The last op is the root, and gives the last result. Any block of that along the `tiled` axes can
    be computed on its own, from blocks of the values inside, which are never stored whole unless
    they are results too. If the body has a `banded` op, `streamed` is the axis of rings: neighbours
    along it share input rings. `sphere-schedule` adds the schedule.
    
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs, DenseI64ArrayAttr:$tiled,
                       OptionalAttr<I64Attr>:$streamed, OptionalAttr<Sphere_KernelScheduleAttr>:$schedule);
  let results = (outs Variadic<Sphere_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `(` $inputs `)` `tiled` $tiled (`streamed` $streamed^)? (`schedule` $schedule^)? attr-dict
    `:` functional-type($inputs, $outputs) $body
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    mlir::OperandRange getYielded() { return getBody().front().back().getOperands(); }
    mlir::Operation *getRoot() { return getYielded().back().getDefiningOp(); }
    mlir::Value getRootResult() { return getResults().back(); }
  }];
}

def Sphere_YieldOp : Sphere_Op<"yield", [Pure, Terminator,
                                         ParentOneOf<["MapOp", "MapReduceOp", "KernelOp"]>]> {
  let summary = "Gives the values of a region";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif
