// Every model op is a method of `Graph` in Python and in C++, which tools/generate_hosts writes
// from the op's definition. A new op needs nothing here. This file says which type a host gives
// each kind of attribute, and where a released method differs from the rule.
//
// The rule is that the operands and the required attributes come first. The rest are keywords in
// Python, and parameters with defaults in C++. In Python `input`, `from` and `to` are called `x`,
// `source` and `target`, and an optional operand makes keywords of all attributes.

include "dialect/ir/Ops.td"

// `speller` is the function of python/sphere/_attributes.py that writes such a value as MLIR. In
// C++ that is an overload in spelling.hpp. Enums need no entry.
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
def : HostType<"Grid", "grid", "Grid", Sphere_GridAttr>;
def : HostType<"Basis", "basis", "Basis", Sphere_BasisAttr>;
def Poles : HostType<"Sequence[bool]", "flags", "std::array<bool, 2>", ?>;
def S2Points : HostType<"Points", "points", "S2Points", ?>;
def So3Points : HostType<"Points", "points", "So3Points", ?>;

// A struct of C++ that holds several arguments. The strings are comments.
class Clauses<dag arguments, string text = ""> {
  dag fields = arguments;
  string comment = text;
}

def Disco : Clauses<(ins $from, $to, $basis, $bias, $norm, $cutoff, $groups, $rules, $algorithm,
                         $mix, $schedule), "What is left empty takes the op's default.">;
def Pad : Clauses<(ins "Pairs, from the last axis.":$amounts, $mode, $value,
                       "North and south, for the geodesic mode.":$pole_rows, $vector_channels)>;
def Conv : Clauses<(ins $bias, $stride, $dilation, $groups)>;
def KfacFactor : Clauses<(ins $axis, $kernel, $stride, $dilation, $groups, $bias, $errors,
                              $position_weights)>;
def Harmonics : Clauses<(ins $grid, $vector, $norm, $no_phase, $rules, $functions),
                        "What `sht` and `isht` must agree on to undo each other.">;
def Analysis : Clauses<(ins $lmax, $mmax, $exact)>;
def GroupFft : Clauses<(ins "Of the result.":$bandwidth, $real, $for_grad, $functions),
                       "For the transforms of docs/reference/so3.md.">;

// `python` and `cpp` list the first parameters, and the others follow as by the rule. A string
// gives a parameter of Python another name. `(ins)` keeps the rule, and `?` generates no method.
class Method<Op of, dag inPython, dag inCpp = (ins)> {
  Op op = of;
  dag python = inPython;
  dag cpp = inCpp;
  // Other types than those of the definition, or arguments that only the builder takes.
  dag types = (ins);
  // Defaults that only hosts have, written as in a definition.
  dag defaults = (ins);
  // The op that Python's method adds with `transposed=True`.
  Op transposed = ?;
  string cppComment = "";
}

// These are written by hand, in _builder.py, _graph.py and sphere.hpp.
def : Method<Sphere_ReshardOp, ?, ?>;
def : Method<Sphere_So3RotationOp, ?, ?>;
def : Method<Sphere_GradientOp, (ins "y":$output, $input, $seed), ?>;
let types = (ins Integers:$shape) in {
  def : Method<Sphere_BroadcastOp, ?, (ins $input, $shape, $axes)>;
  def : Method<Sphere_ReshapeOp, (ins)>;
}

let transposed = Sphere_DiscoConvTransposeOp in
def : Method<Sphere_DiscoConvOp, (ins), (ins $input, $weight, Disco)>;
def : Method<Sphere_DiscoConvTransposeOp, ?, (ins $input, $weight, Disco)>;
let defaults = (ins "ResampleMode::Bilinear":$mode) in
def : Method<Sphere_ResampleOp, (ins $input, $from, $to, $mode)>;
def : Method<Sphere_IntegrateOp, (ins $input, $grid, $mean)>;
def : Method<Sphere_CrossEntropyOp, (ins $logits, $target, $axis)>;
def : Method<Sphere_LinearOp, (ins $input, $weight, $bias, $axis)>;
let types = (ins Poles:$pole_rows) in
def : Method<Sphere_PadOp, (ins $input, $amounts, $mode, $value), (ins $input, Pad)>;
def : Method<Sphere_ConvOp, (ins), (ins $input, $weight, Conv)>;
def : Method<Sphere_EinsumOp, (ins $equation, "*operands":$inputs), (ins $equation, $inputs)>;
def : Method<Sphere_SliceOp, (ins $input, $axis, $start, $stop, $step)>;
def : Method<Sphere_ConcatOp, (ins "parts":$inputs, $axis)>;
def : Method<Sphere_ReduceOp, (ins $kind, $input, $axes), (ins $kind, $input, $axes)>;

def : Method<Sphere_ShtOp, (ins), (ins $input, Harmonics, Analysis)>;
def : Method<Sphere_IshtOp, (ins "coefficients":$input, $grid), (ins $input, Harmonics)>;
foreach op = [Sphere_S2FftOp, Sphere_S2IfftOp, Sphere_So3FftOp, Sphere_So3IfftOp] in
  def : Method<op, (ins $input, $bandwidth), (ins $input, GroupFft)>;
foreach op = [Sphere_S2MmOp, Sphere_So3MmOp] in
  def : Method<op, (ins "x":$lhs, "y":$rhs)>;
let types = (ins S2Points:$points) in def : Method<Sphere_S2RftOp, (ins)>;
let types = (ins So3Points:$points) in def : Method<Sphere_So3RftOp, (ins)>;

def : Method<Sphere_KfacFactorOp, (ins), (ins $input, KfacFactor)>;
let cppComment = "`disco` is what the convolution itself was given." in
def : Method<Sphere_KfacDiscoFactorOp, (ins), (ins $input, Disco, $transposed, $position_weights)>;
def : Method<Sphere_KfacInverseOp, (ins "packed":$input, $damping, $eigen)>;
def : Method<Sphere_KfacUnpackOp, (ins "packed":$input)>;
