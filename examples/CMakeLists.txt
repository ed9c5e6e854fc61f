add_executable(example-mean mean.c)
target_link_libraries(example-mean PRIVATE Sphere::sphere m)

add_executable(example-layer layer.cpp)
target_link_libraries(example-layer PRIVATE Sphere::sphere)

add_executable(example-forecast
  forecast/Display.cpp forecast/Main.cpp forecast/Model.cpp forecast/Winds.cpp)
target_link_libraries(example-forecast PRIVATE Sphere::sphere SphereIo)
