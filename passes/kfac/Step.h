// K-FAC's part of a training step.

#pragma once

#include "passes/kfac/Layers.h"

namespace sphere::kfac {

/// The scalars of a step that refreshes.
inline constexpr llvm::StringLiteral kInputDampingName = "sphere.kfac.damping_act";
inline constexpr llvm::StringLiteral kErrorDampingName = "sphere.kfac.damping_err";

/// Of a layer's state and reports. With X for A or G, `part` is one of:
///
///   X_avg, X_inv   state: packed matrices, one for each group
///   X_scale        state: what failures have multiplied the damping by; 0 before the first factor
///   X_next, X_last state with a `kfac_group`: the inverses and faults that are yet to be sent
///   X_faults       report of a step that refreshes: a sum of `Fault`s for each group
///   size           report: a scalar that is finite if the layer's gradient is
inline std::string getTensorName(llvm::StringRef layer, const llvm::Twine &part) {
  return ("sphere.kfac." + layer + "." + part).str();
}

enum Fault : uint8_t { kFactorNotFinite = 1, kNoInverse = 2 };

enum class Phase : uint8_t { Factors, Inverses, Preconditioning };
/// The note on the steps of a plan that do that for a layer.
std::string getNote(llvm::StringRef layer, Phase phase);

struct Variant {
  auto operator<=>(const Variant &) const = default;

  bool refreshes = true;
  bool preconditions = true;
};

/// For a verified graph.
mlir::FailureOr<Model> addToStep(mlir::func::FuncOp function, const Options &options,
                                 Variant variant);

} // namespace sphere::kfac
