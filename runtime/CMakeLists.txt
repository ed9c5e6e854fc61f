sphere_library(SphereTables
  tables/ChirpTable.cpp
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
  tables/InterpolationTable.cpp
  tables/Neighbourhoods.cpp
  tables/Points.cpp
  tables/Quadrature.cpp
  tables/Recipe.cpp
  tables/Wigner.cpp
  tables/WignerTable.cpp)
target_compile_options(SphereTables PRIVATE -O3)

sphere_library(SphereSpelling Spelling.cpp)
sphere_library(SphereProcessor cpu/Processor.cpp)

# Saved plans and kernels are right only for the runtime's source as it was when they were saved.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_custom_command(OUTPUT RuntimeDigest.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${sources}" -DOUTPUT=RuntimeDigest.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/Digest.cmake
  DEPENDS ${sources} VERBATIM)
sphere_library(SphereSavedFormat saved/Format.cpp RuntimeDigest.inc)
target_include_directories(SphereSavedFormat SYSTEM PRIVATE
                           ${CMAKE_CURRENT_BINARY_DIR} ${XXHASH_INCLUDE_DIR})

sphere_library(SphereRuntime
  AvailableMemory.cpp
  ControlGroups.cpp
  HostBuffer.cpp
  Program.cpp
  comm/Communicator.cpp
  comm/Host.cpp
  comm/Launcher.cpp
  comm/Mpi.cpp
  comm/MpiLibrary.cpp
  comm/Threads.cpp
  cpu/Cores.cpp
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
  plan/TableStore.cpp
  saved/SavedFile.cpp
  saved/SavedProgram.cpp
  saved/SavedRank.cpp
  saved/SavedWeights.cpp)
target_link_libraries(SphereRuntime PUBLIC
  SphereProcessor SphereSavedFormat SphereSpelling SphereTables Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(SphereRuntime SYSTEM PRIVATE ${CEREAL_INCLUDE_DIR})
