// What sphere keeps in a safetensors file. docs/reference/training.md gives the format, which is
// public.

#pragma once

#include "io/Safetensors.h"
#include "runtime/plan/Plan.h"

#include <filesystem>
#include <map>

namespace sphere::training {

struct Checkpoint {
  struct Progress {
    int64_t steps = 0;
    double learningRate = 0;
  };

  /// The bytes of each whole tensor, by name.
  std::map<std::string, std::string> tensors;
  /// Absent, like all state, in a file of weights alone.
  std::optional<Progress> progress;
};

/// State that a checkpoint may lack as a whole. It then starts as zeros, but for the scalar `mark`,
/// which becomes 1.
struct OptionalState {
  std::vector<runtime::TensorInfo> tensors;
  std::string mark;
};

/// What a checkpoint must fit. Only the global shapes count.
struct HeldTensors {
  std::vector<runtime::TensorInfo> weights, state;
  /// These tensors are in `state` too.
  std::vector<OptionalState> optional;
};

void writeCheckpoint(const std::filesystem::path &path, const HeldTensors &held,
                     Checkpoint checkpoint);
/// Throws Error if the file is cut short, is corrupt or does not fit.
Checkpoint readCheckpoint(const std::filesystem::path &path, const HeldTensors &held);
/// Throws Error with the cause alone if `file` is a checkpoint that is corrupt or too new.
void verifyIfCheckpoint(SafetensorsReader &file);

} // namespace sphere::training
