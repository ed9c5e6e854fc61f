// Rank 0 writes the files. It asks the others for one short stretch of a result at a time, so it
// never holds a global tensor, and the ranks need no shared file system to write to.

#pragma once

#include "runtime/comm/Communicator.h"
#include "runtime/plan/Plan.h"

namespace sphere::run {

class GlobalResults {
public:
  /// Every rank calls this with its parts. Rank 0 runs `use`, and the others answer it meanwhile.
  static void visit(runtime::Communicator &communicator,
                    const std::vector<runtime::TensorInfo> &parts, std::span<void *const> data,
                    const std::function<void(GlobalResults &)> &use);

  /// Passes the bytes of some positions of a result to `take`, in order and as `element`.
  void read(size_t result, Interval positions, ElementType element,
            const std::function<void(std::string_view)> &take);
  std::string readBytes(size_t result, Interval positions, ElementType element);
  std::vector<double> readValues(size_t result, Interval positions);

  /// The values of a small result; the range of a large one.
  std::string summarise(size_t result);

private:
  struct Request;

  GlobalResults(runtime::Communicator &communicator, const std::vector<runtime::TensorInfo> &parts,
                std::span<void *const> data)
      : communicator(communicator), parts(parts), data(data) {}

  std::vector<std::string> ask(const Request &request);
  [[nodiscard]] std::string answer(const Request &request) const;
  std::string assemble(size_t result, Interval positions);

  runtime::Communicator &communicator;
  const std::vector<runtime::TensorInfo> &parts;
  std::span<void *const> data;
};

} // namespace sphere::run
