#ifndef SPHERE_SHARDING_ATTRIBUTES_TD
#define SPHERE_SHARDING_ATTRIBUTES_TD

include "dialect/ir/Attributes.td"

def Sphere_Collective : Sphere_Enum<"Collective", "kind of collective",
    ["Slice", "Halo", "AllToAll", "AllGather", "AllReduce", "ReduceScatter"],
    ["slice", "halo", "all_to_all", "all_gather", "all_reduce", "reduce_scatter"]>;

def Sphere_MeshAxesAttr : Sphere_Attr<"MeshAxes", "mesh_axes"> {
  let summary = "The names and sizes of a mesh's axes";
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$names,
                        ArrayRefParameter<"int64_t">:$sizes);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Sphere_SplitAttr : Sphere_Attr<"Split", "split"> {
  let summary = "How one axis of a tensor is shared out";
  let description = [{
    `held` is internal. Each of its lists gives one shard as the begins and ends of intervals, which
    may overlap those of other shards and need not cover the axis.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$axes,
                        ArrayRefParameter<"int64_t">:$boundaries,
                        ArrayRefParameter<"::mlir::DenseI64ArrayAttr">:$held);
  let hasCustomAssemblyFormat = 1;
}

def Sphere_ShardingAttr : Sphere_Attr<"Sharding", "sharding"> {
  let summary = "Which part of a tensor each rank holds";
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$mesh, ArrayRefParameter<"SplitAttr">:$splits,
                        ArrayRefParameter<"::mlir::StringAttr">:$partial,
                        "::sphere::Reduction":$reduction);
  let hasCustomAssemblyFormat = 1;
}

def Sphere_RouteAttr : Sphere_Attr<"Route", "route"> {
  let summary = "The change of sharding that a collective makes to a tensor of a global shape";
  let parameters = (ins EnumParameter<Sphere_Collective>:$kind, "::mlir::DenseI64ArrayAttr":$shape,
                        Sphere_ShardingAttr:$from, Sphere_ShardingAttr:$to);
  let assemblyFormat = "`<` $kind `of` $shape `from` $from `to` $to `>`";
}

def Sphere_ShardAttr : Sphere_Attr<"Shard", "shard"> {
  let summary = "The place of one rank's argument or result in the global tensor";
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$shape, "::mlir::DenseI64ArrayAttr":$offset,
                        "int64_t":$term, "int64_t":$terms, "int64_t":$replica);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
