// Attention between two grids, over the whole sphere or over a cap around each point.

#ifndef SPHERE_ATTENTION_OPS_TD
#define SPHERE_ATTENTION_OPS_TD

include "dialect/model/ModelOps.td"

class Sphere_AttentionOp<string mnemonic, dag operands, dag clauses>
    : Sphere_ModelOp<mnemonic, [Sphere_AttentionOpInterface]> {
  let section = Sphere_FieldSection;
  let arguments = !con(
    (ins Sphere_FloatTensor:$query, Sphere_FloatTensor:$key, Sphere_FloatTensor:$value), operands,
    (ins Sphere_GridAttr:$from, Sphere_GridAttr:$to, DefaultValuedOptionalAttr<I64Attr, "1">:$heads,
         OptionalAttr<F64Attr>:$scale), clauses,
    // With `log_sums`, the result is that of `attend`, which has an axis for the heads.
    (ins Sphere_Internal<UnitAttr>:$log_sums));
  let extraClassDeclaration = [{
    PairsAttr getPairs();
  }];
}

def Sphere_GlobalAttentionOp
    : Sphere_AttentionOp<"attention", (ins Optional<Sphere_FloatTensor>:$mask), (ins)> {
  let summary = "Lets each point of one grid attend to all points of another";
  let description = [{
    This is the core of a transformer's layer. Each point `i` of the grid `to` has a query `q`, and
    each point `n` of the grid `from` has a key `k` and a value `v`. The result is a mean of the
    values, weighted by how well their keys match the query, and by the area `ω` that each point
    stands for in the [quadrature](glossary.md#quadrature) of `from`:

    $$
    y_i = \sum_n m_{in} P_{in} v_n, \qquad
    P_{in} = \frac{\omega_n \exp(\sigma \, q_i \cdot k_n)}{\sum_{n'} \omega_{n'} \exp(\sigma \, q_i \cdot k_{n'})}
    $$

    The query is `[..., C_k, nlat, nlon]` on `to`. The key is `[..., C_k, nlat, nlon]` and the value
    `[..., C_v, nlat, nlon]`, both on `from`. The result is `[..., C_v, nlat, nlon]` on `to`. All
    have the same leading axes, and the two grids can be any.

    | Clause | Default | Meaning |
    |---|---|---|
    | `heads` | 1 | Splits the channels into this many runs, each of which attends on its own. It must divide both `C_k` and `C_v`. |
    | `scale` | `1 / √(C_k / heads)` | The factor `σ` of the scores. |

    The optional mask `m` is for dropout, and is 1 if you leave it out. It multiplies the weights
    after they have been normalised. Its shape is `[..., heads]`, followed by the two extents of `to`
    and the two of `from`. The scores are not stored, unless you ask for the gradient of the mask.

    With four [`linear`](#spherelinear) ops around it, the op matches `AttentionS2` of
    torch-harmonics. [Attention on the sphere](../explanation/attention.md) shows the whole layer.

    ```mlir
    func.func @attend(%q: tensor<8x5x8xf32>, %k: tensor<8x9x16xf32>, %v: tensor<6x9x16xf32>)
        -> tensor<6x5x8xf32> {
      %y = sphere.attention %q, %k, %v from <equiangular, 9 x 16> to <legendre_gauss, 5 x 8> heads 2
          : tensor<8x5x8xf32>, tensor<8x9x16xf32>, tensor<6x9x16xf32> -> tensor<6x5x8xf32>
      return %y : tensor<6x5x8xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $query `,` $key `,` $value (`,` $mask^)? `from` $from `to` $to
    `` custom<AttentionClauses>($heads, $scale)}] # signature;
}

def Sphere_NeighbourhoodAttentionOp
    : Sphere_AttentionOp<"neighbourhood_attention", (ins), (ins OptionalAttr<F64Attr>:$cutoff)> {
  let summary = "Lets each point of one grid attend to the nearby points of another";
  let description = [{
    The op has the formula and the shapes of [`attention`](#sphereattention), and its clauses `heads`
    and `scale`, but no mask. Its sums run only over the points `n` whose distance from `i` is at most
    `1.001 cutoff`. Those points are the *neighbourhood* of `i`. The number of longitudes of one grid
    must be a whole multiple of that of the other. The op is the core of `NeighborhoodAttentionS2` of
    torch-harmonics.

    The `cutoff` is in radians. Its default is the widest gap between two adjacent rings of `to`, or
    of `from` if that grid has fewer longitudes.

    Where a neighbourhood is empty, the result is 0 and passes no gradient on, and sphere warns of
    it. A NaN or an infinity in a key or a value reaches only the points that have it in their
    neighbourhood.

    ```mlir
    func.func @smooth(%x: tensor<2x8x17x32xf32>) -> tensor<2x8x17x32xf32> {
      %y = sphere.neighbourhood_attention %x, %x, %x
          from <equiangular, 17 x 32> to <equiangular, 17 x 32> heads 4 cutoff 0.4
          : tensor<2x8x17x32xf32>, tensor<2x8x17x32xf32>, tensor<2x8x17x32xf32> -> tensor<2x8x17x32xf32>
      return %y : tensor<2x8x17x32xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $query `,` $key `,` $value `from` $from `to` $to
    `` custom<NeighbourhoodClauses>($heads, $scale, $cutoff)}] # signature;
}

#endif
