// The CPU back end generates a kernel by asking each primitive for blocks of its result, through
// this interface. Primitives.cpp attaches it to the ops as external models.

include "mlir/IR/OpBase.td"

def Sphere_BlockSourceInterface : OpInterface<"BlockSource"> {
  let cppNamespace = "::sphere::cpu";
  let description = "A CPU kernel can compute blocks of this op, in the forms of BlockEmitter.h.";
  let methods = [
    InterfaceMethod<"Returns the block as vectors that are computed on demand.",
      "::sphere::cpu::Rows", "read", (ins "BlockEmitter &":$blocks, "const Box &":$box)>,
    InterfaceMethod<"Returns the block as strided memory.",
      "::sphere::cpu::Memory", "locate", (ins "BlockEmitter &":$blocks, "const Box &":$box)>,
    InterfaceMethod<"Writes the block to `destination`.", "void", "store",
      (ins "BlockEmitter &":$blocks, "const Box &":$box, "const Memory &":$destination)>,
    InterfaceMethod<"Returns why no code can be generated for this op, or an empty string.",
      "::llvm::StringRef", "findObstacle">
  ];
}
