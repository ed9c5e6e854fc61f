// Internal attributes that name tables.

#ifndef SPHERE_RECIPE_ATTRIBUTES_TD
#define SPHERE_RECIPE_ATTRIBUTES_TD

include "dialect/sharding/Attributes.td"

def Sphere_FilterAttr : Sphere_Attr<"Filter", "filter"> {
  let summary = "The recipe of a DISCO table";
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

def Sphere_ProfileAttr : Sphere_Attr<"Profile", "profile"> {
  let summary = "The recipe of one value for each ring or longitude of a grid";
  let parameters = (ins "::sphere::tables::Profile":$profile, Sphere_GridAttr:$from,
                        Sphere_GridAttr:$to);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    tables::ProfileRecipe getValue() const {
      return {getProfile(), getFrom().getValue(), getTo().getValue()};
    }
  }];
}

def Sphere_ExactWeightsAttr : Sphere_Attr<"ExactWeights", "exact_weights"> {
  let summary = "The recipe of the matrices that stand for the weights in an exact analysis";
  let parameters = (ins Sphere_GridAttr:$grid);
  let assemblyFormat = "`<` $grid `>`";
}

def Sphere_PointsAttr : Sphere_Attr<"Points", "points"> {
  let summary = "The recipe of the Wigner functions at some rotations, three angles each";
  let parameters = (ins "int64_t":$bandwidth, "bool":$on_sphere, "::mlir::DenseF64ArrayAttr":$angles);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Sphere_RangeAttr : Sphere_Attr<"Range", "range"> {
  let summary = "Evenly spaced indices";
  let parameters = (ins "int64_t":$start, "int64_t":$step);
  let assemblyFormat = "`<` $start `step` $step `>`";
}

def Sphere_RunsAttr : Sphere_Attr<"Runs", "runs"> {
  let summary = "Indices as a start, a step and a count for each run";
  let description = [{
    A start of -1 reads nothing. With `shift`, boundaries between shards move by that much, so that
    each element stays on its rank.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$triples,
                        OptionalParameter<"std::optional<int64_t>">:$shift);
  let assemblyFormat = "`<` $triples (`shift` $shift^)? `>`";
  let builders = [AttrBuilder<(ins "const IndexRuns &":$runs, "std::optional<int64_t>":$shift)>];
  let genVerifyDecl = 1;
}

#endif
