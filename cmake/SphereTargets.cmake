# The kinds of target that this project builds.

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# No fused multiply-add: it would move samples across the edges of piecewise linear lobes.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffp-contract=off -ffunction-sections -fdata-sections)
add_compile_definitions(SPHERE_VERSION="${PROJECT_VERSION}")
add_link_options(-fuse-ld=lld LINKER:--gc-sections,--as-needed)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The runtime is shared, so that one copy serves libsphere and its host.
set(SPHERE_SANITIZER "" CACHE STRING "address, undefined or thread")
if(SPHERE_SANITIZER)
  string(REGEX REPLACE "^(.).*" "\\1san" runtime ${SPHERE_SANITIZER})
  string(REPLACE usan ubsan_standalone runtime ${runtime})
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
                  OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB SPHERE_SANITIZER_RUNTIME
       ${resources}/lib/*/libclang_rt.${runtime}-${CMAKE_SYSTEM_PROCESSOR}.so
       ${resources}/lib/${CMAKE_SYSTEM_PROCESSOR}*/libclang_rt.${runtime}.so)
  if(NOT SPHERE_SANITIZER_RUNTIME)
    message(FATAL_ERROR "${resources} has no runtime for SPHERE_SANITIZER=${SPHERE_SANITIZER}")
  endif()
  cmake_path(GET SPHERE_SANITIZER_RUNTIME PARENT_PATH runtime_folder)
  add_compile_options(-fsanitize=${SPHERE_SANITIZER} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SPHERE_SANITIZER} -shared-libsan LINKER:-rpath,${runtime_folder})
endif()

find_path(CEREAL_INCLUDE_DIR cereal/cereal.hpp REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Internal headers are included by their path from the root.
function(sphere_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()

# MLIR's headers take ten times as long to parse as a typical file, so they are precompiled once.
function(sphere_use_mlir name)
  target_include_directories(${name} SYSTEM PRIVATE
                             ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
  target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  # Executables too must match the header, which was made with -fPIC.
  target_compile_options(${name} PRIVATE -fPIC)
  if(name STREQUAL SphereDialect)
    target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
  else()
    target_precompile_headers(${name} REUSE_FROM SphereDialect)
  endif()
endfunction()

function(sphere_mlir_library name)
  sphere_library(${name} ${ARGN})
  sphere_use_mlir(${name})
endfunction()

# Runs mlir-tblgen on a file of the current folder: sphere_tablegen(Ops.td Ops.h.inc -gen-op-decls).
macro(sphere_tablegen definitions output)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  mlir_tablegen(${output} ${ARGN} EXTRA_INCLUDES ${PROJECT_SOURCE_DIR} ${MLIR_INCLUDE_DIRS})
endmacro()
