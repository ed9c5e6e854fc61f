// These internal ops move tensors between ranks. The sharding passes insert them.

#ifndef SPHERE_COLLECTIVE_OPS_TD
#define SPHERE_COLLECTIVE_OPS_TD

include "dialect/sharding/Attributes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sphere_CollectiveOp : Sphere_InternalOp<"collective", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Gives a tensor another sharding, by exchanging messages";
  let description = [{
    Each rank receives the elements that it lacks from the ranks that hold them, and adds up partial
    sums in the order of the ranks. The two shardings of the route decide the messages. Its kind only
    names their pattern, and one of the kind `slice` sends nothing.

    `pinned` marks a collective that comes from a user's `reshard`. Consecutive collectives with the
    same `batch` travel in the same messages.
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

def Sphere_StartOp : Sphere_InternalOp<"start"> {
  let summary = "Starts the messages of some collectives, with one route for each operand";
  let arguments = (ins Variadic<Sphere_Tensor>:$inputs,
                       TypedArrayAttrBase<Sphere_RouteAttr, "routes">:$routes);
  let results = (outs NoneType:$token);
  let assemblyFormat = "$inputs $routes attr-dict `:` type($inputs)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    RouteAttr getRoute(size_t index) { return llvm::cast<RouteAttr>(getRoutes()[index]); }
  }];
}

def Sphere_WaitOp : Sphere_InternalOp<"wait"> {
  let summary = "Waits for the messages of a `start`, and gives the tensors that they brought";
  let description = [{
    In the program of one rank, a result is empty if the rank receives nothing for it.
  }];
  let arguments = (ins NoneType:$token);
  let results = (outs Variadic<Sphere_Tensor>:$tensors);
  let assemblyFormat = "$token attr-dict `:` type($tensors)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    StartOp getStart() { return getToken().getDefiningOp<StartOp>(); }
  }];
}

def Sphere_AssembleOp : Sphere_InternalOp<"assemble", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Joins the pieces of each rank's shard along one axis, without copying them";
  let description = [{
    The pieces come from `sphere-overlap-collectives`, or from the slabs and bands of
    `sphere-call-cublas`. The kernel that computes a piece writes it straight to its place in the
    result.
  }];
  let arguments = (ins Variadic<Sphere_Tensor>:$pieces, I64Attr:$axis);
  let results = (outs Sphere_Tensor:$result);
  let assemblyFormat = "$pieces `axis` $axis attr-dict `:` type($pieces) `->` type($result)";
  let hasVerifier = 1;
}

#endif
