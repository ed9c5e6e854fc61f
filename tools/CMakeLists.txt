find_package(PNG REQUIRED)

add_executable(sphere-opt sphere-opt.cpp)
sphere_use_mlir(sphere-opt)
target_link_libraries(sphere-opt PRIVATE SphereApi MLIROptLib)

add_executable(sphere-run
  sphere-run/Canvas.cpp
  sphere-run/CommandLine.cpp
  sphere-run/Gtx.cpp
  sphere-run/InputFile.cpp
  sphere-run/Main.cpp
  sphere-run/Npy.cpp
  sphere-run/Plot.cpp
  sphere-run/Results.cpp)
sphere_use_mlir(sphere-run)
target_link_libraries(sphere-run PRIVATE SphereApi PNG::PNG)
