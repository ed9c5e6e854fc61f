// This file defines the grids and bases that users write, and the keywords that clauses take.

#ifndef SPHERE_ATTRIBUTES_TD
#define SPHERE_ATTRIBUTES_TD

include "dialect/ir/Dialect.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

class Sphere_Attr<string name, string attrMnemonic> : AttrDef<Sphere_Dialect, name> {
  let mnemonic = attrMnemonic;
}

// The op reference leaves out these attributes, since users never write them in a graph, or do so
// only as a part of another attribute or op.
class Sphere_InternalAttr<string name, string attrMnemonic> : Sphere_Attr<name, attrMnemonic>;

class Sphere_Enum<string name, string summary, list<string> symbols, list<string> keywords>
    : I32Enum<name, summary,
              !foreach(i, !range(symbols), I32EnumCase<symbols[i], i, keywords[i]>)> {
  let cppNamespace = "::sphere";
}

def Sphere_Norm : Sphere_Enum<"Norm", "normalisation of a DISCO filter",
    ["None", "Nodal", "Mean", "Support", "Modal", "Geometric"],
    ["none", "nodal", "mean", "support", "modal", "geometric"]>;
def Sphere_Rules : Sphere_Enum<"Rules", "release of torch-harmonics whose numbers to give",
    ["V09", "V08"], ["v09", "v08"]>;
def Sphere_Algorithm : Sphere_Enum<"Algorithm", "DISCO algorithm",
    ["Direct", "Fourier"], ["direct", "fourier"]>;
def Sphere_Mix : Sphere_Enum<"Mix", "place of the channel mix relative to the stencil",
    ["Before", "After"], ["before", "after"]>;
def Sphere_ResampleMode : Sphere_Enum<"ResampleMode", "blend of two neighbours",
    ["Bilinear", "BilinearSpherical", "ShortestArc"],
    ["bilinear", "bilinear_spherical", "shortest_arc"]>;
def Sphere_Schedule : Sphere_Enum<"Schedule", "way to cross the boundaries between latitude shards",
    ["Halo", "ReduceScatter"], ["halo", "reduce_scatter"]>;
def Sphere_PadMode : Sphere_Enum<"PadMode", "source of the padding",
    ["Constant", "Reflect", "Replicate", "Circular", "Geodesic"],
    ["constant", "reflect", "replicate", "circular", "geodesic"]>;
def Sphere_HarmonicNorm : Sphere_Enum<"HarmonicNorm", "normalisation of the spherical harmonics",
    ["Ortho", "FourPi", "Schmidt"], ["ortho", "four_pi", "schmidt"]>;
def Sphere_Functions : Sphere_Enum<"Functions", "source of the Legendre or Wigner functions",
    ["Table", "Recurrence"], ["table", "recurrence"]>;
def Sphere_Reduction : Sphere_Enum<"Reduction", "kind of reduction",
    ["Sum", "Mean", "Product", "Max", "Min"], ["sum", "mean", "product", "max", "min"]>;

def Sphere_NormAttr : EnumAttr<Sphere_Dialect, Sphere_Norm, "norm">;
def Sphere_RulesAttr : EnumAttr<Sphere_Dialect, Sphere_Rules, "rules">;
def Sphere_AlgorithmAttr : EnumAttr<Sphere_Dialect, Sphere_Algorithm, "algorithm">;
def Sphere_MixAttr : EnumAttr<Sphere_Dialect, Sphere_Mix, "mix">;
def Sphere_ResampleModeAttr : EnumAttr<Sphere_Dialect, Sphere_ResampleMode, "resample_mode">;
def Sphere_ScheduleAttr : EnumAttr<Sphere_Dialect, Sphere_Schedule, "schedule"> {
  // The schedule of a kernel has the same mnemonic, so this one is parsed and printed by hand.
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}
def Sphere_PadModeAttr : EnumAttr<Sphere_Dialect, Sphere_PadMode, "pad_mode">;
def Sphere_HarmonicNormAttr : EnumAttr<Sphere_Dialect, Sphere_HarmonicNorm, "harmonic_norm">;
def Sphere_FunctionsAttr : EnumAttr<Sphere_Dialect, Sphere_Functions, "functions">;
def Sphere_ReductionAttr : EnumAttr<Sphere_Dialect, Sphere_Reduction, "reduction">;

def Sphere_GridAttr : Sphere_Attr<"Grid", "grid"> {
  let summary = "The points at which a field is sampled";
  let description = [{
    A [grid](glossary.md#grid) says at which points a field is sampled. `<legendre_gauss, 360 x 720>`
    has 360 [rings](glossary.md#ring), from north to south. Each ring has 720 evenly spaced points,
    which run east. [Grids](../explanation/grids.md) has pictures.

    The kind of the grid sets the [colatitude](glossary.md#colatitude) θ of each ring, and the
    [quadrature](glossary.md#quadrature). In the table, `H` is the number of rings, `j` counts them
    from 0, and `P` is a Legendre polynomial. The last column gives the highest degree of a
    polynomial in `cos θ` that the quadrature is sure to integrate exactly.

    | Kind | Rings | Quadrature | Exact to degree |
    |---|---|---|---|
    | `equiangular` | `θ = πj / (H − 1)` | Clenshaw-Curtis | `H − 1` |
    | `legendre_gauss` | The zeros of `P_H(cos θ)` | Gauss | `2H − 1` |
    | `lobatto` | The poles, and the zeros of `P'_{H−1}(cos θ)` | Lobatto | `2H − 3` |
    | `equiangular_trapezoidal` | `cos θ = 1 − 2j / (H − 1)` | Trapezoidal | 1 |
    | `cell_centred` | `θ = π(j + ½) / H` | Fejér's first rule | `H − 1` |
    | `equiangular_north_pole` | `θ = πj / H` | Fejér's second rule, in which the pole has the weight 0 | `H − 2` |

    The trapezoidal grid keeps its name from torch-harmonics, although its rings are evenly spaced
    in `cos θ` and not in θ. A `legendre_gauss` or `cell_centred` grid needs at least one ring, and
    the others need two. A grid has at most 16384 rings and 65536 longitudes.

    The rings start at longitude 0, unless the grid states its *first longitude* in degrees east, as
    in `<cell_centred, 180 x 360, first_longitude 0.5>`. If it states none, `sphere-run`
    [takes that of the input files](files.md#first-longitudes).

    On a [ring grid](../explanation/grids.md#ring-grids), the rings differ in length. A field then
    ends in one axis of all `P` points, where an op's description says `nlat, nlon`. The points go
    ring by ring from the north, and east within a ring. The transforms, the derivatives,
    `spectral_conv`, `integrate`, `squared_error` and `resample` take these grids.

    | Ring grid | Rings | Length of the ring `i`, counted from 0 at the nearer pole | `P` |
    |---|---|---|---|
    | `<reduced_gauss, [N₀, N₁, ...]>` | Those of `legendre_gauss` | As listed from the north, which is GRIB's key `pl` | Their sum |
    | `<octahedral, n>`, ECMWF's O`n` | `2n` of the same | `20 + 4i` | `4n (n + 9)` |
    | `<healpix, n>`, where `n` is the `nside` | `4n − 1` | `4 (i + 1)`, but at most `4n` | `12 n²` |
    | `<healpix_nested, n>`, for a power of two | The same | The same, but the points are in the nested order | `12 n²` |

    The rings of a reduced Gaussian grid start at longitude 0. Those of HEALPix start half a step
    east of it, except for every second ring of its equatorial belt. A ring grid takes no
    `first_longitude`.

    In an op, write a grid in the short form `<...>`, or by an alias as the example does. The long
    form `#sphere.grid<...>` cannot stand directly before an op's colon, because MLIR would read the
    type after the colon as part of the grid.

    ```mlir
    #fine = #sphere.grid<equiangular, 17 x 32>
    func.func @coarsen(%x: tensor<17x32xf32>) -> tensor<8x16xf32> {
      %y = sphere.resample %x from #fine to <legendre_gauss, 8 x 16> : tensor<17x32xf32> -> tensor<8x16xf32>
      return %y : tensor<8x16xf32>
    }
    ```
  }];
  let parameters = (ins AttrParameter<"::sphere::tables::Grid", "", "const ::sphere::tables::Grid &">:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    tables::GridKind getKind() const { return getValue().kind; }
    int64_t getNlat() const { return getValue().nlat; }
    int64_t getNlon() const { return getValue().nlon; }
    bool isRectangular() const { return getValue().isRectangular(); }
    /// Returns the number of axes that the grid takes in a field.
    int64_t getRank() const { return getValue().getRank(); }
    /// Returns the shape of a field with these leading axes.
    Shape getFieldShape(llvm::ArrayRef<int64_t> leading = {}) const {
      Shape shape(leading);
      llvm::append_range(shape, getValue().getShape());
      return shape;
    }
  }];
}

def Sphere_BasisAttr : Sphere_Attr<"Basis", "basis"> {
  let summary = "The basis functions of a DISCO filter";
  let description = [{
    The [filter](glossary.md#filter-basis-and-cutoff) of a DISCO convolution is a learned combination
    of `K` fixed functions, and the basis says which. In an op, write it as `<morlet, 3 x 3>`; for an
    alias, write `#sphere.basis<morlet, 3 x 3>`. It gives a kind and a shape `a x b`, which
    torch-harmonics calls `basis_type` and `kernel_shape`. The functions are those of
    torch-harmonics, in the same order. Neither `a` nor `b` may exceed 32.

    | Kind | Functions for the shape `a x b` | A single `a` means | `K` |
    |---|---|---|---|
    | `piecewise_linear` | Hat functions, with `a` nodes across the diameter of the filter and `b` around it | `a x 1` | `⌊a/2⌋ b + a mod 2` |
    | `harmonic` | Products of `a` southward and `b` eastward waves, under a window that fades to zero at the cutoff. Each has unit norm | `a x a` | `a b` |
    | `morlet` | The same functions, not normalised | `a x a` | `a b` |
    | `zernike` | The Zernike polynomials of the degrees below `a`. `b` is ignored | `a x 1` | `a (a + 1) / 2` |
    | `fourier_bessel` | Bessel functions up to order `b`, whose radial frequency is at most the `a`-th zero of `J_0` | `a x a` | 1, 6, 13 and 24 for a single `a` from 1 to 4 |

    For [a basis of your own](torch.md), `sphere.torch` writes `<sampled, K, "...">`. That form holds
    the values of the basis at the points that one layer needs, so it fits no other grids and no
    other cutoff. The interpreter does not run it.
  }];
  let parameters = (ins "::sphere::tables::BasisKind":$kind, "int64_t":$first, "int64_t":$second,
                        "::sphere::tables::BasisSamples":$samples);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    tables::Basis getValue() const { return {getKind(), getFirst(), getSecond(), getSamples()}; }
    int64_t getFunctionCount() const;
  }];
}

#endif
