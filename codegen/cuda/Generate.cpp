#include "codegen/cuda/Generate.h"

#include "codegen/cuda/Elements.h"
#include "codegen/plan/TriangleSteps.h"
#include "dialect/analysis/Tiling.h"
#include "passes/Passes.h"
#include "passes/fusion/cuda/KernelForms.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

constexpr int64_t kMapThreads = 256;
/// The 4096 bytes of a launch's parameters.
constexpr size_t kMaxParameters = 512;

GeneratedStep generateMap(Spec spec) {
  Value root = spec.getKernel().getRoot()->getResult(0);
  int64_t width = getPackWidth(getElementType(root), countElements(root));
  int64_t packs = countElements(root) / width;
  Elements function(spec);
  Index pack = function.addIndex("pack", packs);
  Points points;
  for (int64_t i = 0; i < width; ++i)
    points.push_back(function.split(pack * width + i, getShape(root)));
  function.write(root, points, function.read(root, points));
  spec.set("kPacks", packs);
  spec.addMember(function.print("compute"));
  return std::move(spec).finish("Map.cuh", "map", divideCeilSigned(packs, kMapThreads), kMapThreads,
                                " in packs of " + std::to_string(width));
}

runtime::LibraryCall findLibraryCall(KernelOp kernel, const Options &options) {
  Operation *root = kernel.getRoot();
  if (auto dft = dyn_cast<DftOp>(root))
    return runtime::FftCall{dft.getPoints().back(),
                            ShapedType::getNumElements(dft.getPoints().drop_back()),
                            toElementType(getElementType(dft)), dft.getReal(), dft.getInverse()};
  auto contraction = dyn_cast<ContractOp>(root);
  if (!contraction || listPrimitives(kernel).size() > 1 || getWritten(kernel) != kernel)
    return {};
  std::optional<runtime::ProductCall> product = findLibraryProduct(contraction);
  if (!product)
    return {};
  product->precision =
      product->element == ElementType::F64 ? runtime::ProductPrecision::Full : options.precision;
  return *product;
}

GeneratedStep generateStep(KernelOp kernel, const Options &options) {
  if (runtime::LibraryCall call = findLibraryCall(kernel, options); call.index() != 0)
    return {.step = {.call = call}};
  if (std::optional<runtime::TriangleCall> call = findTriangleCall(kernel))
    return generateForCuda(*call);
  Spec spec(kernel, options);
  SmallVector<Operation *> anchors = listPrimitives(kernel);
  llvm::erase_if(anchors, isPointwise);
  if (anchors.empty())
    return generateMap(std::move(spec));
  if (auto stencil = dyn_cast<BandedOp>(anchors.front()))
    return generateDisco(std::move(spec), stencil, anchors.back());
  if (auto sum = dyn_cast<OuterSumOp>(anchors.front()))
    return generateOuterSum(std::move(spec), sum);
  if (auto wigner = dyn_cast<WignerOp>(anchors.front()))
    return generateWigner(std::move(spec), wigner);
  if (auto reduction = dyn_cast<MapReduceOp>(anchors.front()))
    return generateReduction(std::move(spec), reduction);
  return generateContraction(std::move(spec), cast<ContractOp>(anchors.front()));
}

/// A graph may come with kernels of its own, which fusion did not form.
bool hasKnownForm(KernelOp kernel) {
  SmallVector<Operation *> ops = listPrimitives(kernel);
  SmallVector<Operation *> anchors = ops;
  llvm::erase_if(anchors, isPointwise);
  if (anchors.empty())
    return true;
  if (anchors.size() > (getFusedStencil(anchors.back()) ? 2 : 1) ||
      isa<FftOp, ColumnFftOp>(anchors[0]) || (isa<DftOp>(anchors[0]) && ops.size() > 1))
    return false;
  for (Operation *op = anchors.back(); op != kernel.getRoot(); op = *op->user_begin())
    if (!llvm::all_equal(op->getUsers()) || !canFinish(*op->user_begin(), op->getResult(0)))
      return false;
  return true;
}

} // namespace

FailureOr<GeneratedStep> generate(KernelOp kernel, const Options &options) {
  if (!findTriangleCall(kernel) && failed(verifyNoTriangles(kernel)))
    return failure();
  if (!hasKnownForm(kernel))
    return kernel.emitOpError("has no form that CUDA runs; compile the graph from its model ops");
  for (Operation *op : listPrimitives(kernel))
    if (llvm::any_of(op->getOperands(), [](Value operand) { return countElements(operand) == 0; }))
      return op->emitOpError("cannot be generated for an empty operand");
  GeneratedStep generated = generateStep(kernel, options);
  if (generated.step.itemCount > INT32_MAX)
    return kernel.emitError() << "the result needs " << generated.step.itemCount
                              << " blocks, but a GPU launches at most " << INT32_MAX;
  if (size_t count = kernel.getNumOperands() + 1 + generated.tables.size(); count > kMaxParameters)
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
