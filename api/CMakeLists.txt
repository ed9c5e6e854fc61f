# LLVM and libstdc++ are linked in and hidden, so a library loads before or after any other copy.
function(sphere_public_library name alias)
  add_library(${name} SHARED c/Boundary.cpp c/Communicator.cpp c/Program.cpp ${ARGN})
  add_library(Sphere::${alias} ALIAS ${name})
  set_target_properties(${name} PROPERTIES DEFINE_SYMBOL "" SOVERSION 1 EXPORT_NAME ${alias})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
  # The pool's threads outlive any program, so the library must never be unloaded.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:-z,defs,-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # A RUNPATH here would hide the host's RPATH, by which conda's Python finds its libraries.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
endfunction()

sphere_public_library(sphere-runtime runtime c/RuntimeOnly.cpp)
target_link_libraries(sphere-runtime PRIVATE SphereRuntime)
if(SPHERE_RUNTIME_ONLY)
  return()
endif()

sphere_public_library(sphere sphere
  c/Compile.cpp c/Files.cpp c/Graph.cpp c/Grid.cpp
  c/Labels.cpp c/Tables.cpp c/Trainer.cpp)
sphere_use_mlir(sphere)
target_link_libraries(sphere PRIVATE SphereDriver)

# What hosts repeat is generated beside their sources, where a checkout's users and mypy look for it.
# The generator rewrites only what has changed, so a stamp stands for its run.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB facts CONFIGURE_DEPENDS Methods.td c/*.cpp include/sphere/*.h ../dialect/*/*.td
     ../runtime/tables/*.h ../tools/generate_hosts/*.py)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include/sphere/generated)
set(modules ${PROJECT_SOURCE_DIR}/python/sphere/_generated)
add_custom_command(OUTPUT hosts.stamp
  BYPRODUCTS ${headers}/enums.inc ${headers}/clauses.inc ${headers}/methods.inc
             ${modules}_ctypes.py ${modules}_keywords.py ${modules}_methods.py
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen --dump-json ${CMAKE_CURRENT_SOURCE_DIR}/Methods.td
          -I ${PROJECT_SOURCE_DIR} "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" -o records.json
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/generate_hosts/generate.py
          records.json ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h ${PROJECT_SOURCE_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch hosts.stamp
  DEPENDS ${facts} COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(SphereHosts DEPENDS hosts.stamp)
add_dependencies(sphere SphereHosts)
