#include "runtime/plan/Plan.h"

#include "runtime/cpu/BusyThreads.h"
#include "runtime/cpu/Triangles.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <utility>

namespace sphere::runtime {
namespace {

std::string formatBytes(int64_t bytes) { return formatQuantity(double(bytes), "B"); }

std::string formatPrediction(double seconds) {
  std::ostringstream out;
  out << "predicted " << std::fixed << std::setprecision(3) << 1e3 * seconds << " ms";
  return out.str();
}

std::string describePrediction(const Plan &plan, const Step &step) {
  return plan.predictedFor.empty() ? "" : ", " + formatPrediction(step.predictedSeconds);
}

std::string formatList(const std::vector<int64_t> &numbers) {
  std::string text = "[";
  for (size_t i = 0; i < numbers.size(); ++i)
    text += (i ? ", " : "") + std::to_string(numbers[i]);
  return text + "]";
}

std::string describe(const Plan &plan, const BufferRef &buffer) {
  switch (buffer.space) {
  case BufferRef::Space::Input:
    return plan.signature.inputs[buffer.position].name;
  case BufferRef::Space::Output:
    return plan.signature.outputs[buffer.position].name;
  case BufferRef::Space::Table:
    return "table " + std::to_string(buffer.position);
  case BufferRef::Space::Arena:
    return "arena+" + std::to_string(buffer.position);
  case BufferRef::Space::Staging:
    return "staging+" + std::to_string(buffer.position);
  case BufferRef::Space::Cursor:
    return plan.cursorNames[buffer.position];
  }
  return {};
}

std::string describe(const TensorInfo &tensor) {
  auto formatPlace = [&](std::vector<int64_t> numbers) {
    numbers.resize(tensor.getHostShape().size());
    return formatList(numbers);
  };
  std::string text = tensor.name + ": " + tensor.getTypeName();
  if (tensor.shard.globalShape != tensor.shape)
    text +=
        " at " + formatPlace(tensor.shard.offset) + " of " + formatPlace(tensor.shard.globalShape);
  if (tensor.shard.terms > 1)
    text += ", one of " + std::to_string(tensor.shard.terms) + " terms";
  return text;
}

void describeExchange(std::ostream &out, const Plan &plan, size_t index) {
  const Step &step = plan.steps[index];
  if (step.kind == Step::Kind::Wait) {
    out << "step " << index << ": wait for step " << step.dependencies.front()
        << describePrediction(plan, step) << "\n";
    return;
  }
  const Exchange &exchange = plan.exchanges[step.index];
  out << "step " << index << ": start sending " << exchange.sends.size() << " and receiving "
      << exchange.receives.size() << " messages" << describePrediction(plan, step) << "\n";
  for (const Exchange::Collective &collective : exchange.collectives)
    out << "  collective " << collective.summary << ": the busiest rank sends "
        << formatBytes(collective.busiestBytes) << ", this rank "
        << formatBytes(collective.ownBytes) << ", all ranks " << formatBytes(collective.totalBytes)
        << "\n";
}

void describeLoop(std::ostream &out, const Plan &plan, size_t index) {
  const Step &step = plan.steps[index];
  const Loop &loop = plan.loops[step.index];
  out << "step " << index << ": " << step.summary << ", up to step " << loop.lastStep << "\n";
  for (const Loop::Carried &value : loop.carried)
    out << "  " << plan.cursorNames[value.current] << " starts as " << describe(plan, value.initial)
        << ", and ends in " << describe(plan, value.last) << "\n";
  for (const auto *stacks : {&loop.scanned, &loop.stacked})
    for (const Loop::Stack &stack : *stacks)
      out << "  " << plan.cursorNames[stack.cursor]
          << (stacks == &loop.scanned ? " is read from " : " is written to ")
          << describe(plan, stack.whole) << ", which has "
          << formatBytes(loop.trips * stack.entryBytes) << "\n";
  for (const std::string &note : step.notes)
    out << "  " << note << "\n";
}

std::string nameRunner(const Step &step) {
  const auto *triangles = std::get_if<TriangleCall>(&step.call);
  bool isOnGpu = step.blockThreads > 0;
  if (triangles && triangles->inverts())
    return isOnGpu ? "cuSOLVER" : "LAPACK";
  if (isOnGpu || std::holds_alternative<std::monostate>(step.call))
    return "kernel " + std::to_string(step.index);
  if (triangles)
    return "runtime";
  return std::holds_alternative<FftCall>(step.call) ? "cuFFT" : "cuBLAS";
}

void describeKernel(std::ostream &out, const Plan &plan, size_t index) {
  const Step &step = plan.steps[index];
  bool isGenerated = std::holds_alternative<std::monostate>(step.call);
  out << "step " << index << ", " << nameRunner(step) << ": " << step.summary << "\n  buffers:";
  const char *separator = " ";
  for (const BufferRef &argument : step.arguments)
    out << std::exchange(separator, ", ") << describe(plan, argument);
  separator = "\n  after: step ";
  for (int64_t dependency : step.dependencies)
    out << std::exchange(separator, ", ") << dependency;
  out << "\n  " << formatQuantity(step.operations, "FLOP") << ", "
      << formatQuantity(step.trafficBytes, "B") << " moved";
  if (step.blockThreads > 0)
    out << ", " << step.itemCount << " blocks of " << step.blockThreads << " threads";
  else if (isGenerated)
    out << ", " << step.itemCount << " work items, " << formatBytes(step.scratchBytes)
        << " of scratch a thread";
  out << describePrediction(plan, step);
  if (step.repeats > 1)
    out << ", each of " << step.repeats << " times";
  out << "\n";
  for (const std::string &note : step.notes)
    out << "  " << note << "\n";
}

struct Scratch {
  [[nodiscard]] int64_t getBytes() const { return threads * bytesEach; }

  int threads;
  int64_t bytesEach;
};

Scratch findLargestScratch(const Plan &plan, int threads) {
  Scratch largest{threads, 0};
  for (const Step &step : plan.steps)
    if (step.kind == Step::Kind::Kernel)
      largest = std::ranges::max(largest, {countBusyThreads(step, threads), step.scratchBytes}, {},
                                 &Scratch::getBytes);
  return largest;
}

} // namespace

int64_t TensorInfo::getElementCount() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t(1), std::multiplies());
}

int64_t TensorInfo::getBytes() const { return getElementCount() * sphere::getBytes(element); }

std::string TensorInfo::getTypeName() const {
  std::string real(getName(element));
  return (isComplex ? "complex<" + real + ">" : real) + formatList(getHostShape());
}

int64_t Plan::getTableBytes() const {
  int64_t bytes = 0;
  for (const Table &table : tables)
    bytes += table.bytes;
  return bytes;
}

int64_t Plan::getWorkingBytes(int threads) const {
  int64_t scratch = findLargestScratch(*this, threads).getBytes();
  for (const Step &step : steps)
    if (const auto *call = std::get_if<TriangleCall>(&step.call))
      scratch = std::max(scratch, runtime::getScratchBytes(*call));
  return getTableBytes() + arenaBytes + stagingBytes + scratch;
}

int64_t Plan::getPeakBytes(int threads) const {
  int64_t bytes = getWorkingBytes(threads);
  for (const auto *tensors : {&signature.inputs, &signature.outputs})
    for (const TensorInfo &tensor : *tensors)
      bytes += tensor.getBytes();
  return bytes;
}

Timeline makeTimeline(Timeline::value_type begin, std::span<const std::chrono::nanoseconds> steps) {
  Timeline timeline = {begin};
  for (std::chrono::nanoseconds duration : steps)
    timeline.push_back(timeline.back() + duration);
  return timeline;
}

std::string summarise(const Plan &plan, const Step &step) {
  if (step.kind == Step::Kind::Kernel || step.kind == Step::Kind::Loop)
    return step.summary;
  std::string text = step.kind == Step::Kind::Start ? "start" : "wait for";
  const char *separator = " ";
  for (const Exchange::Collective &collective : plan.exchanges[step.index].collectives)
    text += std::exchange(separator, "; ") + collective.summary;
  return text;
}

std::string describe(const Plan &plan, int threads) {
  std::ostringstream out;
  bool isSharded = plan.bytesSent.size() > 1;
  if (isSharded)
    out << "mesh: " << plan.mesh << "; this is rank " << plan.rank << " of "
        << plan.bytesSent.size() << "\n";
  for (const TensorInfo &input : plan.signature.inputs)
    out << "input " << describe(input) << "\n";
  for (const TensorInfo &output : plan.signature.outputs)
    out << "output " << describe(output) << "\n";
  for (size_t i = 0; i < plan.tables.size(); ++i)
    out << "table " << i << ": " << tables::describe(plan.tables[i].recipe) << ", "
        << formatBytes(plan.tables[i].bytes) << "\n";
  double operations = 0;
  double traffic = 0;
  double seconds = 0;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step &step = plan.steps[i];
    if (step.kind == Step::Kind::Loop)
      describeLoop(out, plan, i);
    else
      (step.kind == Step::Kind::Kernel ? describeKernel : describeExchange)(out, plan, i);
    operations += double(step.repeats) * step.operations;
    traffic += double(step.repeats) * step.trafficBytes;
    seconds += double(step.repeats) * step.predictedSeconds;
  }
  if (!plan.predictedFor.empty())
    out << "time: " << formatPrediction(seconds) << " on " << plan.predictedFor
        << "; this is a model, and not a measurement\n";
  out << "total: " << formatQuantity(operations, "FLOP") << ", " << formatQuantity(traffic, "B")
      << " moved\npeak memory: " << formatBytes(plan.getPeakBytes(threads))
      << " (inputs and outputs "
      << formatBytes(plan.getPeakBytes(threads) - plan.getWorkingBytes(threads)) << ", tables "
      << formatBytes(plan.getTableBytes()) << ", arena " << formatBytes(plan.arenaBytes)
      << (isSharded ? ", messages " + formatBytes(plan.stagingBytes) : "");
  if (Scratch scratch = findLargestScratch(plan, threads); threads > 0)
    out << ", scratch " << scratch.threads << " x " << formatBytes(scratch.bytesEach);
  out << ")\n";
  if (auto busiest = std::ranges::max_element(plan.bytesSent); isSharded)
    out << "sent: " << formatBytes(*busiest) << " (" << *busiest
        << " bytes) by the busiest rank, which is rank " << busiest - plan.bytesSent.begin() << "; "
        << formatBytes(plan.bytesSent[plan.rank]) << " by this rank; "
        << formatQuantity(std::accumulate(plan.bytesSent.begin(), plan.bytesSent.end(), 0.0), "B")
        << " by all\n";
  return out.str();
}

std::string formatQuantity(double amount, const std::string &unit) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P", "E"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix)
    amount /= 1000;
  std::ostringstream out;
  out << std::setprecision(3) << amount << " " << kPrefixes[prefix] << unit;
  return out.str();
}

} // namespace sphere::runtime
