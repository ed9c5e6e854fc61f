// These attributes record what a graph is compiled for, and how each of its kernels runs there.

#ifndef SPHERE_TARGET_ATTRIBUTES_TD
#define SPHERE_TARGET_ATTRIBUTES_TD

include "dialect/ir/RecipeAttributes.td"

def Sphere_BackEnd : Sphere_Enum<"BackEnd", "back end", ["Cpu", "Cuda"], ["cpu", "cuda"]>;

// Each value permits what those before it do.
def Sphere_Rounding : Sphere_Enum<"Rounding", "precision of the factors of a product",
  ["Full", "High", "Tf32", "Bf16"], ["full", "high", "tf32", "bf16"]>;

def Sphere_MatrixUnit : Sphere_Enum<"MatrixUnit", "set of instructions for products in bf16",
  ["None", "Avx512Bf16", "Amx"], ["none", "avx512_bf16", "amx"]>;

def Sphere_Routine : Sphere_Enum<"Routine", "way to run a kernel",
  ["Loops", "Library", "Map", "Reduce", "Product", "Stencil", "StencilProduct", "Wigner", "Transpose",
   "Attention"],
  ["loops", "library", "map", "reduce", "product", "stencil", "stencil_product", "wigner", "transpose",
   "attention"]>;

def Sphere_RoundingAttr : EnumAttr<Sphere_Dialect, Sphere_Rounding, "rounding">;

class Sphere_Number : DefaultValuedParameter<"int64_t", "0">;
class Sphere_Flag : DefaultValuedParameter<"bool", "false">;
class Sphere_Numbers : OptionalParameter<"::mlir::DenseI64ArrayAttr">;

def Sphere_CardAttr : Sphere_InternalAttr<"Card", "card"> {
  let summary = "The figures of a GPU from which the compiler predicts times";
  let parameters = (ins "int64_t":$arch, "int64_t":$multiprocessors, "int64_t":$megahertz,
                        "int64_t":$gigabytes_per_second);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Sphere_TargetAttr : Sphere_InternalAttr<"Target", "target"> {
  let summary = "The machine that a module is compiled for";
  let description = [{
    This is all that the passes and the back ends know of the machine. docs/reference/schedules.md
    explains the fields.
  }];
  let parameters = (ins EnumParameter<Sphere_BackEnd>:$back_end,
    Sphere_Number<>:$vector_bytes, Sphere_Number<>:$vector_registers,
    Sphere_Flag<>:$slow_far_cache,
    DefaultValuedParameter<"::sphere::MatrixUnit", "MatrixUnit::None">:$matrix_unit,
    Sphere_Number<>:$arch,
    DefaultValuedParameter<"::sphere::Rounding", "Rounding::Full">:$precision,
    Sphere_Flag<>:$wide_indices, OptionalParameter<"CardAttr">:$card);
  let assemblyFormat = [{
    `<` $back_end (`,` struct($vector_bytes, $vector_registers, $slow_far_cache, $matrix_unit, $arch,
    $precision, $wide_indices, $card)^)? `>`
  }];
  let builders = [AttrBuilder<(ins "int64_t":$arch, "Rounding":$precision, "bool":$wideIndices,
                                   CArg<"CardAttr", "{}">:$card), [{
    return $_get($_ctxt, BackEnd::Cuda, 0, 0, false, MatrixUnit::None, arch, precision, wideIndices,
                 card);
  }]>];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Returns whether kernels work on vectors along the last axis, and not in blocks of threads.
    bool hasVectors() const { return getVectorBytes() > 0; }
    bool isCuda() const { return getBackEnd() == BackEnd::Cuda; }
  }];
}

def Sphere_KernelScheduleAttr : Sphere_InternalAttr<"KernelSchedule", "schedule"> {
  let summary = "How one kernel runs on the target";
  let description = [{
    docs/reference/schedules.md explains the routines and their fields.
  }];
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
    /// Returns whether a buffer is stored one vector of columns after the other. The buffers of a
    /// kernel are numbered through its operands and then its results.
    bool isInStrips(int64_t buffer) const {
      return getStrips() && llvm::is_contained(getStrips().asArrayRef(), buffer);
    }
  }];
}

#endif
