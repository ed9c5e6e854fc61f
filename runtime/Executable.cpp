#include "runtime/Executable.h"

#include "runtime/Error.h"

namespace sphere::runtime {
namespace {

[[noreturn]] void refuseStream() {
  throw Error("only a graph compiled with the target cuda runs on a stream and on device tensors");
}

} // namespace

Executable::Executable(Plan ownPlan, LoadOptions loadOptions)
    : plan(std::move(ownPlan)), options(std::move(loadOptions)) {
  if (isSharded() && !options.communicator)
    throw Error("the mesh " + plan.mesh + " has " + std::to_string(plan.bytesSent.size()) +
                " ranks, but the graph was compiled without a communicator");
}

void Executable::launch(Buffers, Buffers, std::optional<int>, void *,
                        std::optional<LentWorkspace>) {
  refuseStream();
}

void Executable::synchronise(void *) { refuseStream(); }

Timeline Executable::runTimed(Buffers, Buffers, void *) { refuseStream(); }

std::unique_lock<std::mutex> Executable::takeTurn() const {
  return isSharded() ? options.communicator->takeTurn() : std::unique_lock<std::mutex>();
}

} // namespace sphere::runtime
