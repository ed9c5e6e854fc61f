sphere_tablegen(${PROJECT_SOURCE_DIR}/dialect/ir/Attributes.td attributes.inc.md -gen-attrdef-doc)
sphere_tablegen(${PROJECT_SOURCE_DIR}/dialect/model/KfacOps.td ops.inc.md -gen-op-doc)
sphere_tablegen(${PROJECT_SOURCE_DIR}/passes/Passes.td passes.inc.md -gen-pass-doc)
add_custom_command(OUTPUT ops.md passes.md
  COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/WriteReference.cmake
  DEPENDS ${TABLEGEN_OUTPUT} ${PROJECT_SOURCE_DIR}/cmake/WriteReference.cmake)
add_custom_target(SphereReference ALL DEPENDS ops.md passes.md)
