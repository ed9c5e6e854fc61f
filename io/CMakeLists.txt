sphere_library(SphereIo
  Globe.cpp
  GrowingFile.cpp
  Gtx.cpp
  NetCdf.cpp
  NetCdfFile.cpp
  NetCdfLibrary.cpp
  NetCdfWriter.cpp
  Npy.cpp
  Safetensors.cpp
  StagedFile.cpp
  StoredArray.cpp)
target_include_directories(SphereIo SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(SphereIo PUBLIC SphereRuntime SphereSpelling LLVMSupport)
