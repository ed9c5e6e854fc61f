#pragma once

#include "runtime/plan/Plan.h"

#include <map>
#include <string>

namespace mlir::func {
class FuncOp;
}

namespace sphere {

/// Gives each result in `feeds` the sharding of the argument that it feeds, so that a host can pass
/// the one's memory as the other. `feeds` has the names of results by those of arguments. Throws
/// Error if a name is unknown or the types differ.
void alignFeeds(mlir::func::FuncOp function, const std::map<std::string, std::string> &feeds);

/// Throws the same errors for a program that is already compiled, and one if it shards a result and
/// its argument differently.
void checkFeeds(const runtime::Signature &signature,
                const std::map<std::string, std::string> &feeds);

} // namespace sphere
