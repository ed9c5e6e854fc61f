#include "codegen/cuda/Generate.h"

#include "codegen/cuda/Elements.h"
#include "codegen/plan/TriangleSteps.h"
#include "dialect/analysis/Kernels.h"
#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

#include "codegen/Emission.cpp.inc"

namespace sphere::cuda {
namespace {

/// The 4096 bytes of a launch's parameters.
constexpr size_t kMaxParameters = 512;

GeneratedStep generateMap(Spec spec) {
  Value root = spec.getKernel().getYielded().back();
  int64_t width = spec.getSchedule().getLanes();
  int64_t threads = spec.getSchedule().getThreads();
  int64_t packs = countElements(root) / width;
  Elements function(spec);
  Index pack = function.addIndex("pack", packs);
  Points points;
  for (int64_t i = 0; i < width; ++i)
    points.push_back(function.split(pack * width + i, getShape(root)));
  // All results are computed before any of them replaces an operand.
  auto results = llvm::map_to_vector(spec.getKernel().getYielded(),
                                     [&](Value value) { return function.read(value, points); });
  for (auto [number, names] : llvm::enumerate(results))
    function.store(number, points, names);
  spec.set("kPacks", packs);
  spec.addMember(function.print("compute"));
  return std::move(spec).finish("Map.cuh", "map", divideCeilSigned(packs, threads), threads,
                                " in packs of " + std::to_string(width));
}

template <typename Op>
  requires llvm::is_one_of<Op, PackOp, KfacUnpackOp, KfacInverseOp>::value
GeneratedStep generateAround(Spec spec, Op) {
  return generateTriangleKernel(*findTriangleCall(spec.getKernel()));
}

template <typename Op>
  requires requires(Spec spec, Op op) { generateAround(std::move(spec), op); }
struct AnchorModel : Anchor::ExternalModel<AnchorModel<Op>, Op> {
  GeneratedStep generate(Operation *op, Spec &spec) const {
    return generateAround(std::move(spec), cast<Op>(op));
  }
};

template <typename Op>
  requires requires(Elements code, Op op, Points points) { code.readOp(op, points); }
struct ElementModel : ElementSource::ExternalModel<ElementModel<Op>, Op> {
  Names read(Operation *op, Elements &code, ArrayRef<Point> points) const {
    return code.readOp(cast<Op>(op), points);
  }
};

} // namespace

void registerEmitter(DialectRegistry &registry) {
  attachModels<AnchorModel>(registry);
  attachModels<ElementModel>(registry);
}

FailureOr<GeneratedStep> generate(KernelOp kernel, TargetAttr target) {
  for (Operation *op : listPrimitives(kernel))
    if (isPointwise(op) ? !isa<ElementSource>(op) : !isa<Anchor>(op))
      return kernel.emitOpError("has no form that CUDA runs; compile the graph from its model ops");
  Spec spec(kernel, target);
  SmallVector<Operation *> anchors = listAnchors(kernel);
  GeneratedStep generated = !anchors.empty() ? cast<Anchor>(anchors.front()).generate(spec)
                            : kernel.getScheduleAttr().getRoutine() == Routine::Transpose
                                ? generateTransposition(std::move(spec))
                                : generateMap(std::move(spec));
  if (generated.step.itemCount > INT32_MAX)
    return kernel.emitError() << "the result needs " << generated.step.itemCount
                              << " blocks, but a GPU launches at most " << INT32_MAX;
  if (int64_t most = Roofline(target).getSharedBytes(); generated.step.scratchBytes > most)
    return emitError(anchors.back()->getLoc())
           << "a block needs " << generated.step.scratchBytes
           << " bytes of shared memory, but this GPU has " << most
           << "; use fewer degrees, a coarser grid, f32 or the target cpu";
  if (size_t count = kernel.getNumOperands() + kernel.getNumResults() + generated.tables.size();
      count > kMaxParameters)
    return kernel.emitError() << "one step reads " << count - 1
                              << " tensors, but a GPU kernel takes at most " << kMaxParameters - 1;
  return generated;
}

std::string getCopyKernel() {
  return "#include \"CopyBlocks.cuh\"\n\nextern \"C\" __global__ void "
         "__launch_bounds__(kCopyThreads)\n"
         "sphere_kernel(const __grid_constant__ Copies copies) {\n  copyBlocks(copies);\n}\n";
}

std::span<const runtime::cuda::Header> getTemplates() {
  static constexpr auto kTemplates = std::to_array<runtime::cuda::Header>({
#include "codegen/CudaTemplates.inc"
  });
  return kTemplates;
}

} // namespace sphere::cuda
