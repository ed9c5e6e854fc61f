sphere_library(SphereIo
  Globe.cpp
  GridMapping.cpp
  GrowingFile.cpp
  Gtx.cpp
  Labels.cpp
  NetCdf.cpp
  NetCdfCoordinates.cpp
  NetCdfFile.cpp
  NetCdfLabels.cpp
  NetCdfLibrary.cpp
  NetCdfWriter.cpp
  Npy.cpp
  Open.cpp
  Placement.cpp
  Safetensors.cpp
  Selection.cpp
  StagedFile.cpp
  StoredArray.cpp
  Times.cpp)
target_include_directories(SphereIo SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(SphereIo PUBLIC SphereRuntime SphereSpelling LLVMSupport)
