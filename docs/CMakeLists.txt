# This generates the op reference and the pass reference in the build folder. `make docs` copies
# them to docs/reference/.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(writer ${PROJECT_SOURCE_DIR}/tools/manual/write_reference.py)
set(passes ${PROJECT_SOURCE_DIR}/passes/Passes.td)
file(GLOB definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/dialect/*/*.td)
set(dump ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen --dump-json -I ${PROJECT_SOURCE_DIR})
foreach(folder IN LISTS MLIR_INCLUDE_DIRS)
  list(APPEND dump -I ${folder})
endforeach()
add_custom_command(OUTPUT ops.md passes.md
  COMMAND ${dump} ${PROJECT_SOURCE_DIR}/dialect/ir/Ops.td -o ops.json
  COMMAND ${dump} ${passes} -o passes.json
  COMMAND Python3::Interpreter -B ${writer} ops.json passes.json .
  DEPENDS ${writer} ${passes} ${definitions} VERBATIM)
add_custom_target(SphereReference ALL DEPENDS ops.md passes.md)
