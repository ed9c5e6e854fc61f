sphere_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Sphere)
add_public_tablegen_target(SpherePassIncludes)

sphere_mlir_library(SpherePasses
  AssignLayouts.cpp
  ChooseAlgorithms.cpp
  Decompose.cpp
  DecomposeDisco.cpp
  DecomposeEinsum.cpp
  DecomposeLosses.cpp
  DecomposePad.cpp
  DecomposeResample.cpp
  DiscoPrices.cpp
  Fuse.cpp
  OrderUpdates.cpp
  Pipeline.cpp
  PlanBuffers.cpp
  PrimitiveBuilder.cpp
  Simplify.cpp
  cuda/Clusters.cpp
  cuda/KernelForms.cpp
  cuda/PrepareForCuda.cpp
  harmonic/CancelFfts.cpp
  harmonic/DecomposeSht.cpp
  harmonic/DecomposeSo3.cpp
  harmonic/HalfSpectra.cpp
  harmonic/SpectralBuilder.cpp
  sharding/BatchCollectives.cpp
  sharding/Collectives.cpp
  sharding/Draw.cpp
  sharding/HoistCollectives.cpp
  sharding/InsertCollectives.cpp
  sharding/Localise.cpp
  sharding/OptimiseCollectives.cpp
  sharding/OverlapCollectives.cpp
  sharding/Placement.cpp
  sharding/PlacementOptions.cpp
  sharding/PropagateShardings.cpp
  sharding/SplitInterior.cpp
  training/AddGradients.cpp
  training/AddOptimiser.cpp
  training/StepBuilder.cpp)
add_dependencies(SpherePasses SpherePassIncludes)
target_link_libraries(SpherePasses PUBLIC SphereDialect MLIRPass MLIRTransforms)
