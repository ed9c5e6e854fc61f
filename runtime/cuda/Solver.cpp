#include "runtime/cuda/Solver.h"

#include "runtime/Error.h"
#include "runtime/cuda/MathLibraries.h"

#include <bit>

namespace sphere::runtime::cuda {
namespace {

/// The byte offsets of what follows the full matrices in the work memory.
struct WorkLayout {
  explicit WorkLayout(const TriangleCall &call)
      : values(align(8 * call.count * call.order * call.order)),
        statuses(align(values + 8 * call.count * call.order)),
        ofSolver(align(statuses + 8 * call.count)) {}

  static int64_t align(int64_t bytes) {
    return (bytes + kWorkAlignment - 1) / kWorkAlignment * kWorkAlignment;
  }

  int64_t values, statuses, ofSolver;
};

} // namespace

Cusolver::Cusolver() : Library("cuSOLVER", listFiles("libcusolver.so.", 1), kToolkitRemedy) {}

const Cusolver &Cusolver::get() {
  static const Cusolver *library = new Cusolver;
  return *library;
}

std::string Cusolver::describe(int status) const {
  static const std::map<int, std::string> texts = {{1, "the library did not start"},
                                                   {2, "out of device memory"},
                                                   {3, "invalid value"},
                                                   {6, "a kernel did not run"},
                                                   {7, "internal error"}};
  return (texts.contains(status) ? texts.at(status) : "error") + " (" + std::to_string(status) +
         ")";
}

Solver::Solver(const Plan &plan, Context &context) {
  for (const Step &step : plan.steps) {
    const auto *call = std::get_if<TriangleCall>(&step.call);
    if (!call || !call->inverts())
      continue;
    static std::mutex mutex;
    static auto &handles = *new std::map<Context *, Shared>;
    std::scoped_lock lock(mutex);
    shared = &handles[&context];
    if (!shared->handle)
      Cusolver::get().create(&shared->handle);
    workCount = std::max(workCount, countWork(*call));
    workBytes = std::max(workBytes, WorkLayout(*call).ofSolver);
  }
  workBytes += workCount * int64_t(sizeof(double));
}

int Solver::countWork(const TriangleCall &call) const {
  const Cusolver &solver = Cusolver::get();
  auto order = int(call.order);
  int first = 0;
  int second = 1;
  std::scoped_lock lock(shared->mutex);
  if (call.kind == TriangleCall::Kind::EigenInverse) {
    solver.countWorkForEigenvectors(shared->handle, Cusolver::kWithVectors, Cusolver::kLower, order,
                                    nullptr, order, nullptr, &first);
  } else {
    solver.countWorkToFactorise(shared->handle, Cusolver::kLower, order, nullptr, order, &first);
    solver.countWorkToInvert(shared->handle, Cusolver::kLower, order, nullptr, order, &second);
  }
  return std::max(first, second);
}

void Solver::run(const Step &step, const Resource &kernel, std::vector<void *> buffers, void *work,
                 Handle stream) const {
  if (isCapturing(stream))
    throw Error("a graph with a kfac_inverse cannot be captured, since cuSOLVER may wait for the "
                "stream");
  const auto &call = std::get<TriangleCall>(step.call);
  WorkLayout layout(call);
  auto *bytes = static_cast<std::byte *>(work);
  auto *matrices = static_cast<double *>(work);
  auto *values = reinterpret_cast<double *>(bytes + layout.values);
  auto *statuses = reinterpret_cast<int *>(bytes + layout.statuses);
  auto *ofSolver = reinterpret_cast<double *>(bytes + layout.ofSolver);
  buffers.insert(buffers.end(), {matrices, values, statuses, nullptr});
  auto launchKernel = [&](uintptr_t isSolved) {
    buffers.back() = std::bit_cast<void *>(isSolved);
    launch(kernel, step.itemCount, step.blockThreads, std::as_writable_bytes(std::span(buffers)),
           stream);
  };

  launchKernel(0);
  const Cusolver &solver = Cusolver::get();
  auto order = int(call.order);
  std::scoped_lock lock(shared->mutex);
  solver.setStream(shared->handle, stream);
  for (int64_t i = 0; i < call.count; ++i) {
    double *matrix = matrices + i * order * order;
    if (call.kind == TriangleCall::Kind::EigenInverse) {
      solver.findEigenvectors(shared->handle, Cusolver::kWithVectors, Cusolver::kLower, order,
                              matrix, order, values + i * order, ofSolver, workCount,
                              statuses + 2 * i);
      continue;
    }
    // Waiting for the first status would stall the stream. The kernel reads both.
    solver.factorise(shared->handle, Cusolver::kLower, order, matrix, order, ofSolver, workCount,
                     statuses + 2 * i);
    solver.invertFactorised(shared->handle, Cusolver::kLower, order, matrix, order, ofSolver,
                            workCount, statuses + 2 * i + 1);
  }
  launchKernel(1);
}

} // namespace sphere::runtime::cuda
