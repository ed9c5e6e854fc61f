// These attributes describe the mesh of ranks, and how a tensor is shared out among them.

#ifndef SPHERE_SHARDING_ATTRIBUTES_TD
#define SPHERE_SHARDING_ATTRIBUTES_TD

include "dialect/ir/Attributes.td"

def Sphere_Collective : Sphere_Enum<"Collective", "kind of collective",
    ["Slice", "Halo", "AllToAll", "AllGather", "AllReduce", "ReduceScatter"],
    ["slice", "halo", "all_to_all", "all_gather", "all_reduce", "reduce_scatter"]>;

def Sphere_MeshAxesAttr : Sphere_InternalAttr<"MeshAxes", "mesh_axes"> {
  let summary = "The names and sizes of a mesh's axes";
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$names,
                        ArrayRefParameter<"int64_t">:$sizes);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Sphere_SplitAttr : Sphere_InternalAttr<"Split", "split"> {
  let summary = "How one axis of a tensor is shared out";
  let description = [{
    This is one entry of a sharding. Users may give `boundaries` or `byWork`, but only passes set
    `held`. Each list in `held` describes one shard, by the begins and ends of its intervals. Those
    may overlap the intervals of other shards, as a halo does, and need not cover the axis.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$axes,
                        ArrayRefParameter<"int64_t">:$boundaries,
                        ArrayRefParameter<"::mlir::DenseI64ArrayAttr">:$held, "bool":$byWork);
  let builders = [AttrBuilder<(ins "::llvm::ArrayRef<::mlir::StringAttr>":$axes,
      "::llvm::ArrayRef<int64_t>":$boundaries, "::llvm::ArrayRef<::mlir::DenseI64ArrayAttr>":$held), [{
    return get($_ctxt, axes, boundaries, held, false);
  }]>];
  let hasCustomAssemblyFormat = 1;
}

def Sphere_ShardingAttr : Sphere_Attr<"Sharding", "sharding"> {
  let summary = "Which part of a tensor each rank holds";
  let description = [{
    A [sharding](glossary.md#shard-and-sharding) names a [mesh](#spheremesh), and then has one entry
    for each axis of the tensor. Give it to an argument or a result as the attribute
    `sphere.sharding`, or to a value inside the graph with [`reshard`](#spherereshard).

    | Entry | The axis of the tensor is |
    |---|---|
    | `{}` | Whole on every rank. |
    | `{polar}` | Split evenly along the mesh axis `polar`. If `n` entries go to `P` shards, the first `n mod P` shards have one more than the others. |
    | `{polar at [0, 3, 6, 10]}` | Split at these boundaries. They rise from 0 to the extent of the axis, may repeat, and number one more than the shards. |
    | `{polar by work}` | The orders of harmonic coefficients, [split so that each shard has the same work](sharding.md#orders-split-by-work) in a transform. |
    | `{polar, azimuth}` | Split into one shard for each pair of positions on those mesh axes, numbered with `azimuth` fastest. This form takes `at` and `by work` too. |

    A sharding may name each mesh axis only once, and the tensor is repeated along those that it
    does not name. If `, partial {batch}` follows the list of entries, the tensor is instead a
    [partial sum](glossary.md#partial-sum): its value is the sum of what the ranks along `batch` hold.

    ```mlir
    sphere.mesh @mesh <batch = 2, polar = 3>
    #bands = #sphere.sharding<@mesh, [ {batch}, {polar at [0, 2, 7, 9]}, {} ]>
    !fields = tensor<4x9x16xf32>
    func.func @square(%x: !fields {sphere.sharding = #bands}) -> (!fields {sphere.sharding = #bands}) {
      %y = arith.mulf %x, %x : !fields
      return %y : !fields
    }
    ```
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$mesh, ArrayRefParameter<"SplitAttr">:$splits,
                        ArrayRefParameter<"::mlir::StringAttr">:$partial,
                        "::sphere::Reduction":$reduction,
    // Only passes set `patches`. They are those of `Layout`, with four numbers for each.
                        ArrayRefParameter<"::mlir::DenseI64ArrayAttr">:$patches);
  let builders = [AttrBuilder<(ins "::mlir::FlatSymbolRefAttr":$mesh, "::llvm::ArrayRef<SplitAttr>":$splits,
      "::llvm::ArrayRef<::mlir::StringAttr>":$partial, "::sphere::Reduction":$reduction), [{
    return get($_ctxt, mesh, splits, partial, reduction, {});
  }]>];
  let hasCustomAssemblyFormat = 1;
}

def Sphere_RouteAttr : Sphere_InternalAttr<"Route", "route"> {
  let summary = "The change of sharding that a collective makes to a tensor of a global shape";
  let parameters = (ins EnumParameter<Sphere_Collective>:$kind, "::mlir::DenseI64ArrayAttr":$shape,
                        Sphere_ShardingAttr:$from, Sphere_ShardingAttr:$to);
  let assemblyFormat = "`<` $kind `of` $shape `from` $from `to` $to `>`";
}

def Sphere_ShardAttr : Sphere_InternalAttr<"Shard", "shard"> {
  let summary = "The place of one rank's argument or result in the global tensor";
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$shape, "::mlir::DenseI64ArrayAttr":$offset,
                        "int64_t":$term, "int64_t":$terms, "int64_t":$replica);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
