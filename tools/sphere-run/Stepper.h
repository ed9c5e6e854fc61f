#pragma once

#include "driver/Program.h"

namespace sphere::run {

/// Runs a loaded program again and again, as one of the ranks. A result becomes the next step's
/// argument by trading places with it, so nothing is copied, and on a GPU all tensors stay there.
class Stepper {
public:
  using Pointers = std::vector<void *>;

  /// The buffers are in host memory. Those of the arguments that are fed may be overwritten.
  Stepper(Program &program, const std::map<std::string, std::string> &feeds, Pointers inputs,
          Pointers outputs);

  /// On a GPU, the timeline is empty unless it is wanted.
  runtime::Timeline step(bool wantsTimes);
  /// The results of the last step in host memory. Only those that are wanted are valid.
  const Pointers &fetch(const std::vector<bool> &wanted);

private:
  void moveToDevice();
  void feed();

  const runtime::Signature &signature;
  runtime::Executable &executable;
  /// The arguments that each result feeds.
  std::map<size_t, std::vector<size_t>> fed;
  Pointers arguments, results;
  bool hasResults = false;

  /// Null for the host.
  runtime::cuda::Context *context = executable.getContext();
  runtime::cuda::Resource stream;
  std::vector<runtime::cuda::Resource> deviceMemory;
  Pointers fetched;
};

} // namespace sphere::run
