find_package(PNG REQUIRED)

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

target_sources(sphere PRIVATE SphereOpt.cpp sphere-run/Main.cpp)
target_link_libraries(sphere PRIVATE SphereRun MLIROptLib)
foreach(tool opt run)
  add_executable(sphere-${tool} Launcher.c)
  target_compile_definitions(sphere-${tool} PRIVATE SPHERE_MAIN=sphere_internal_${tool}_main)
  target_link_libraries(sphere-${tool} PRIVATE Sphere::sphere)
endforeach()
