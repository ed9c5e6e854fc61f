// Between the ranks' parts of a tensor and the whole, all as bytes. Every rank of the communicator
// calls these in the same order, and holds its turn.

#pragma once

#include "runtime/comm/Communicator.h"
#include "runtime/plan/Plan.h"

namespace sphere::training {

template <typename T> std::string toBytes(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(T)};
}

template <typename T> T fromBytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char *>(&value), sizeof(T));
  return value;
}

/// Rank 0 gets the whole, and the others nothing.
std::string gatherWhole(runtime::Communicator &communicator, const runtime::TensorInfo &part,
                        std::string_view bytes);
/// Only rank 0's `whole` is read.
std::string scatterWhole(runtime::Communicator &communicator, const runtime::TensorInfo &part,
                         std::string whole);

/// Throws Error on all ranks if two that hold the same part give different bytes for it.
void checkReplicasAgree(runtime::Communicator &communicator, const runtime::TensorInfo &part,
                        std::string_view bytes);

} // namespace sphere::training
