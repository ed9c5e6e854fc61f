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

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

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
