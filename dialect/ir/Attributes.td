#ifndef SPHERE_ATTRIBUTES_TD
#define SPHERE_ATTRIBUTES_TD

include "dialect/ir/Dialect.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

class Sphere_Attr<string name, string attrMnemonic> : AttrDef<Sphere_Dialect, name> {
  let mnemonic = attrMnemonic;
}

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
  // The schedule of a kernel has the same mnemonic.
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}
def Sphere_PadModeAttr : EnumAttr<Sphere_Dialect, Sphere_PadMode, "pad_mode">;
def Sphere_HarmonicNormAttr : EnumAttr<Sphere_Dialect, Sphere_HarmonicNorm, "harmonic_norm">;
def Sphere_FunctionsAttr : EnumAttr<Sphere_Dialect, Sphere_Functions, "functions">;
def Sphere_ReductionAttr : EnumAttr<Sphere_Dialect, Sphere_Reduction, "reduction">;

def Sphere_GridAttr : Sphere_Attr<"Grid", "grid"> {
  let summary = "A latitude-longitude grid";
  let description = [{
    `#sphere.grid<legendre_gauss, 360 x 720>` has 360 rings from north to south, each of 720
    points that start at longitude 0 and run east. With `H` rings, ring `j` has the colatitude θ:

    | Kind | θ | Quadrature | Exact to degree |
    |---|---|---|---|
    | `equiangular` | `πj / (H − 1)` | Clenshaw-Curtis | `H − 1` |
    | `legendre_gauss` | zeros of `P_H(cos θ)` | Gauss | `2H − 1` |
    | `lobatto` | the poles and the zeros of `P'_{H−1}(cos θ)` | Lobatto | `2H − 3` |
    | `equiangular_trapezoidal` | `cos θ = 1 − 2j / (H − 1)` | trapezoidal | 1 |
    | `cell_centred` | `π(j + ½) / H` | Fejér's first rule | `H − 1` |
    | `equiangular_north_pole` | `πj / H` | Fejér's second rule; the pole has weight 0 | `H − 2` |

    The trapezoidal grid keeps its name from torch-harmonics, although it is even in `cos θ`.
    Gauss and cell-centred grids need one ring and the others two. A grid has at most 16384 rings
    and 65536 longitudes.
  }];
  let parameters = (ins "::sphere::tables::GridKind":$kind, "int64_t":$nlat, "int64_t":$nlon);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    tables::Grid getValue() const { return {getKind(), getNlat(), getNlon()}; }
  }];
}

def Sphere_BasisAttr : Sphere_Attr<"Basis", "basis"> {
  let summary = "The `K` functions of which a DISCO filter is a combination";
  let description = [{
    `#sphere.basis<morlet, 3 x 3>` gives the kind and the `kernel_shape` of torch-harmonics,
    whose functions these are, in the same order. Each extent is at most 32.

    | Kind | `a x b` | A single `a` means | `K` |
    |---|---|---|---|
    | `piecewise_linear` | nodes across the diameter, and around | `a x 1` | `⌊a/2⌋ b + a mod 2` |
    | `harmonic` | windowed waves southward and eastward, of unit norm | `a x a` | `a b` |
    | `morlet` | the same, not normalised | `a x a` | `a b` |
    | `zernike` | degrees below `a`; `b` is ignored | `a x 1` | `a (a + 1) / 2` |
    | `fourier_bessel` | up to zero `a` of `J_0`, and order `b` | `a x a` | 1, 6, 13, 24 for 1 to 4 |

    `<sampled, K, "...">` is what `sphere.torch` writes for [a basis of your own](torch.md). It holds that
    basis at the points of one layer's grids and cutoff, and fits no other. The interpreter does not run it.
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
