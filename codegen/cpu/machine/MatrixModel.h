// A software model of the instructions for products in bf16, after Intel's manual. It lets kernels
// for a matrix unit run, slowly, on a processor that lacks the unit, so one machine can test all.

#pragma once

#include "llvm/ADT/StringMap.h"

namespace llvm {
class Module;
}

namespace sphere::cpu {

/// Replaces each such instruction by a call of the model.
void useMatrixModel(llvm::Module &module);

/// The functions of the model, by the names that those calls use.
const llvm::StringMap<void *> &getMatrixModel();

} // namespace sphere::cpu
