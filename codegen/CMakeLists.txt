sphere_tablegen(cpu/BlockSource.td BlockSource.h.inc -gen-op-interface-decls)
sphere_tablegen(cpu/BlockSource.td BlockSource.cpp.inc -gen-op-interface-defs)
sphere_tablegen(cuda/Emission.td Emission.h.inc -gen-op-interface-decls)
sphere_tablegen(cuda/Emission.td Emission.cpp.inc -gen-op-interface-defs)
add_public_tablegen_target(SphereCodegenIncludes)

# NVRTC gets the kernel templates from inside the library.
file(GLOB templates CONFIGURE_DEPENDS cuda/kernels/*.cuh)
add_custom_command(OUTPUT CudaTemplates.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${templates}" -DOUTPUT=CudaTemplates.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake VERBATIM)

sphere_mlir_library(SphereCodegen
  CudaTemplates.inc
  cpu/BlockEmitter.cpp
  cpu/BlockFfts.cpp
  cpu/BlockStrips.cpp
  cpu/KernelEmitter.cpp
  cpu/LowerKernels.cpp
  cpu/Primitives.cpp
  cpu/attention/Attend.cpp
  cpu/attention/PairChunk.cpp
  cpu/attention/StripShape.cpp
  cpu/builder/Approximation.cpp
  cpu/builder/Builder.cpp
  cpu/builder/Logarithms.cpp
  cpu/builder/Memory.cpp
  cpu/builder/NarrowTypes.cpp
  cpu/builder/RegisterTile.cpp
  cpu/builder/Transpose.cpp
  cpu/builder/VectorMath.cpp
  cpu/machine/Instrument.cpp
  cpu/machine/Jit.cpp
  cpu/machine/Link.cpp
  cpu/machine/Lowering.cpp
  cpu/machine/MatrixModel.cpp
  cpu/primitives/DirectStencil.cpp
  cpu/primitives/FourierStencil.cpp
  cpu/primitives/Gather.cpp
  cpu/primitives/Interpolate.cpp
  cpu/primitives/PhasedRings.cpp
  cpu/primitives/Reduce.cpp
  cpu/primitives/RingBuffer.cpp
  cpu/products/ComplexContract.cpp
  cpu/products/Contract.cpp
  cpu/products/MicroKernel.cpp
  cpu/products/OuterSum.cpp
  cpu/products/PackedProduct.cpp
  cpu/transforms/ColumnFft.cpp
  cpu/transforms/ComplexFft.cpp
  cpu/transforms/Convolution.cpp
  cpu/transforms/PairedRecurrence.cpp
  cpu/transforms/RealFft.cpp
  cpu/transforms/RingFft.cpp
  cpu/transforms/Wigner.cpp
  cpu/transforms/WignerSides.cpp
  cuda/Attend.cpp
  cuda/Contract.cpp
  cuda/Disco.cpp
  cuda/Elements.cpp
  cuda/Function.cpp
  cuda/Generate.cpp
  cuda/LibraryCalls.cpp
  cuda/Predictions.cpp
  cuda/Reduce.cpp
  cuda/Rings.cpp
  cuda/ScalarOps.cpp
  cuda/Spec.cpp
  cuda/Transpose.cpp
  cuda/Wigner.cpp
  plan/EmitExchange.cpp
  plan/EmitLoop.cpp
  plan/EmitPlan.cpp
  plan/Origins.cpp
  plan/TriangleSteps.cpp)
add_dependencies(SphereCodegen SphereCodegenIncludes)
target_link_libraries(SphereCodegen PUBLIC
  SpherePasses SphereRuntime
  MLIRArithToLLVM MLIRBuiltinToLLVMIRTranslation MLIRControlFlowToLLVM MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM MLIRReconcileUnrealizedCasts MLIRSCFToControlFlow MLIRUBToLLVM MLIRVectorToLLVMPass
  ${SPHERE_LLVM_LIBRARIES})
