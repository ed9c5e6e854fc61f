# The parsers are compiled a second time, with coverage and sanitizers. Their objects take the place
# of those in the libraries, so the rest needs no second build.
set(parsers
  api/DiskCache.cpp
  api/Hints.cpp
  api/SourceText.cpp
  api/files/Globe.cpp
  api/files/Gtx.cpp
  api/files/Npy.cpp
  api/training/Checkpoint.cpp
  api/training/Safetensors.cpp
  dialect/Attributes.cpp
  dialect/Nesting.cpp
  dialect/Syntax.cpp
  dialect/sharding/Attributes.cpp
  runtime/Spelling.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(fuzz ${CMAKE_CURRENT_SOURCE_DIR}/Targets.cpp ${parsers})
target_include_directories(fuzz SYSTEM PRIVATE
                           ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE -O1 ${sanitizers})
target_link_options(fuzz PRIVATE ${sanitizers})
target_link_libraries(fuzz PRIVATE SphereApi)
