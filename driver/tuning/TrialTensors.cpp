#include "driver/tuning/TrialTensors.h"

#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Kernels.h"
#include "passes/schedule/cpu/StripLayout.h"
#include "runtime/AvailableMemory.h"

#include <cstring>
#include <random>

using namespace mlir;

namespace sphere::tuning {
namespace {

/// In every floating-point type, such bytes make a NaN that no instruction does.
constexpr uint8_t kUnwritten = 0xff;

/// As a share of the largest value of a result.
double getTolerance(ElementType element) {
  if (element == ElementType::F64)
    return 1e-11;
  return element == ElementType::F32 ? 1e-4 : 1e-2;
}

} // namespace

TrialTensors::TrialTensors(KernelOp kernel, bool wantsSameBits)
    : skipsOrders(kernel.getScheduleAttr().getUnreadOrders()) {
  auto describe = [&](Value value) {
    return Tensor{
        .info = {.element = toElementType(getElementType(value)),
                 .shape = {cpu::countStoredBytes(value) / getElementBytes(getElementType(value))}}};
  };
  for (Value operand : kernel.getInputs())
    operands.push_back(describe(operand));
  for (Value result : getWritten(kernel)->getResults())
    results.push_back(describe(result));
  if (wantsSameBits)
    tolerance = 0;
  else if (isa<OuterSumOp>(kernel.getRoot()))
    parts = getShape(kernel.getRootResult()).front();
  allocate();
}

TrialTensors::TrialTensors(const runtime::Signature &signature, double tolerance)
    : tolerance(tolerance) {
  for (const runtime::TensorInfo &info : signature.inputs)
    operands.push_back({.info = info});
  for (const runtime::TensorInfo &info : signature.outputs)
    results.push_back({.info = info});
  allocate();
}

runtime::Signature TrialTensors::getSignature() const {
  runtime::Signature signature;
  for (const Tensor &operand : operands)
    signature.inputs.push_back(operand.info);
  for (const Tensor &result : results)
    signature.outputs.push_back(result.info);
  return signature;
}

void TrialTensors::allocate() {
  int64_t bytes = 0;
  for (const Tensor &tensor : llvm::concat<Tensor>(operands, results, results))
    bytes += tensor.info.getBytes();
  runtime::checkMemoryFits(bytes, "timing the kernel");
  for (Tensor &tensor : llvm::concat<Tensor>(operands, results)) {
    tensor.data = runtime::HostBuffer(tensor.info.getBytes());
    pointers.push_back(tensor.data.data());
  }
  for (Tensor &result : results)
    result.expected = runtime::HostBuffer(result.info.getBytes());
}

void TrialTensors::drawOperands(double least) {
  std::mt19937_64 random(std::mt19937_64::default_seed + operands.size());
  std::uniform_real_distribution<double> draw(least, 1);
  for (Tensor &operand : operands) {
    if (operand.info.element == ElementType::Bool) {
      std::generate_n(operand.data.as<bool>(), operand.info.getElementCount(),
                      [&] { return random() % 2 == 0; });
      continue;
    }
    operand.info.visit(operand.data.data(), [&]<typename T>(std::span<T> elements) {
      std::ranges::generate(elements, [&] { return T(draw(random)); });
    });
  }
}

void TrialTensors::clearResults() {
  for (Tensor &result : results)
    std::memset(result.data.data(), kUnwritten, result.info.getBytes());
}

template <typename T>
std::optional<double> TrialTensors::read(const T *data, size_t size, size_t index) const {
  double sum = 0;
  for (; index < size; index += size / parts)
    sum += double(data[index]);
  if (std::isnan(sum) && llvm::all_of(std::as_bytes(std::span(data + index - size, 1)),
                                      [](std::byte byte) { return byte == std::byte(kUnwritten); }))
    return std::nullopt;
  return sum;
}

bool TrialTensors::expectResults() {
  bool isFinite = true;
  for (Tensor &result : results) {
    std::memcpy(result.expected.data(), result.data.data(), result.info.getBytes());
    if (result.info.element == ElementType::Bool)
      continue;
    result.largest = 0;
    result.info.visit(result.expected.data(), [&](auto elements) {
      for (size_t i = 0; i < elements.size() / parts; ++i) {
        double value = read(elements.data(), elements.size(), i).value_or(0);
        isFinite &= std::isfinite(value);
        if (std::isfinite(value))
          result.largest = std::max(result.largest, std::abs(value));
      }
    });
  }
  return isFinite;
}

bool TrialTensors::matches(const Tensor &result) const {
  if (std::memcmp(result.data.data(), result.expected.data(), result.info.getBytes()) == 0)
    return true;
  if (result.info.element == ElementType::Bool)
    return false;
  double allowed = tolerance.value_or(getTolerance(result.info.element)) * result.largest;
  return result.info.visit(result.data.data(), [&]<typename T>(std::span<T> elements) {
    for (size_t i = 0; i < elements.size() / parts; ++i) {
      std::optional<double> got = read(elements.data(), elements.size(), i);
      std::optional<double> wanted = read(result.expected.as<T>(), elements.size(), i);
      bool isAlike = got && wanted ? *got == *wanted || std::abs(*got - *wanted) <= allowed ||
                                         (std::isnan(*got) && std::isnan(*wanted))
                                   : skipsOrders || got == wanted;
      if (!isAlike)
        return false;
    }
    return true;
  });
}

bool TrialTensors::resultsMatch() const {
  return llvm::all_of(results, [&](const Tensor &result) { return matches(result); });
}

} // namespace sphere::tuning
