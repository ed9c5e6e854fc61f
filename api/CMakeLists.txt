# LLVM and libstdc++ are linked in and hidden, so the library loads before or after any other copy.
add_library(sphere SHARED c/Boundary.cpp c/Communicator.cpp c/Files.cpp c/Graph.cpp
  c/Program.cpp c/Tables.cpp c/Trainer.cpp)
add_library(Sphere::sphere ALIAS sphere)
sphere_use_mlir(sphere)
set_target_properties(sphere PROPERTIES DEFINE_SYMBOL "" SOVERSION 1)
target_include_directories(sphere PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(sphere SYSTEM PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
target_link_libraries(sphere PRIVATE SphereDriver)
# The pool's threads outlive any program, so the library must never be unloaded.
target_link_options(sphere PRIVATE -static-libstdc++ -static-libgcc
  LINKER:-z,defs,-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
