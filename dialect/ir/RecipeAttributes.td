// A table is too large to keep in the IR, so an op holds only its recipe: the few numbers from which
// the runtime builds it. These internal attributes are those recipes, and the indices of a `gather`.

#ifndef SPHERE_RECIPE_ATTRIBUTES_TD
#define SPHERE_RECIPE_ATTRIBUTES_TD

include "dialect/sharding/Attributes.td"

def Sphere_FilterAttr : Sphere_InternalAttr<"Filter", "filter"> {
  let summary = "The recipe of the table of a DISCO stencil";
  let description = [{
    The basis is centred on the points of `centres`, and evaluated at the points of `samples`. With
    `through`, the table also includes a resampling of the input onto that grid.
  }];
  let parameters = (ins Sphere_GridAttr:$centres, Sphere_GridAttr:$samples, Sphere_BasisAttr:$basis,
                        EnumParameter<Sphere_Norm>:$norm, "::mlir::FloatAttr":$cutoff,
                        EnumParameter<Sphere_Rules>:$rules, "bool":$transposed,
                        OptionalParameter<"GridAttr">:$through);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    tables::DiscoFilter getValue() const;
  }];
}

def Sphere_PairsAttr : Sphere_InternalAttr<"Pairs", "pairs"> {
  let summary = "The pairs of a query and a key that meet in attention";
  let description = [{
    They are those within `1.001 cutoff` of each other, or all pairs if there is no cutoff.
  }];
  let parameters = (ins Sphere_GridAttr:$queries, Sphere_GridAttr:$keys,
                        OptionalParameter<"::mlir::FloatAttr">:$cutoff);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    tables::Pairing getValue(bool exchanged = false) const;
  }];
}

def Sphere_ProfileAttr : Sphere_InternalAttr<"Profile", "profile"> {
  let summary = "The recipe of a table with one value for each ring, longitude or point of a grid";
  let parameters = (ins "::sphere::tables::Profile":$profile, Sphere_GridAttr:$from,
                        Sphere_GridAttr:$to);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    tables::ProfileRecipe getValue() const {
      return {getProfile(), getFrom().getValue(), getTo().getValue()};
    }
  }];
}

def Sphere_ExactWeightsAttr : Sphere_InternalAttr<"ExactWeights", "exact_weights"> {
  let summary = "The recipe of the matrices that replace the quadrature in an `exact` analysis";
  let parameters = (ins Sphere_GridAttr:$grid);
  let assemblyFormat = "`<` $grid `>`";
}

def Sphere_PointsAttr : Sphere_InternalAttr<"Points", "points"> {
  let summary = "The recipe of the Wigner functions at a list of rotations, with three angles for each";
  let parameters = (ins "int64_t":$bandwidth, "bool":$on_sphere, "::mlir::DenseF64ArrayAttr":$angles);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Sphere_RangeAttr : Sphere_InternalAttr<"Range", "range"> {
  let summary = "Evenly spaced indices";
  let parameters = (ins "int64_t":$start, "int64_t":$step);
  let assemblyFormat = "`<` $start `step` $step `>`";
}

def Sphere_RunsAttr : Sphere_InternalAttr<"Runs", "runs"> {
  let summary = "Indices in evenly spaced runs, each given as a start, a step and a count";
  let description = [{
    A run that starts at -1 reads nothing. With `shift`, the boundaries between shards move by that
    many entries, so that each element stays on its rank.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$triples,
                        OptionalParameter<"std::optional<int64_t>">:$shift);
  let assemblyFormat = "`<` $triples (`shift` $shift^)? `>`";
  let builders = [AttrBuilder<(ins "const IndexRuns &":$runs, "std::optional<int64_t>":$shift)>];
  let genVerifyDecl = 1;
}

#endif
