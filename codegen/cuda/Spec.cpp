#include "codegen/cuda/Spec.h"

#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Tiling.h"
#include "dialect/analysis/Updates.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/fusion/cuda/KernelForms.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace sphere::cuda {

Spec::Spec(KernelOp kernel, TargetAttr target) : kernel(kernel), target(target) {
  auto add = [&](const std::string &name, Value tensor) {
    Type element = getElementType(tensor);
    buffers.push_back(
        {name, spellStoredType(element).str(), countElements(tensor), getWidest(element)});
  };
  for (auto [number, operand] : llvm::enumerate(kernel.getInputs()))
    add("operand" + std::to_string(number), operand);
  for (OpResult result : getWritten(kernel)->getResults())
    add("result" + (result.getResultNumber() ? std::to_string(result.getResultNumber()) : ""),
        result);
}

Spec::Buffer Spec::addTable(const std::string &name, const tables::Recipe &recipe, StringRef type,
                            int64_t elementBytes) {
  if (auto found = std::ranges::find(buffers, name, &Buffer::name); found != buffers.end())
    return *found;
  generated.tables.push_back(recipe);
  return buffers.emplace_back(name, type.str(), tables::getTableBytes(recipe) / elementBytes,
                              16 / elementBytes, /*isTable=*/true);
}

Spec::Buffer Spec::addIntegers(const std::string &name, ArrayRef<int64_t> values, bool areWide) {
  int64_t elementBytes = areWide ? 8 : 4;
  std::string bytes;
  for (int64_t value : values) {
    auto narrow = int32_t(value);
    bytes.append(areWide ? reinterpret_cast<char *>(&value) : reinterpret_cast<char *>(&narrow),
                 elementBytes);
  }
  bytes.resize(llvm::alignTo(bytes.size(), 16));
  return addTable(name, {tables::BlobRecipe{std::move(bytes)}, ElementType::F32},
                  areWide ? "long long" : "int", elementBytes);
}

void Spec::setElement(Type element) {
  constants += formatv("  using T = {0};\n", spellType(element));
}

void Spec::set(StringRef name, int64_t value) {
  constants += formatv("  static constexpr {0} {1} = {2};\n",
                       value > kMaxNarrowIndex ? "long long" : "int", name, value);
}

void Spec::setFlag(StringRef name, bool value) {
  constants += formatv("  static constexpr bool {0} = {1};\n", name, value);
}

void Spec::setPrecision(Operation *anchor) {
  precision = PrimitiveBuilder::getPrecision(anchor);
  if (!getTraits(anchor).isProduct)
    precision = std::max(precision, std::min(target.getPrecision(), Rounding::Tf32));
  if (!getElementType(anchor->getResult(0)).isF32() || precision < Rounding::Tf32)
    precision = Rounding::Full;
  StringRef rounded = precision == Rounding::Tf32 ? "Tf32" : "Bf16";
  constants +=
      formatv("  static constexpr Precision kPrecision = {0}Precision::Full;\n",
              hasTensorCores() ? ("kHasTensorCores ? Precision::" + rounded + " : ").str() : "");
}

void Spec::setSharedBytes(int64_t bytes) {
  set("kSharedBytes", bytes);
  generated.step.scratchBytes = bytes;
}

void Spec::addProductTime(ProductSize size, int64_t tileRows, int64_t tileColumns) {
  Type element = getElementType(listAnchors(kernel).back()->getResult(0));
  generated.step.predictedSeconds +=
      getRoofline().timeOwnProduct(size, tileRows, tileColumns, element, precision);
}

void Spec::addStencilTime(BandedOp stencil, int64_t repeats) {
  double operations = stencil.countOperations();
  generated.repeatedOperations = double(repeats - 1) * operations;
  generated.step.predictedSeconds +=
      getRoofline().timeStencil(double(repeats) * operations, getElementType(stencil));
  if (repeats > 1)
    addNote("the stencil is computed " + std::to_string(repeats) + " times");
}

GeneratedStep Spec::finish(StringRef header, StringRef function, int64_t blocks, int64_t threads,
                           const std::string &tiling) && {
  set("kThreads", threads);
  int64_t largest = 0;
  double &seconds = generated.step.predictedSeconds;
  for (Operation *op : listPrimitives(kernel)) {
    auto reduction = dyn_cast<MapReduceOp>(op);
    if (reduction || isPointwise(op))
      seconds += getRoofline().timeArithmetic(cast<Primitive>(op).countOperations(),
                                              getElementType(op->getResult(0)));
    // Features that go straight into a product never have an offset.
    if (getFusedStencil(*op->user_begin()) != op)
      largest = std::max(largest, reduction ? ShapedType::getNumElements(reduction.getDomain())
                                            : countElements(op->getResult(0)));
  }
  std::string fields;
  SmallVector<std::string> parameters;
  SmallVector<std::string> arguments;
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    bool isWritten = index >= kernel.getNumOperands() &&
                     index < kernel.getNumOperands() + kernel.getNumResults();
    largest = std::max(largest, buffer.count);
    // The slabs of a stencil differ only in their tables, and so share their code.
    fields += formatv("  {0}<{1}, {2}> {3};\n", isWritten ? "Target" : "Source", buffer.type,
                      buffer.isTable ? "kUnknownCount" : std::to_string(buffer.count), buffer.name);
    parameters.push_back(formatv("{0}{1} *{2}{3}", isWritten ? "" : "const ", buffer.type,
                                 overwritesOperand(kernel) ? "" : "__restrict__ ", buffer.name));
    arguments.push_back("{" + buffer.name + "}");
  }
  bool isWide = target.getWideIndices() || largest > kMaxNarrowIndex;
  // Two large blocks on a multiprocessor hide each other's loads. Where it is not told how many
  // there are to be, the assembler spills to fit one more.
  bool isPaired = threads > 128 && widen(getElementType(kernel.getRootResult())).isF32();
  llvm::raw_string_ostream(generated.kernel.text)
      << "#include \"" << header
      << "\"\n\nstruct Spec {\n  using Index = " << (isWide ? "long long" : "int") << ";\n"
      << constants << fields << members << "};\n\nextern \"C\" __global__ void __launch_bounds__("
      << threads << ", " << residents.value_or(isPaired ? 2 : 1) << ") sphere_kernel(\n    "
      << llvm::join(parameters, ",\n    ") << ") {\n  " << function << "(Spec{"
      << llvm::join(arguments, ", ") << "});\n}\n";
  seconds *= getRoofline().getIdleFactor(blocks);
  generated.step.itemCount = blocks;
  generated.step.blockThreads = threads;
  generated.tiling = tiling + (hasTensorCores() ? ", on tensor cores" : "");
  return std::move(generated);
}

} // namespace sphere::cuda
