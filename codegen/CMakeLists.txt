# NVRTC gets the kernel templates from inside the library.
file(GLOB templates CONFIGURE_DEPENDS cuda/kernels/*.cuh)
add_custom_command(OUTPUT CudaTemplates.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${templates}" -DOUTPUT=CudaTemplates.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake VERBATIM)

sphere_mlir_library(SphereCodegen
  CudaTemplates.inc
  EmitExchange.cpp
  EmitPlan.cpp
  TriangleSteps.cpp
  cpu/BlockEmitter.cpp
  cpu/BlockFfts.cpp
  cpu/BlockStrips.cpp
  cpu/Builder.cpp
  cpu/ColumnFft.cpp
  cpu/ComplexFft.cpp
  cpu/Contract.cpp
  cpu/DirectStencil.cpp
  cpu/FourierStencil.cpp
  cpu/Gather.cpp
  cpu/Generate.cpp
  cpu/Instrument.cpp
  cpu/Jit.cpp
  cpu/KernelEmitter.cpp
  cpu/Lowering.cpp
  cpu/Memory.cpp
  cpu/OuterSum.cpp
  cpu/RealFft.cpp
  cpu/Reduce.cpp
  cpu/RegisterTile.cpp
  cpu/RingBuffer.cpp
  cpu/StripLayout.cpp
  cpu/Target.cpp
  cpu/TileSizes.cpp
  cpu/Transpose.cpp
  cpu/UnreadOrders.cpp
  cpu/VectorMath.cpp
  cpu/Wigner.cpp
  cuda/Contract.cpp
  cuda/Disco.cpp
  cuda/Elements.cpp
  cuda/Function.cpp
  cuda/Generate.cpp
  cuda/Reduce.cpp
  cuda/ScalarOps.cpp
  cuda/Spec.cpp
  cuda/Wigner.cpp)
target_link_libraries(SphereCodegen PUBLIC
  SpherePasses SphereRuntime
  MLIRArithToLLVM MLIRBuiltinToLLVMIRTranslation MLIRControlFlowToLLVM MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM MLIRReconcileUnrealizedCasts MLIRSCFToControlFlow MLIRUBToLLVM MLIRVectorToLLVMPass
  ${SPHERE_LLVM_LIBRARIES})
