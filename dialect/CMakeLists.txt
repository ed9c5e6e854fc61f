sphere_tablegen(ir/Dialect.td Dialect.h.inc -gen-dialect-decls)
sphere_tablegen(ir/Dialect.td Dialect.cpp.inc -gen-dialect-defs)
sphere_tablegen(ir/TargetAttributes.td Enums.h.inc -gen-enum-decls)
sphere_tablegen(ir/TargetAttributes.td Enums.cpp.inc -gen-enum-defs)
sphere_tablegen(ir/TargetAttributes.td Attributes.h.inc -gen-attrdef-decls)
sphere_tablegen(ir/TargetAttributes.td Attributes.cpp.inc -gen-attrdef-defs)
sphere_tablegen(ir/Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
sphere_tablegen(ir/Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
sphere_tablegen(ir/Ops.td Ops.h.inc -gen-op-decls)
sphere_tablegen(ir/Ops.td Ops.cpp.inc -gen-op-defs)
sphere_tablegen(interpreter/Interpretable.td Interpretable.h.inc -gen-op-interface-decls)
sphere_tablegen(interpreter/Interpretable.td Interpretable.cpp.inc -gen-op-interface-defs)
add_public_tablegen_target(SphereDialectIncludes)

sphere_mlir_library(SphereDialect
  analysis/Axes.cpp
  analysis/AxisRules.cpp
  analysis/Graph.cpp
  analysis/Kernels.cpp
  analysis/Tiling.cpp
  analysis/Updates.cpp
  ir/Attributes.cpp
  ir/Dialect.cpp
  ir/Nesting.cpp
  ir/Syntax.cpp
  ir/TargetAttributes.cpp
  loops/LoopOp.cpp
  loops/Loops.cpp
  model/Arithmetic.cpp
  model/AttentionOps.cpp
  model/Einsum.cpp
  model/GradientOps.cpp
  model/HarmonicOps.cpp
  model/KfacOps.cpp
  model/LossOps.cpp
  model/ModelOps.cpp
  model/PadOp.cpp
  model/SpectralOps.cpp
  primitives/AttendOp.cpp
  primitives/Canonicalise.cpp
  primitives/ComplexContractOp.cpp
  primitives/GemmOp.cpp
  primitives/HarmonicPrimitives.cpp
  primitives/IndexRuns.cpp
  primitives/OuterSumOp.cpp
  primitives/PrimitiveOps.cpp
  primitives/ProductLabels.cpp
  primitives/RingPrimitives.cpp
  primitives/Traits.cpp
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
  SphereSpelling SphereTables MLIRArithDialect MLIRFuncDialect MLIRIR MLIRMathDialect
  MLIRSCFDialect MLIRTensorDialect)

sphere_mlir_library(SphereInterpreter
  interpreter/Attention.cpp
  interpreter/ComplexNumbers.cpp
  interpreter/Disco.cpp
  interpreter/Elementwise.cpp
  interpreter/Interpreter.cpp
  interpreter/Kfac.cpp
  interpreter/Loop.cpp
  interpreter/Losses.cpp
  interpreter/Pad.cpp
  interpreter/Primitives.cpp
  interpreter/RealFft.cpp
  interpreter/Resample.cpp
  interpreter/Sht.cpp
  interpreter/So3.cpp)
target_link_libraries(SphereInterpreter PUBLIC SphereDialect)
