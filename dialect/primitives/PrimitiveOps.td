// Primitives are the few simple ops into which every model op is broken, so that gradients,
// sharding, fusion and the back ends need to know only these. This file defines them, and the other
// internal ops that kernels need. The model ops `concat`, `reshape`, `kfac_inverse` and
// `kfac_unpack` are primitives too.

#ifndef SPHERE_PRIMITIVE_OPS_TD
#define SPHERE_PRIMITIVE_OPS_TD

include "dialect/ir/Interfaces.td"
include "dialect/ir/TargetAttributes.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Sphere_PrimitiveOp<string mnemonic, list<Trait> traits = [], list<string> overrides = []>
    : Sphere_InternalOp<mnemonic, !listconcat(traits, [
        Pure, DeclareOpInterfaceMethods<Sphere_PrimitiveInterface, overrides>])> {
  let hasVerifier = 1;
}

def Sphere_AxisListsAttr : TypedArrayAttrBase<DenseI64ArrayAttr, "one list of axes per operand">;

def Sphere_FftOp : Sphere_PrimitiveOp<"fft", [SameOperandsAndResultElementType]> {
  let summary = "Takes the real Fourier transform of the last axis, or its adjoint";
  let description = [{
    The op maps `[..., N]` to `[..., 2s, M]`, where `s` divides `N` and `M ≤ N / 2s + 1`. The last
    axis of the result holds the orders `m`, and the axis before it holds *planes* of real and
    imaginary parts. Planes `2a` and `2a + 1` are the two parts of
    `Σ x[p] exp(−2πi (m + aN/s) p / N)`. With `s = 1` that is the usual transform. A larger `s` lays
    side by side the frequencies that a stride of `s` in longitude folds onto one order.

    With `adjoint`, the op is the exact adjoint, from planes to points. It leaves the scaling that
    would make it the inverse to the op that produces its operand.
  }];
  let arguments = (ins Sphere_WideTensor:$input, UnitAttr:$adjoint);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    mlir::RankedTensorType getSignalType() { return (getAdjoint() ? getResult() : getInput()).getType(); }
    mlir::RankedTensorType getSpectrumType() { return (getAdjoint() ? getInput() : getResult()).getType(); }
  }];
}

def Sphere_ColumnFftOp : Sphere_PrimitiveOp<"column_fft", [SameOperandsAndResultElementType]> {
  let summary = "Takes the complex Fourier transform of the axis before the planes, or its adjoint";
  let description = [{
    This is the transform over the angle α of a signal on SO(3). It maps `[..., N, 2, columns]` to
    `[..., 2h + 1, 2, columns]`, which holds the orders from `−h` to `h`, and applies no scaling.
  }];
  let arguments = (ins Sphere_WideTensor:$input, UnitAttr:$adjoint);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getPointCount() { return getShape(getAdjoint() ? getResult() : getInput()).end()[-3]; }
    int64_t getOrderCount() { return getShape(getAdjoint() ? getInput() : getResult()).end()[-3]; }
  }];
}

def Sphere_RingFftOp : Sphere_PrimitiveOp<"ring_fft", [SameOperandsAndResultElementType],
    ["getAxisMaps", "restrictTo"]> {
  let summary = "Takes the Fourier transform of each ring of a ring grid, or its adjoint";
  let description = [{
    The op maps `[..., points]`, which go ring by ring, to `[..., rings, 2, orders]`. The two planes
    are the parts of `Σ x[p] exp(−i m φ_p)`, where `φ_p` is the longitude of a point. There may be any
    number of orders, and there is no scaling.

    In the program of one rank, `part` gives the begin and the end of the rings, and then those of
    the points. The adjoint may leave out points of its first and its last ring.
  }];
  let arguments = (ins Sphere_WideTensor:$input, Sphere_GridAttr:$grid, UnitAttr:$adjoint,
                       OptionalAttr<DenseI64ArrayAttr>:$part);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input `on` $grid (`part` $part^)? attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    mlir::Value getSignal() { return getAdjoint() ? getResult() : getInput(); }
    mlir::Value getSpectrum() { return getAdjoint() ? getInput() : getResult(); }
    int64_t countFields() { return product(getShape(getSignal()).drop_back()); }
    Interval getRingRange();
    Interval getPointRange();
    tables::ChirpTable getTable();
    /// Lists four numbers for each of the two rings of each pair: its index in the spectrum, where
    /// it starts in the signal, and the begin and the end of the columns that the signal holds.
    Shape listRings(const tables::ChirpLayout &layout);
  }];
}

def Sphere_InterpolateOp : Sphere_PrimitiveOp<"interpolate", [SameOperandsAndResultElementType],
    ["getAxisMaps", "restrictTo"]> {
  let summary = "Multiplies the last axis by the sparse matrix of a resampling, or by its adjoint";
  let description = [{
    This is the bilinear `resample` from or onto a ring grid. The last axis of each tensor has all
    the points of its grid, also if that is rectangular. With `adjoint`, the operand lies on `to`.

    In the program of one rank, `part` gives the begin and the end of the operand's points, and then
    those of the result's.
  }];
  let arguments = (ins Sphere_WideTensor:$input, Sphere_GridAttr:$from, Sphere_GridAttr:$to,
                       UnitAttr:$adjoint, OptionalAttr<DenseI64ArrayAttr>:$part);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    (`adjoint` $adjoint^)? $input `from` $from `to` $to (`part` $part^)? attr-dict `:` type($input)
    `->` type($result)
  }];
  let extraClassDeclaration = [{
    tables::InterpolationTable getTable();
  }];
}

def Sphere_DftOp : Sphere_PrimitiveOp<"dft", [SameOperandsAndResultElementType]> {
  let summary = "Takes an unscaled Fourier transform, in the layout of an FFT library";
  let description = [{
    On a GPU this op replaces `fft` and `column_fft`, so that cuFFT can run them. It maps
    `[..., N, 2]` to the same shape. With `real`, it maps `[..., N]` to `[..., N / 2 + 1, 2]`. With
    `inverse`, it goes the other way. The real inverse needs a Hermitian operand, and overwrites it.
  }];
  let arguments = (ins Sphere_WideTensor:$input, UnitAttr:$real, UnitAttr:$inverse);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    oilist(`real` $real | `inverse` $inverse) $input attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// Returns the extents of the batch axes, followed by N.
    llvm::ArrayRef<int64_t> getPoints() {
      return getShape(getInverse() ? getResult() : getInput()).drop_back(getReal() ? 0 : 1);
    }
  }];
}

def Sphere_WignerOp : Sphere_PrimitiveOp<"wigner", [SameOperandsAndResultElementType],
    ["countTableValues", "getAxisMaps", "restrictTo"]> {
  let summary = "Sums the rings against Wigner's functions, or applies the adjoint of that";
  let description = [{
    This is the step in latitude of every harmonic transform. With `m = 0` it is the Legendre
    transform of a scalar field, with `m = ±1` that of a vector field, and with every `m` the
    transform on SO(3).

    The op maps `[..., rings, 2, orders]` to `[..., degrees, 2, orders]` by `Σ_j d^l_mn(θ_j) x[j]`.
    The order `n` counts from `first_order`, and `m` is 0. With `rows [first, step]`, `m` takes those
    values instead, along a further axis before the planes of both tensors.

    Entries with `l < max(|m|, n)` are written as zero, and the adjoint ignores them. With `recurs`,
    kernels compute the functions by recurrence instead of reading them from a table.
  }];
  let arguments = (ins Sphere_WideTensor:$input, Sphere_GridAttr:$grid, OptionalAttr<DenseI64ArrayAttr>:$rows,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$first_order, UnitAttr:$adjoint, UnitAttr:$recurs);
  let results = (outs Sphere_WideTensor:$result);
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
    /// Describes the table for a kernel with vectors of `lanes` and tiles of `tileOrders` orders.
    tables::WignerTable getTable(int64_t lanes, int64_t tileOrders);
    /// Returns, for each order, how many functions of the orders before it are not zero.
    std::vector<double> countFunctionsBefore();
  }];
}

def Sphere_BandedOp : Sphere_PrimitiveOp<"banded", [SameOperandsAndResultElementType],
                                         ["getAxisMaps", "restrictTo"]> {
  let summary = "Applies a DISCO stencil, in which each output ring reads a band of input rings";
  let description = [{
    The op applies the `K` basis functions of a filter. It goes from the grid on which they are
    sampled to the grid on which they are centred, or back with `adjoint`. Fields end in
    `[rings, longitudes]`, or with `fourier` in `[rings, planes, orders]`, as `fft` gives them.

    The result gains an axis of `K` before the rings. With `summing`, the operand has that axis
    instead, and the op sums over it. Flipping both `adjoint` and `summing` gives the op's adjoint.

    On a mesh, a rank normally fetches the input rings that its output rings read. With `scatters`,
    it applies the stencil to its own input rings, and the ranks add up their results. In the program
    of one rank, `rings` gives the begin and the end of the input rings, and then those of the output
    rings.
  }];
  let arguments = (ins Sphere_WideTensor:$input, Sphere_FilterAttr:$filter, UnitAttr:$fourier,
                       UnitAttr:$adjoint, UnitAttr:$summing, UnitAttr:$scatters,
                       OptionalAttr<DenseI64ArrayAttr>:$rings);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    oilist(`fourier` $fourier | `adjoint` $adjoint | `summing` $summing | `scatters` $scatters)
    $input `by` $filter (`rings` $rings^)? attr-dict `:` type($input) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "mlir::Value":$input, "FilterAttr":$filter, "bool":$fourier,
                                 "bool":$adjoint, "bool":$summing)>];
  let extraClassDeclaration = [{
    /// Returns the part of the table that the op applies.
    tables::DiscoFilter getTable();
    /// Returns the number of axes from that of the rings to the last.
    int64_t getFieldRank() { return getFourier() ? 3 : 2; }
    /// Returns the number of leading axes, along which the op only repeats its work.
    int64_t getBatchRank() {
      return getInput().getType().getRank() - getFieldRank() - (getSumming() ? 1 : 0);
    }
  }];
}

def Sphere_FactorPrecision : DefaultValuedOptionalAttr<Sphere_RoundingAttr, "::sphere::Rounding::Full">;

def Sphere_AttendOp : Sphere_PrimitiveOp<"attend",
    [AttrSizedOperandSegments, SameOperandsAndResultElementType], ["getAxisMaps", "restrictTo"]> {
  let summary = "Sums over the pairs of points that meet in attention, without storing their scores";
  let description = [{
    This op is the core of attention, and also each of its derivatives. The result and the `centres`
    lie on the grid of the queries, and the `partners` on that of the keys, or the other way round
    with `exchanged`. All are `[..., channels, rings, longitudes]`. The mask is `[...]`, followed by
    the partners' grid and the centres' grid.

    For each pair of a centre and a partner, the op forms the *dots* `d`. `dots` has two numbers for
    each: a centre operand and a partner operand, whose product is summed over the channels. -1 stands
    for a channel of ones, and twice -1 for the mask. The pair has the weight
    `P = ω exp(scale d₀ − d₁)`, where `ω` is the area of its key. It must not overflow.

    Each entry of `sums` names a partner operand, and gives the next run of the result's channels.
    That is the sum over all partners of `P`, times a polynomial in the dots, times the operand. A
    list in `terms` is one term of such a polynomial: the number of its sum, and then the dots that
    it multiplies. `factors` has the coefficient of each term.

    With `normalises`, `d₁` is no part of the exponent. The op instead finds the log-sum which makes
    the weights of each centre add up to 1, and gives that as a last channel. It is 0 if the centre
    has no partner. `precision` is that of `contract`.

    In the program of one rank, `part` gives the begin and the end of the centres' rings, of the
    partners' rings and of the centres' columns. The partners always have whole rings.
  }];
  let arguments = (ins Variadic<Sphere_WideTensor>:$centres, Variadic<Sphere_WideTensor>:$partners,
                       Optional<Sphere_WideTensor>:$mask, Sphere_PairsAttr:$pairs,
                       UnitAttr:$exchanged, UnitAttr:$normalises, F64Attr:$scale,
                       DenseI64ArrayAttr:$dots, DenseI64ArrayAttr:$sums, Sphere_AxisListsAttr:$terms,
                       DenseF64ArrayAttr:$factors, OptionalAttr<DenseI64ArrayAttr>:$part,
                       Sphere_FactorPrecision:$precision);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    oilist(`exchanged` $exchanged | `normalises` $normalises) `(` $centres `)` `to` `(` $partners `)`
    (`mask` $mask^)? `over` $pairs `scale` $scale `dots` $dots `sums` $sums `terms` $terms
    `factors` $factors (`part` $part^)? (`precision` $precision^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let builders = [OpBuilder<(ins "mlir::ValueRange":$centres, "mlir::ValueRange":$partners,
                                 "mlir::Value":$mask, "PairsAttr":$pairs, "bool":$exchanged,
                                 "bool":$normalises, "const PairFormula &":$formula,
                                 "Rounding":$precision)>];
  let extraClassDeclaration = [{
    PairFormula getFormula();
    /// Returns the pairs of the op's part of the grids.
    tables::Pairing getPairing();
    /// Returns the number of leading axes, which is also the axis of the channels.
    int64_t getBatchRank() { return getRank(getResult()) - 3; }
    /// Returns the channels of the operand with this number among the partners, or 1 for ones.
    int64_t countPartnerChannels(int64_t partner) {
      return partner == PairFormula::kOnes ? 1 : getShape(getPartners()[partner]).end()[-3];
    }
  }];
}

def Sphere_ContractOp : Sphere_PrimitiveOp<"contract"> {
  let summary = "Computes a batched matrix product";
  let description = [{
    Each axis has a number as its label, as it has a letter in an einsum. The axes of the result are
    labelled `0, 1, ...` in order. Higher labels appear in both operands, and are summed over. No
    operand repeats a label.

    Kernels multiply single elements of `lhs` by vectors of `rhs`, so `sphere-assign-layouts` arranges
    for the last axis of the result to come from `rhs`.

    `precision` permits a kernel to round the factors, as the target's `precision` does. The looser of
    the two counts. `lhs` may have been rounded to bf16 already.
  }];
  let arguments = (ins Sphere_FloatTensor:$lhs, Sphere_WideTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_labels, DenseI64ArrayAttr:$rhs_labels,
                       Sphere_FactorPrecision:$precision);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    $lhs `` $lhs_labels `,` $rhs `` $rhs_labels (`precision` $precision^)? attr-dict `:`
    type($lhs) `,` type($rhs) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// Returns whether the last axis of the result is that of `rhs`, and is not in `lhs`.
    bool hasKernelLayout();
  }];
}

def Sphere_ComplexContractOp : Sphere_PrimitiveOp<"complex_contract",
                                                  [SameOperandsAndResultElementType]> {
  let summary = "Computes a batched matrix product of complex numbers";
  let description = [{
    Labels and `precision` are as in `contract`. All three tensors have the label `parts`, whose axis
    holds the real and the imaginary part.

    `triangle [degrees, first]` is for spectra, whose orders run along the last axis of `rhs` and start
    at `first`. It promises that the terms whose order exceeds the index of the label `degrees` are
    zero, or that nothing reads them. Kernels may then leave them out.
  }];
  let arguments = (ins Sphere_WideTensor:$lhs, Sphere_WideTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_labels, DenseI64ArrayAttr:$rhs_labels,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$parts,
                       OptionalAttr<DenseI64ArrayAttr>:$triangle, Sphere_FactorPrecision:$precision);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    $lhs `` $lhs_labels `,` $rhs `` $rhs_labels `parts` $parts (`triangle` $triangle^)?
    (`precision` $precision^)? attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let extraClassDeclaration = [{
    int64_t getPartLabel() { return int64_t(getParts()); }
    /// Returns whether `rhs` and the result end in planes of columns, which `lhs` lacks.
    bool mixesColumns();
    /// Returns whether both operands end in planes of columns, over which the op sums.
    bool sumsColumns();
  }];
}

def Sphere_GemmOp : Sphere_PrimitiveOp<"gemm"> {
  let summary = "Computes a batched matrix product, in the layout of a BLAS library";
  let description = [{
    On a GPU this op replaces a wide `contract`, so that cuBLAS can run it. The result is
    `[batches, rows, columns]`, and each of its elements is a sum of `depth` products.

    The shapes of the operands do not matter. Four numbers say where the matrices lie in each: the
    offset of the first element, and the strides of the batch, of the rows and of the columns. One of
    the last two is 1. The operands have one type, and the result has that or the type in which it is
    computed.

    With `columns`, the op computes only that many of the first columns, and leaves the others
    undefined. `precision` is that of `contract`.
  }];
  let arguments = (ins Sphere_FloatTensor:$lhs, Sphere_FloatTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_strides, DenseI64ArrayAttr:$rhs_strides, I64Attr:$depth,
                       OptionalAttr<I64Attr>:$columns, Sphere_FactorPrecision:$precision);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = [{
    $lhs `` $lhs_strides `,` $rhs `` $rhs_strides `depth` $depth (`columns` $columns^)?
    (`precision` $precision^)? attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// Returns the batches, the rows, the columns that are computed, and the depth.
    std::array<int64_t, 4> getExtents() {
      llvm::ArrayRef<int64_t> shape = getShape(getResult());
      return {shape[0], shape[1], int64_t(getColumns().value_or(shape[2])), int64_t(getDepth())};
    }
  }];
}

def Sphere_OuterSumOp : Sphere_PrimitiveOp<"outer_sum", [SameOperandsAndResultElementType]> {
  let summary = "Computes a `contract` that sums over many points, in independent parts";
  let description = [{
    The gradient of a weight is a small result that sums over all points of a field, so threads must
    share out the sum and not the result. Labels are as in `contract`, except that no operand has the
    label 0. Along that axis, the result holds parts of the sum, which are computed independently.

    Both operands end in the same summed label. Without `rhs`, the second factor is `lhs` again, under
    `rhs_labels`, and the products are symmetric. `precision` is that of `contract`.
  }];
  let arguments = (ins Sphere_WideTensor:$lhs, Optional<Sphere_WideTensor>:$rhs,
                       DenseI64ArrayAttr:$lhs_labels, DenseI64ArrayAttr:$rhs_labels,
                       Sphere_FactorPrecision:$precision);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    $lhs $lhs_labels `by` ($rhs^):(`itself`)? $rhs_labels (`precision` $precision^)? attr-dict `:`
    type(operands) `->` type($result)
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
  let summary = "Computes each element of the result by a scalar formula";
  let description = [{
    The region takes one element of each operand, and yields one of the result. `%a[2, 0]` says that
    the axes of `%a` run along axes 2 and 0 of the result. That notation also expresses broadcasts,
    permutations of axes, and diagonals. The region does no arithmetic on types of 16 bits, but only
    converts from and to them.
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs, Sphere_AxisListsAttr:$operand_axes);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = [{
    `(` custom<IndexedOperands>($inputs, type($inputs), $operand_axes) `)` `->` type($result)
    attr-dict-with-keyword $body
  }];
}

def Sphere_MapReduceOp : Sphere_ScalarRegionOp<"map_reduce", ["restrictTo"]> {
  let summary = "Evaluates a scalar formula at each point, and reduces the values over some axes";
  let description = [{
    The op is a `map` onto the shape `domain`, followed by a reduction that removes the axes `reduced`.
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs, Sphere_AxisListsAttr:$operand_axes,
                       Sphere_ReductionAttr:$kind, DenseI64ArrayAttr:$domain,
                       DenseI64ArrayAttr:$reduced);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = [{
    $kind `axes` $reduced `of` $domain
    `(` custom<IndexedOperands>($inputs, type($inputs), $operand_axes) `)` `->` type($result)
    attr-dict-with-keyword $body
  }];
}

def Sphere_GatherOp : Sphere_PrimitiveOp<"gather", [SameOperandsAndResultElementType],
    ["getAxisMaps", "isView", "restrictTo"]> {
  let summary = "Copies the entries at given indices along one axis";
  let description = [{
    Slices, pads and the neighbours of a resampling are all gathers. The indices are known at compile
    time. Where they say to read nothing, the result has the value `fill`.
  }];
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
    /// Returns whether a CPU kernel reads the indices from a list, because there are too many runs
    /// to compute them quickly.
    bool listsIndices() { return getRuns().get().size() > 4; }
  }];
}

def Sphere_PackOp : Sphere_PrimitiveOp<"pack", [SameOperandsAndResultElementType]> {
  let summary = "Packs symmetric matrices, by keeping one triangle of each";
  let description = [{
    The op reads the upper triangles of `[count, d, d]` row by row. `kfac_unpack` undoes it.
  }];
  let arguments = (ins Sphere_WideTensor:$input);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Sphere_UnfoldOp : Sphere_PrimitiveOp<"unfold", [SameOperandsAndResultElementType],
    ["getAxisMaps", "isView"]> {
  let summary = "Views a tensor as the windows of a convolution";
  let description = [{
    With `d` strides, the op maps `[..., n_1, ..., n_d]` to `[..., k_1, ..., k_d, o_1, ..., o_d]`
    without copying it. Along each axis, entry `k` of window `o` is the element
    `o stride + k dilation` of the input.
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

def Sphere_TableOp : Sphere_InternalOp<"table", [Pure]> {
  let summary = "Stands for a constant that the runtime builds from a recipe";
  let description = [{
    A table can be large, so the IR holds only its recipe, which is the few numbers that define it.
  }];
  let arguments = (ins AnyAttrOf<[Sphere_ProfileAttr, Sphere_ExactWeightsAttr, Sphere_PointsAttr]>:$recipe);
  let results = (outs Sphere_WideTensor:$result);
  let assemblyFormat = "$recipe attr-dict `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static tables::Recipe::Content getContent(mlir::Attribute recipe);
  }];
}

def Sphere_TapOp : Sphere_InternalOp<"tap", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Returns its operand, as a value that no rewrite looks through or merges with another";
  let description = [{
    A tap marks the value by which a `gradient` differentiates, which simplification might otherwise
    remove. It exists only from decomposition until differentiation.
  }];
  let arguments = (ins Sphere_FloatTensor:$input);
  let results = (outs Sphere_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Sphere_KernelOp : Sphere_InternalOp<"kernel", [Pure, IsolatedFromAbove]> {
  let summary = "Groups primitives that run as one pass over memory";
  let description = [{
    The last primitive in the body is the *root*, which gives the kernel's last result. That result
    can be cut into blocks along the `tiled` axes, and each block can be computed on its own, from
    blocks of the values inside the kernel. Those values are never stored whole, unless they are
    results too.

    If the body has a `banded` op, `streamed` is the axis of the rings. Blocks that are neighbours
    along it share input rings. The pass `sphere-schedule` adds the `schedule`.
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

def Sphere_YieldOp : Sphere_InternalOp<"yield", [Pure, Terminator,
                                         ParentOneOf<["MapOp", "MapReduceOp", "KernelOp"]>]> {
  let summary = "Ends a region, and gives its values";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif
