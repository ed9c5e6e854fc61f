# The stand-ins need NVIDIA's headers and NVRTC, and their fibers x86-64. Without those the tests of
# the CUDA back end are skipped.
find_path(SPHERE_CUDA_HEADERS cufftXt.h HINTS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES include)
find_path(SPHERE_NCCL_HEADERS nccl.h HINTS ${SPHERE_CUDA_HEADERS})
find_library(SPHERE_REAL_NVRTC nvrtc HINTS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES lib64 lib)
if(NOT SPHERE_CUDA_HEADERS OR NOT SPHERE_NCCL_HEADERS OR NOT SPHERE_REAL_NVRTC
   OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(STATUS "No CUDA toolkit with NCCL on x86-64: the CUDA back end will not be tested")
  return()
endif()

add_executable(emulated-gpu device/Launch.cpp device/Main.cpp device/Traffic.cpp)
target_include_directories(emulated-gpu PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(emulated-gpu PRIVATE -fsanitize=address)
target_link_options(emulated-gpu PRIVATE -fsanitize=address,undefined -rdynamic)

add_library(stand-ins MODULE
  stand-ins/Cublas.cpp
  stand-ins/Cufft.cpp
  stand-ins/Cusolver.cpp
  stand-ins/Device.cpp
  stand-ins/Driver.cpp
  stand-ins/Machine.cpp
  stand-ins/Nccl.cpp
  stand-ins/Nvrtc.cpp
  stand-ins/Streams.cpp)
add_dependencies(stand-ins emulated-gpu)
target_include_directories(stand-ins PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(stand-ins PRIVATE
  SPHERE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SPHERE_CXX="${CMAKE_CXX_COMPILER}"
  SPHERE_EMULATED_GPU="$<TARGET_FILE:emulated-gpu>" SPHERE_REAL_NVRTC="${SPHERE_REAL_NVRTC}")
target_link_options(stand-ins PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)

# One library answers to every name, those of CUDA 12 too.
set(folder ${PROJECT_BINARY_DIR}/lib/stand-ins)
file(MAKE_DIRECTORY ${folder})
foreach(name cuda.so.1 nvrtc.so.12 nvrtc.so.13 cufft.so.11 cufft.so.12 cublas.so.12 cublas.so.13
             cusolver.so.11 cusolver.so.12 nccl.so.2)
  file(CREATE_LINK ../libstand-ins.so ${folder}/lib${name} SYMBOLIC)
endforeach()

add_executable(cuda-declarations DeclarationsTest.cpp)
target_link_libraries(cuda-declarations PRIVATE SphereRuntime GTest::gtest_main)
add_test(NAME cuda-declarations COMMAND cuda-declarations --gtest_brief=1)
target_compile_definitions(cuda-declarations PRIVATE
  SPHERE_STAND_INS="${folder}")
target_compile_definitions(runtime-tests PRIVATE SPHERE_STAND_INS="${folder}")
add_dependencies(runtime-tests stand-ins)

foreach(target stand-ins cuda-declarations)
  target_include_directories(${target} SYSTEM PRIVATE ${SPHERE_CUDA_HEADERS} ${SPHERE_NCCL_HEADERS})
endforeach()
