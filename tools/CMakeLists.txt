find_package(PNG REQUIRED)

add_executable(sphere-opt sphere-opt.cpp)
sphere_use_mlir(sphere-opt)
target_link_libraries(sphere-opt PRIVATE SphereApi MLIROptLib)

# An example reads its data with this too.
sphere_library(SphereNetCdf sphere-run/NetCdf.cpp sphere-run/NetCdfLibrary.cpp)
target_include_directories(SphereNetCdf SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(SphereNetCdf PUBLIC LLVMSupport ${CMAKE_DL_LIBS})

sphere_mlir_library(SphereRun
  sphere-run/Canvas.cpp
  sphere-run/CommandLine.cpp
  sphere-run/Execute.cpp
  sphere-run/GlobalResults.cpp
  sphere-run/Gtx.cpp
  sphere-run/InputFile.cpp
  sphere-run/Launch.cpp
  sphere-run/Npy.cpp
  sphere-run/Plot.cpp
  sphere-run/Report.cpp
  sphere-run/Results.cpp
  sphere-run/ShardRows.cpp)
target_link_libraries(SphereRun PUBLIC SphereApi SphereNetCdf PNG::PNG)

add_executable(sphere-run sphere-run/Main.cpp)
sphere_use_mlir(sphere-run)
target_link_libraries(sphere-run PRIVATE SphereRun)
