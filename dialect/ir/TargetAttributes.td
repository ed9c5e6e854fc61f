// What a graph is compiled for, and how each of its kernels runs there.

#ifndef SPHERE_TARGET_ATTRIBUTES_TD
#define SPHERE_TARGET_ATTRIBUTES_TD

include "dialect/ir/RecipeAttributes.td"

def Sphere_BackEnd : Sphere_Enum<"BackEnd", "back end", ["Cpu", "Cuda"], ["cpu", "cuda"]>;

def Sphere_Rounding : Sphere_Enum<"Rounding", "precision of the factors of a product",
  ["Full", "Tf32", "Bf16"], ["full", "tf32", "bf16"]>;

def Sphere_Routine : Sphere_Enum<"Routine", "way to run a kernel",
  ["Loops", "Library", "Map", "Reduce", "Product", "Stencil", "StencilProduct", "Wigner"],
  ["loops", "library", "map", "reduce", "product", "stencil", "stencil_product", "wigner"]>;

class Sphere_Number : DefaultValuedParameter<"int64_t", "0">;
class Sphere_Flag : DefaultValuedParameter<"bool", "false">;
class Sphere_Numbers : OptionalParameter<"::mlir::DenseI64ArrayAttr">;

def Sphere_TargetAttr : Sphere_Attr<"Target", "target"> {
  let summary = "All that passes and emitters know of the machine; see docs/reference/schedules.md";
  let parameters = (ins EnumParameter<Sphere_BackEnd>:$back_end,
    Sphere_Number<>:$vector_bytes, Sphere_Number<>:$vector_registers,
    Sphere_Flag<>:$slow_far_cache, Sphere_Number<>:$arch,
    DefaultValuedParameter<"::sphere::Rounding", "Rounding::Full">:$precision,
    Sphere_Flag<>:$wide_indices);
  let assemblyFormat = [{
    `<` $back_end (`,` struct($vector_bytes, $vector_registers, $slow_far_cache, $arch, $precision,
    $wide_indices)^)? `>`
  }];
  let builders = [AttrBuilder<(ins "int64_t":$arch, "Rounding":$precision, "bool":$wideIndices), [{
    return $_get($_ctxt, BackEnd::Cuda, 0, 0, false, arch, precision, wideIndices);
  }]>];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether a kernel can keep a band of rings as it goes. Only then can a stencil take its
    /// features from a channel mix without storing them.
    bool streamsRings() const { return getBackEnd() == BackEnd::Cpu; }
    /// Whether kernels are made of vectors along the last axis, rather than of blocks of threads.
    bool hasVectors() const { return getVectorBytes() > 0; }
  }];
}

def Sphere_KernelScheduleAttr : Sphere_Attr<"KernelSchedule", "schedule"> {
  let summary = "The decisions on how one kernel runs; see docs/reference/schedules.md";
  let attrName = "sphere.kernel_schedule";
  let parameters = (ins EnumParameter<Sphere_Routine>:$routine, Sphere_Numbers<>:$tile,
    Sphere_Number<>:$lanes, Sphere_Number<>:$threads, Sphere_Numbers<>:$strips,
    Sphere_Numbers<>:$unread_orders);
  let assemblyFormat = [{
    `<` $routine (`,` struct($tile, $lanes, $threads, $strips, $unread_orders)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    llvm::ArrayRef<int64_t> getTileSizes() const {
      return getTile() ? getTile().asArrayRef() : llvm::ArrayRef<int64_t>();
    }
    /// The buffers of a kernel are its operands, and then its results.
    bool isInStrips(int64_t buffer) const {
      return getStrips() && llvm::is_contained(getStrips().asArrayRef(), buffer);
    }
  }];
}

#endif
