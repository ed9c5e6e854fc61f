// Internal ops that move tensors between ranks.

#ifndef SPHERE_COLLECTIVE_OPS_TD
#define SPHERE_COLLECTIVE_OPS_TD

include "dialect/sharding/Attributes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sphere_CollectiveOp : Sphere_Op<"collective", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Gives a tensor another sharding";
  let description = [{
    Each rank receives the elements that it lacks from the ranks that hold them, and adds up partial
    sums in the order of the ranks. The kind only names the pattern; a `slice` sends nothing.
    `pinned` marks a user's `reshard`. Neighbours of one `batch` travel in the same messages.
  }];
  let arguments = (ins Sphere_Tensor:$input, Sphere_RouteAttr:$route, UnitAttr:$pinned,
                       OptionalAttr<I64Attr>:$batch);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = [{
    (`pinned` $pinned^)? (`batch` $batch^)? $input $route attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool isLocal() { return getRoute().getKind() == Collective::Slice; }
  }];
}

def Sphere_StartOp : Sphere_Op<"start"> {
  let summary = "Starts the messages of some collectives, one route for each operand";
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs,
                       TypedArrayAttrBase<Sphere_RouteAttr, "routes">:$routes);
  let results = (outs NoneType:$token);
  let assemblyFormat = "$inputs $routes attr-dict `:` type($inputs)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    RouteAttr getRoute(size_t index) { return llvm::cast<RouteAttr>(getRoutes()[index]); }
  }];
}

def Sphere_WaitOp : Sphere_Op<"wait"> {
  let summary = "Gives the results of a `start`, once its messages are through";
  let description = [{
    In one rank's program, a result is empty if the rank receives nothing for it.
  }];
  let arguments = (ins NoneType:$token);
  let results = (outs Variadic<Sphere_Tensor>:$tensors);
  let assemblyFormat = "$token attr-dict `:` type($tensors)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    StartOp getStart() { return getToken().getDefiningOp<StartOp>(); }
  }];
}

def Sphere_AssembleOp : Sphere_Op<"assemble", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Joins the pieces of each rank's shard along one axis, without copying them";
  let description = [{
    The kernel that computes a piece writes it straight to its place in the result.
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$pieces, I64Attr:$axis);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = "$pieces `axis` $axis attr-dict `:` type($pieces) `->` type($result)";
  let hasVerifier = 1;
}

#endif
