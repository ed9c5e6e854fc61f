add_executable(example-mean mean.c)
target_link_libraries(example-mean PRIVATE Sphere::sphere m)

add_executable(example-layer layer.cpp)
target_link_libraries(example-layer PRIVATE Sphere::sphere)
