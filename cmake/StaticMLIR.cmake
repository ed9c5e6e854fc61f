# Finds MLIR 22 and makes its targets link statically, so that libsphere carries its own hidden LLVM
# and loads beside any other.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "sphere needs LLVM and MLIR 22, but found ${LLVM_PACKAGE_VERSION}")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# Packaged MLIR archives name the shared libLLVM as a dependency.
get_property(imported_targets DIRECTORY PROPERTY IMPORTED_TARGETS)
llvm_map_components_to_libnames(SPHERE_LLVM_LIBRARIES orcjit passes
                                X86CodeGen X86Desc X86Info AArch64CodeGen AArch64Desc AArch64Info)
foreach(target IN LISTS imported_targets)
  get_target_property(dependencies ${target} INTERFACE_LINK_LIBRARIES)
  if(target MATCHES "^MLIR" AND "LLVM" IN_LIST dependencies)
    list(TRANSFORM dependencies REPLACE "^LLVM$" LLVMSupport)
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${dependencies}")
  endif()
endforeach()
