sphere_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Sphere)
add_public_tablegen_target(SpherePassIncludes)

sphere_mlir_library(SpherePasses
  AssignLayouts.cpp
  ChooseAlgorithms.cpp
  Decompose.cpp
  DecomposeDisco.cpp
  DecomposeEinsum.cpp
  DecomposeResample.cpp
  Fuse.cpp
  Pipeline.cpp
  PlanBuffers.cpp
  PrimitiveBuilder.cpp
  Simplify.cpp)
add_dependencies(SpherePasses SpherePassIncludes)
target_link_libraries(SpherePasses PUBLIC SphereDialect MLIRPass MLIRTransforms)
