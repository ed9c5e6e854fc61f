#pragma once

#include "codegen/cuda/Function.h"

#include "mlir/IR/Region.h"

namespace sphere::cuda {

/// The type of a value in a register. One of 16 bits is held as the float that equals it.
llvm::StringRef spellType(mlir::Type element);
/// The type of an element in memory.
llvm::StringRef spellStoredType(mlir::Type element);
/// Exactly, also if it is not finite.
std::string spellNumber(double value, mlir::Type element);

/// Writes the scalar region of a map for one element, and returns the name of its value.
std::string writeScalarRegion(Function &function, mlir::Region &region,
                              llvm::ArrayRef<std::string> arguments);

} // namespace sphere::cuda
