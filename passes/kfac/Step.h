// K-FAC adds arguments, ops and results to a training step. This file has the function that adds
// them, and the names by which the trainer finds them again.

#pragma once

#include "passes/kfac/Layers.h"

namespace sphere::kfac {

/// These name the two dampings, which the trainer passes to a step that refreshes the factors.
inline constexpr llvm::StringLiteral kInputDampingName = "sphere.kfac.damping_act";
inline constexpr llvm::StringLiteral kErrorDampingName = "sphere.kfac.damping_err";

/// Returns the name of a layer's state or report. With X for A or G, `part` is one of these:
///
///   X_avg, X_inv   state: packed matrices, one for each block
///   X_scale        state: what failures have multiplied the damping by; 0 before the first factor
///   X_next, X_last state with a `kfac_group`: the inverses and faults that are yet to be sent
///   plain          state of a layer that may lack the rest: 0 unless it keeps its plain gradient
///   X_faults       report of a step that refreshes: a sum of `Fault`s for each block
///   size           report: a scalar that is finite if the layer's gradient is
inline std::string getTensorName(llvm::StringRef layer, const llvm::Twine &part) {
  return ("sphere.kfac." + layer + "." + part).str();
}

inline constexpr llvm::StringLiteral kPlainPart = "plain";

enum Fault : uint8_t { kFactorNotFinite = 1, kNoInverse = 2 };

enum class Phase : uint8_t { Factors, Inverses, Preconditioning };
/// Returns the note that marks the steps of a plan which do this phase for this layer.
std::string getNote(llvm::StringRef layer, Phase phase);

/// A graph has no control flow, so each kind of step is compiled as a variant of its own.
struct Variant {
  auto operator<=>(const Variant &) const = default;

  bool refreshes = true;
  bool preconditions = true;
};

/// Adds K-FAC to `function`, which must be a verified graph, and returns the layers that it found.
mlir::FailureOr<Model> addToStep(mlir::func::FuncOp function, const Options &options,
                                 Variant variant);

} // namespace sphere::kfac
