sphere_mlir_library(SphereCodegen
  EmitExchange.cpp
  EmitPlan.cpp
  cpu/Builder.cpp
  cpu/ColumnFft.cpp
  cpu/ComplexFft.cpp
  cpu/Contract.cpp
  cpu/DirectStencil.cpp
  cpu/FourierStencil.cpp
  cpu/Gather.cpp
  cpu/Jit.cpp
  cpu/KernelEmitter.cpp
  cpu/Lowering.cpp
  cpu/Memory.cpp
  cpu/RealFft.cpp
  cpu/Reduce.cpp
  cpu/RegisterTile.cpp
  cpu/RingBuffer.cpp
  cpu/StripLayout.cpp
  cpu/Target.cpp
  cpu/TileSizes.cpp
  cpu/VectorMath.cpp
  cpu/Wigner.cpp)
target_link_libraries(SphereCodegen PUBLIC
  SpherePasses SphereRuntime
  MLIRArithToLLVM MLIRBuiltinToLLVMIRTranslation MLIRControlFlowToLLVM MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM MLIRReconcileUnrealizedCasts MLIRSCFToControlFlow MLIRUBToLLVM MLIRVectorToLLVMPass
  ${SPHERE_LLVM_LIBRARIES})
