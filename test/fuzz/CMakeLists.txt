# The parsers are compiled a second time, with coverage and sanitizers. Their objects take the place
# of those in the libraries, so the rest needs no second build.
set(parsers
  driver/DiskCache.cpp
  driver/Hints.cpp
  driver/SourceText.cpp
  io/Globe.cpp
  io/Gtx.cpp
  io/Npy.cpp
  driver/training/Checkpoint.cpp
  io/Safetensors.cpp
  dialect/ir/Attributes.cpp
  dialect/ir/Nesting.cpp
  dialect/ir/Syntax.cpp
  dialect/sharding/Attributes.cpp
  runtime/Spelling.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(fuzz ${CMAKE_CURRENT_SOURCE_DIR}/Targets.cpp ${parsers})
target_include_directories(fuzz SYSTEM PRIVATE
                           ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE -O1 ${sanitizers})
target_link_options(fuzz PRIVATE ${sanitizers})
target_link_libraries(fuzz PRIVATE SphereDriver)
