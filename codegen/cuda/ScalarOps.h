#pragma once

#include "codegen/cuda/Function.h"

#include "mlir/IR/Region.h"

namespace sphere::cuda {

llvm::StringRef spellType(mlir::Type element);
/// Exactly, also if it is not finite.
std::string spellNumber(double value, mlir::Type element);

/// Writes the scalar region of a map for one element, and returns the name of its value.
std::string writeScalarRegion(Function &function, mlir::Region &region,
                              llvm::ArrayRef<std::string> arguments);

} // namespace sphere::cuda
