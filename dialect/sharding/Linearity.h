#pragma once

#include "dialect/ir/Dialect.h"

namespace sphere {

/// Returns whether `op` is linear in the marked operands, if it is computed exactly and its other
/// operands are finite. Unlike `isLinearIn`, this takes factors that the compiler does not know,
/// and refuses an op that converts, or that fills in anything but zeros.
bool isLinearOnPaper(Primitive op, llvm::ArrayRef<bool> operands);

} // namespace sphere
