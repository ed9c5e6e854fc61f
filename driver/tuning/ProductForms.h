// On a GPU, the form of a product decides which ops fuse around it and which tensors are stored. So
// the tuner does not time it alone. It races the whole program against one in which that kind of
// product has the other form.

#pragma once

#include "driver/Options.h"

namespace sphere::tuning {

/// Marks the products that are faster in the form which the passes would not choose. `module` is
/// the program of a single rank, before it has kernels. Returns a warning if nothing could be
/// timed.
std::string tuneProductForms(mlir::ModuleOp module, const CompileOptions &options);

} // namespace sphere::tuning
