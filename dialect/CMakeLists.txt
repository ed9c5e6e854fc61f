sphere_tablegen(Dialect.td Dialect.h.inc -gen-dialect-decls)
sphere_tablegen(Dialect.td Dialect.cpp.inc -gen-dialect-defs)
sphere_tablegen(RecipeAttributes.td Enums.h.inc -gen-enum-decls)
sphere_tablegen(RecipeAttributes.td Enums.cpp.inc -gen-enum-defs)
sphere_tablegen(RecipeAttributes.td Attributes.h.inc -gen-attrdef-decls)
sphere_tablegen(RecipeAttributes.td Attributes.cpp.inc -gen-attrdef-defs)
sphere_tablegen(Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
sphere_tablegen(Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
sphere_tablegen(Ops.td Ops.h.inc -gen-op-decls)
sphere_tablegen(Ops.td Ops.cpp.inc -gen-op-defs)
add_public_tablegen_target(SphereDialectIncludes)

sphere_mlir_library(SphereDialect
  Attributes.cpp
  Dialect.cpp
  Einsum.cpp
  GradientOps.cpp
  Graph.cpp
  HarmonicOps.cpp
  HarmonicPrimitives.cpp
  IndexRuns.cpp
  KfacOps.cpp
  LossOps.cpp
  ModelOps.cpp
  Nesting.cpp
  OuterSumOp.cpp
  PadOp.cpp
  PrimitiveOps.cpp
  ProductLabels.cpp
  Syntax.cpp
  Tiling.cpp
  Updates.cpp
  sharding/Attributes.cpp
  sharding/CollectiveOps.cpp
  sharding/IndexSet.cpp
  sharding/Layout.cpp
  sharding/Linearity.cpp
  sharding/Mesh.cpp
  sharding/Route.cpp
  sharding/Rules.cpp
  sharding/Verify.cpp)
add_dependencies(SphereDialect SphereDialectIncludes)
target_link_libraries(SphereDialect PUBLIC
  SphereSpelling SphereTables MLIRArithDialect MLIRFuncDialect MLIRIR MLIRMathDialect)

sphere_mlir_library(SphereInterpreter
  interpreter/Disco.cpp
  interpreter/Elementwise.cpp
  interpreter/Interpreter.cpp
  interpreter/Kfac.cpp
  interpreter/Losses.cpp
  interpreter/Pad.cpp
  interpreter/Resample.cpp
  interpreter/Sht.cpp
  interpreter/So3.cpp)
target_link_libraries(SphereInterpreter PUBLIC SphereDialect)
