#pragma once

namespace sphere::run {

/// Makes a failed allocation end the command with a message. LLVM and MLIR are built without
/// exceptions, and would crash.
void exitWhenOutOfMemory();

} // namespace sphere::run
