find_package(PNG REQUIRED)

sphere_mlir_library(SphereRun
  sphere-run/Canvas.cpp
  sphere-run/CommandLine.cpp
  sphere-run/Execute.cpp
  sphere-run/GlobalResults.cpp
  sphere-run/Glyphs.cpp
  sphere-run/InputLabels.cpp
  sphere-run/InputShapes.cpp
  sphere-run/Inputs.cpp
  sphere-run/Interruption.cpp
  sphere-run/Launch.cpp
  sphere-run/Plot.cpp
  sphere-run/Progress.cpp
  sphere-run/Report.cpp
  sphere-run/Results.cpp
  sphere-run/Rollout.cpp
  sphere-run/Save.cpp
  sphere-run/ShardRows.cpp
  sphere-run/Source.cpp
  sphere-run/StepFiles.cpp
  sphere-run/Stepper.cpp
  sphere-run/Weights.cpp)
target_link_libraries(SphereRun PUBLIC SphereDriver PNG::PNG)

target_sources(sphere PRIVATE SphereOpt.cpp sphere-run/Main.cpp sphere-run/OutOfMemory.cpp)
target_link_options(sphere PRIVATE LINKER:--wrap=malloc)
target_link_libraries(sphere PRIVATE SphereRun MLIROptLib)
foreach(tool opt run)
  add_executable(sphere-${tool} Launcher.c)
  target_compile_definitions(sphere-${tool} PRIVATE SPHERE_MAIN=sphere_internal_${tool}_main)
  target_link_libraries(sphere-${tool} PRIVATE Sphere::sphere)
endforeach()
