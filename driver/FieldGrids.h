#pragma once

#include "runtime/tables/Grid.h"

#include <map>
#include <string>

namespace mlir::func {
class FuncOp;
}

namespace sphere {

/// The grids on which a graph's ops take its arguments and results to lie, by their names. Types
/// do not say that, so it is traced through the ops that keep the last two extents.
struct FieldGrids {
  static FieldGrids trace(mlir::func::FuncOp function);

  std::multimap<std::string, tables::Grid> inputs, outputs;
};

} // namespace sphere
