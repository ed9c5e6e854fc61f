// Every model op is a method of `Graph` in Python and in C++, which tools/generate_hosts writes
// from the op's definition. A new op needs nothing here. This file says which type each kind of
// attribute has in a host, documents the generated types, and lists the released methods whose
// parameters differ from the following rule.
//
// By the rule, the operands and the required attributes come first. The other attributes are
// keywords in Python, and parameters with defaults in C++. In Python, `input`, `from` and `to` are
// called `x`, `source` and `target`, and if an op has an optional operand, all its attributes are
// keywords.

include "dialect/ir/Ops.td"

// The types that Python and C++ give to one kind of attribute. `speller` is the function in
// python/sphere/_attributes.py that writes such a value as MLIR; in C++, an overload in
// spelling.hpp does that. Enums need no entry.
class HostType<string pythonType, string pythonSpeller, string cppType, Attr of> {
  string python = pythonType;
  string speller = pythonSpeller;
  string cpp = cppType;
  Attr attribute = of;
}

def : HostType<"bool", "flag", "bool", UnitAttr>;
def : HostType<"int", "integer", "int64_t", I64Attr>;
def : HostType<"float", "number", "double", F64Attr>;
def : HostType<"str", "string", "std::string_view", StrAttr>;
def : HostType<"Sequence[bool]", "flags", "std::vector<bool>", DenseBoolArrayAttr>;
def : HostType<"Sequence[float]", "numbers", "std::vector<double>", DenseF64ArrayAttr>;
def Integers : HostType<"Sequence[int]", "integers", "std::vector<int64_t>", DenseI64ArrayAttr>;
def : HostType<"Grid | RingGrid", "grid", "Grid", Sphere_GridAttr>;
def : HostType<"Basis", "basis", "Basis", Sphere_BasisAttr>;
def Poles : HostType<"Sequence[bool]", "flags", "std::array<bool, 2>", ?>;
def S2Points : HostType<"Points", "points", "S2Points", ?>;
def So3Points : HostType<"Points", "points", "So3Points", ?>;

// The documentation of an enum, which is an `enum class` in C++ and a `Literal` in Python. Write
// its keywords as a graph does, in backticks; C++ gets them in its own spelling.
class EnumComment<string of, string text> {
  string enumName = of;
  string comment = text;
}

def : EnumComment<"GridKind",
  "The kind of a grid, which says at which latitudes its rings lie, and whether they differ in "
  "length. The op reference gives the formulas under the attribute `#sphere.grid`.">;
def : EnumComment<"BasisKind",
  "The family of functions in the basis of a DISCO filter. The op reference describes each under "
  "the attribute `#sphere.basis`.">;
def : EnumComment<"Norm",
  "How each basis function of a DISCO filter is normalised. The op `sphere.disco_conv` defines "
  "the choices.">;
def : EnumComment<"Rules",
  "The release of torch-harmonics whose numbers an op gives, where releases differ: `v09` for "
  "0.9, or `v08` for 0.8.">;
def : EnumComment<"Algorithm",
  "How the stencil of a DISCO convolution is computed: `direct` sums over its points, and "
  "`fourier` uses FFTs along the rings. An FFT spreads a NaN or an infinity over whole rings, so "
  "choose `direct` for masked data.">;
def : EnumComment<"Mix",
  "Whether a DISCO convolution mixes its channels before or after it applies the stencil. The "
  "choice changes the cost, and the result only by rounding.">;
def : EnumComment<"Schedule",
  "Which messages a DISCO convolution sends between ranks that split the rings. With `halo`, each "
  "rank fetches the input rings that it lacks. With `reduce_scatter`, each convolves its own "
  "rings, and the ranks add up the results.">;
def : EnumComment<"HarmonicNorm",
  "How the spherical harmonics are normalised. With `ortho` they are orthonormal. As in "
  "torch-harmonics, `four_pi` multiplies the coefficients by `√(4π)`, and `schmidt` by "
  "`√(4π / (2l + 1))`.">;
def : EnumComment<"Functions",
  "Where a transform gets its Legendre or Wigner functions. `table` computes them once and stores "
  "them, which is fastest for many fields. `recurrence` computes them in every call, and needs "
  "almost no memory.">;
def : EnumComment<"PadMode",
  "Where the op `sphere.pad` takes its new elements from. `geodesic` continues a field around the "
  "sphere and over the poles. The other modes are those of `torch.nn.functional.pad`.">;
def : EnumComment<"Reduction",
  "How the op `sphere.reduce` combines the elements along the axes that it removes.">;
def : EnumComment<"ResampleMode",
  "How the op `sphere.resample` blends two neighbouring values. Use `bilinear` for scalars, and "
  "`shortest_arc` for angles in radians. `bilinear_spherical` is only for models that were "
  "trained with that mode of torch-harmonics up to 0.9.2.">;

// A C++ struct that groups several arguments of an op, so that a caller can give them by name.
// `text` documents the struct, and the string before each argument documents that field.
class Clauses<string text, dag arguments> {
  string comment = text;
  dag fields = arguments;
}

def Disco : Clauses<
    "The grids and the clauses of a DISCO convolution, as the op `sphere.disco_conv` defines "
    "them. You must give `from`, `to` and `basis`.", (ins
  "The grid of the input.":$from,
  "The grid of the result.":$to,
  "The functions of which the filter is a learned combination.":$basis,
  "A value of shape `[C_out]` to add to the channels of the result.":$bias,
  "How each basis function is normalised. The default is `Nodal`, or `Mean` under "
  "`Rules::V08`.":$norm,
  "The radius of the filter, in radians. The default is about the distance between two rings, at "
  "which windowed bases almost vanish on all neighbours, so prefer a few times that.":$cutoff,
  "The number of groups of channels, each of which is convolved on its own.":$groups,
  "The release of torch-harmonics whose numbers to give. The default is 0.9.":$rules,
  "How the stencil is computed. By default sphere chooses by cost.":$algorithm,
  "Whether the channels are mixed before or after the stencil. By default sphere chooses by "
  "cost.":$mix,
  "Which messages pass between ranks that split the rings. By default sphere chooses by "
  "cost.":$schedule)>;

def Attention : Clauses<
    "The grids and the clauses of the op `sphere.attention`. You must give `from` and `to`.", (ins
  "The grid of the keys and the values.":$from,
  "The grid of the queries and the result.":$to,
  "The number of runs of channels, each of which attends on its own.":$heads,
  "The factor of the scores. The default is one over the square root of a head's channels.":$scale,
  "For dropout, a factor for the weight of each head, query and key.":$mask)>;

def Neighbourhood : Clauses<
    "The grids and the clauses of the op `sphere.neighbourhood_attention`. You must give `from` "
    "and `to`.", (ins
  "The grid of the keys and the values.":$from,
  "The grid of the queries and the result.":$to,
  "The number of runs of channels, each of which attends on its own.":$heads,
  "The factor of the scores. The default is one over the square root of a head's channels.":$scale,
  "The radius of a neighbourhood, in radians. The default is the widest gap between two "
  "rings.":$cutoff)>;

def Pad : Clauses<
    "The clauses of the op `sphere.pad`. You must give `amounts`.", (ins
  "Pairs of a low and a high amount, starting from the last axis as in PyTorch. A negative amount "
  "crops.":$amounts,
  "Where the new elements come from.":$mode,
  "The number that the mode `Constant` pads with. The default is 0.":$value,
  "For the mode `Geodesic`, whether the field has a ring on the north pole, and whether it has "
  "one on the south pole. Such a ring is not repeated.":$pole_rows,
  "For the mode `Geodesic`, the channels that change sign beyond a pole, such as both components "
  "of a wind.":$vector_channels)>;

def Conv : Clauses<
    "The bias and the clauses of an ordinary convolution, the op `sphere.conv`.", (ins
  "A value of shape `[C_out]` to add to the channels of the result.":$bias,
  "The step between outputs along each convolved axis. The default is 1.":$stride,
  "The step between the inputs that one output reads, along each convolved axis. The default is "
  "1.":$dilation,
  "The number of groups of channels, each of which is convolved on its own.":$groups)>;

def KfacFactor : Clauses<
    "The clauses of the op `sphere.kfac_factor`, which describe the layer whose factor it "
    "computes.", (ins
  "The axis of the channels.":$axis,
  "For the input of a convolution, the extents of its window.":$kernel,
  "The stride of that convolution.":$stride,
  "The dilation of that convolution.":$dilation,
  "The number of groups of channels, each of which gets a factor of its own.":$groups,
  "Whether the layer has a bias, for which a 1 is appended to its inputs.":$bias,
  "Whether the operand is the gradient at the layer's output, which gives the factor `G`, and not "
  "the layer's input, which gives `A`.":$errors,
  "Weights for the positions, none of them negative, which the op scales to a mean of "
  "1.":$position_weights)>;

def Harmonics : Clauses<
    "The grid and the clauses that `sphere.sht` and `sphere.isht` share. Give both the same ones, "
    "so that one undoes the other. You must give `grid`.", (ins
  "The grid of the field.":$grid,
  "Whether the field is a vector field, with a southward and an eastward component on the axis "
  "before the rings.":$vector,
  "How the harmonics are normalised. The default is `Ortho`.":$norm,
  "Whether to omit the Condon-Shortley phase `(-1)^m`.":$no_phase,
  "The release of torch-harmonics whose numbers to give. The default is 0.9.":$rules,
  "Where the Legendre functions come from. By default sphere chooses by size.":$functions)>;

def Analysis : Clauses<
    "The clauses that say which coefficients an analysis, such as `sphere.sht`, gives.", (ins
  "The number of degrees, so that the highest is `lmax - 1`. The default follows from what the "
  "grid resolves.":$lmax,
  "The number of orders, so that the highest is `mmax - 1`. The default follows from what the "
  "grid resolves.":$mmax,
  "Whether to interpolate in latitude before the quadrature. On equiangular and cell-centred "
  "grids, that resolves twice as many degrees, at several times the cost.":$exact,
  "How often to correct the result by the analysis of what its synthesis "
  "misses. HEALPix needs that for more than a few digits.":$iterations)>;

def GroupFft : Clauses<
    "The clauses of the Fourier transforms of s2cnn: `sphere.s2_fft`, `sphere.so3_fft` and their "
    "inverses.", (ins
  "The bandwidth of the result. The default is that of the operand.":$bandwidth,
  "Whether the signal is real, and so has no last axis of 2 for its real and imaginary "
  "parts.":$real,
  "Whether to swap the quadrature weights and the factors `2l + 1`. That turns a transform into "
  "the adjoint of the transform in the other direction.":$for_grad,
  "Where the Wigner functions come from. By default sphere chooses by size.":$functions)>;

// An exception to the rule for one op. `python` and `cpp` list the method's first parameters, and
// the others follow by the rule. In Python, a string before a parameter renames it. An empty
// `(ins)` keeps the rule, and `?` generates no method for that host.
class Method<Op of, dag inPython, dag inCpp = (ins)> {
  Op op = of;
  dag python = inPython;
  dag cpp = inCpp;
  // Overrides the types of arguments, or adds arguments that the op itself does not have.
  dag types = (ins);
  // Gives arguments defaults that only the hosts have, written as in an op's definition.
  dag defaults = (ins);
  // The op that Python's method adds with `transposed=True`.
  Op transposed = ?;
  // Sentences to add to the documentation of the method in both hosts, and in C++ alone.
  string comment = "";
  string cppComment = "";
}

// The methods that are marked `?` are written by hand, in _builder.py, _graph.py and sphere.hpp.
def : Method<Sphere_ReshardOp, ?, ?>;
def : Method<Sphere_So3RotationOp, ?, ?>;
def : Method<Sphere_GradientOp, (ins "y":$output, $input, $seed), ?>;
let types = (ins Integers:$shape), comment = "`shape` is the shape of the result." in {
  def : Method<Sphere_BroadcastOp, ?, (ins $input, $shape, $axes)>;
  def : Method<Sphere_ReshapeOp, (ins)>;
}

let transposed = Sphere_DiscoConvTransposeOp in
def : Method<Sphere_DiscoConvOp, (ins), (ins $input, $weight, Disco)>;
def : Method<Sphere_DiscoConvTransposeOp, ?, (ins $input, $weight, Disco)>;
def : Method<Sphere_GlobalAttentionOp, (ins), (ins $query, $key, $value, Attention)>;
def : Method<Sphere_NeighbourhoodAttentionOp, (ins $query, $key, $value),
             (ins $query, $key, $value, Neighbourhood)>;
let defaults = (ins "ResampleMode::Bilinear":$mode) in
def : Method<Sphere_ResampleOp, (ins $input, $from, $to, $mode)>;
def : Method<Sphere_IntegrateOp, (ins $input, $grid, $mean)>;
def : Method<Sphere_CrossEntropyOp, (ins $logits, $target, $axis)>;
def : Method<Sphere_LinearOp, (ins $input, $weight, $bias, $axis)>;
let types = (ins Poles:$pole_rows) in
def : Method<Sphere_PadOp, (ins $input, $amounts, $mode, $value), (ins $input, Pad)>;
def : Method<Sphere_ConvOp, (ins), (ins $input, $weight, Conv)>;
def : Method<Sphere_EinsumOp, (ins $equation, "*operands":$inputs), (ins $equation, $inputs)>;
foreach op = [Sphere_AddOp, Sphere_SubOp, Sphere_MulOp, Sphere_DivOp, Sphere_MulAddOp,
              Sphere_FromPartsOp] in
  def : Method<op, (ins "*terms":$inputs)>;
def : Method<Sphere_SliceOp, (ins $input, $axis, $start, $stop, $step)>;
def : Method<Sphere_ConcatOp, (ins "parts":$inputs, $axis)>;
def : Method<Sphere_ReduceOp, (ins $kind, $input, $axes), (ins $kind, $input, $axes)>;

def : Method<Sphere_ShtOp, (ins), (ins $input, Harmonics, Analysis)>;
def : Method<Sphere_IshtOp, (ins "coefficients":$input, $grid), (ins $input, Harmonics)>;
def : Method<Sphere_LaplacianOp, (ins "coefficients":$input)>;
foreach op = [Sphere_HorizontalGradientOp, Sphere_WindsOp] in
  def : Method<op, (ins "coefficients":$input, $grid)>;
def : Method<Sphere_VorticityDivergenceOp, (ins), (ins $input, $grid, $radius, Analysis)>;
foreach op = [Sphere_DegreesOp, Sphere_OrdersOp] in
  def : Method<op, (ins), (ins $grid, Analysis)>;
foreach op = [Sphere_S2FftOp, Sphere_S2IfftOp, Sphere_So3FftOp, Sphere_So3IfftOp] in
  def : Method<op, (ins $input, $bandwidth), (ins $input, GroupFft)>;
foreach op = [Sphere_S2MmOp, Sphere_So3MmOp] in
  def : Method<op, (ins "x":$lhs, "y":$rhs)>;
let types = (ins S2Points:$points) in def : Method<Sphere_S2RftOp, (ins)>;
let types = (ins So3Points:$points) in def : Method<Sphere_So3RftOp, (ins)>;

def : Method<Sphere_KfacFactorOp, (ins), (ins $input, KfacFactor)>;
let cppComment = "For `disco`, pass the same clauses as to the convolution itself." in
def : Method<Sphere_KfacDiscoFactorOp, (ins), (ins $input, Disco, $transposed, $position_weights)>;
def : Method<Sphere_KfacInverseOp, (ins "packed":$input, $damping, $eigen)>;
def : Method<Sphere_KfacUnpackOp, (ins "packed":$input)>;
