#include "codegen/plan/TriangleSteps.h"

#include "dialect/model/Triangles.h"

using namespace mlir;

namespace sphere {

using Kind = runtime::TriangleCall::Kind;

std::optional<runtime::TriangleCall> findTriangleCall(KernelOp kernel) {
  Operation *root = kernel.getRoot();
  if (!isa<PackOp, KfacUnpackOp, KfacInverseOp>(root))
    return std::nullopt;
  Kind kind = isa<PackOp>(root) ? Kind::Pack : Kind::Unpack;
  if (auto inverse = dyn_cast<KfacInverseOp>(root))
    kind = inverse.getEigen() ? Kind::EigenInverse : Kind::CholeskyInverse;
  ArrayRef<int64_t> packed =
      getShape(kind == Kind::Pack ? kernel.getRootResult() : kernel.getOperand(0));
  return {{kind, packed[0], findTriangleOrder(packed[1]),
           toElementType(getElementType(kernel.getRootResult()))}};
}

GeneratedStep generateTriangleKernel(const runtime::TriangleCall &call) {
  int64_t threads = std::min<int64_t>(256, llvm::divideCeilSigned(call.order, 32) * 32);
  std::string parameters = "const T *input, T *result";
  std::string work = call.kind == Kind::Pack ? "pack(input, result)" : "unpack(input, result)";
  if (call.inverts()) {
    parameters = "const T *input, const T *dampings, T *result, double *matrices,\n"
                 "    const double *values, const int *statuses, long long isSolved";
    work = std::string("invert<") + (call.kind == Kind::EigenInverse ? "true" : "false") +
           ">(input, dampings, result, matrices, values, statuses, isSolved)";
  }
  GeneratedStep generated{
      .step = {.itemCount = call.count * call.order, .blockThreads = threads, .call = call}};
  llvm::raw_string_ostream(generated.kernel.text)
      << "#include \"Triangles.cuh\"\n\nusing T = "
      << (call.element == ElementType::F64 ? "double" : "float")
      << ";\n\nextern \"C\" __global__ void __launch_bounds__(" << threads
      << ") sphere_kernel(\n    " << parameters << ") {\n  Triangles<T, " << call.count << ", "
      << call.order << ", " << threads << ">()." << work << ";\n}\n";
  return generated;
}

} // namespace sphere
