sphere_library(SphereTables
  tables/ComposedFilter.cpp
  tables/Coordinates.cpp
  tables/DirectStencil.cpp
  tables/DiscoGeometry.cpp
  tables/DiscoValues.cpp
  tables/ExactWeights.cpp
  tables/FilterBasis.cpp
  tables/Fourier.cpp
  tables/FourierStencil.cpp
  tables/Grid.cpp
  tables/Interpolation.cpp
  tables/Neighbourhoods.cpp
  tables/Recipe.cpp
  tables/Wigner.cpp
  tables/WignerTable.cpp)
target_compile_options(SphereTables PRIVATE -O3)

sphere_library(SphereSpelling Spelling.cpp)

sphere_library(SphereRuntime
  AvailableMemory.cpp
  HostBuffer.cpp
  comm/Communicator.cpp
  comm/Host.cpp
  comm/Mpi.cpp
  comm/OpenMpi.cpp
  comm/Threads.cpp
  cpu/CpuExecutable.cpp
  cpu/Lapack.cpp
  cpu/ThreadPool.cpp
  cpu/Triangles.cpp
  cuda/Card.cpp
  cuda/Compiler.cpp
  cuda/Context.cpp
  cuda/Copies.cpp
  cuda/CudaExecutable.cpp
  cuda/Driver.cpp
  cuda/Executor.cpp
  cuda/Library.cpp
  cuda/MathLibraries.cpp
  cuda/Nccl.cpp
  cuda/NcclCommunicator.cpp
  cuda/Solver.cpp
  cuda/Support.cpp
  cuda/Transport.cpp
  plan/BlockCopy.cpp
  plan/LentWorkspace.cpp
  plan/Plan.cpp
  plan/PlanRun.cpp
  plan/TableStore.cpp)
target_link_libraries(SphereRuntime PUBLIC SphereTables Threads::Threads ${CMAKE_DL_LIBS})
