find_package(GTest REQUIRED)
find_program(SPHERE_LIT lit HINTS ${PROJECT_SOURCE_DIR}/build/venv/bin REQUIRED)
find_program(SPHERE_PYTEST pytest HINTS ${PROJECT_SOURCE_DIR}/build/venv/bin REQUIRED)

add_executable(unit-tests
  driver/DiskCacheTest.cpp
  driver/StopwatchTest.cpp
  runtime/AvailableMemoryTest.cpp
  runtime/BlockCopyTest.cpp
  runtime/CoresTest.cpp
  runtime/FilterBasisTest.cpp
  runtime/FourierTest.cpp
  runtime/GridReferenceTest.cpp
  runtime/GridTest.cpp
  runtime/TableShareTest.cpp
  runtime/ThreadPoolTest.cpp)
target_compile_definitions(unit-tests PRIVATE SPHERE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(unit-tests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(unit-tests PRIVATE SphereRun GTest::gtest_main)

add_executable(contract-tests dialect/PrimitiveContractTest.cpp)
sphere_use_mlir(contract-tests)
target_link_libraries(contract-tests PRIVATE SphereDriver GTest::gtest_main)
target_compile_definitions(contract-tests PRIVATE SPHERE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# These see only what a host program sees.
add_executable(host-tests
  api/CInterfaceTest.cpp
  api/FloatingPointTest.cpp
  api/GraphTest.cpp
  api/HarmonicTest.cpp
  api/KfacTest.cpp
  api/RanksTest.cpp
  api/SanitizerTest.cpp
  api/SavedTest.cpp
  api/TrainerTest.cpp
  api/WorkspaceTest.cpp)
target_compile_definitions(host-tests PRIVATE SPHERE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(host-tests PRIVATE Sphere::sphere GTest::gtest_main)

# It shows that an executable runs with no compiler in reach, so it must link nothing else.
add_executable(runtime-tests runtime/ExecutableTest.cpp)
target_link_libraries(runtime-tests PRIVATE SphereRuntime GTest::gtest_main)

# The Python tests start these under mpirun.
add_executable(long-message runtime/LongMessage.cpp)
target_link_libraries(long-message PRIVATE SphereRuntime)
add_executable(run-saved hosts/RunSaved.c)
target_link_libraries(run-saved PRIVATE Sphere::runtime Threads::Threads m)
add_library(count-sends MODULE tools/CountSends.c)

# Both bring their own sanitizers.
if(NOT SPHERE_SANITIZER)
  add_subdirectory(cuda)
  add_subdirectory(fuzz)
endif()

set(environment SPHERE_BUILD_DIR=${PROJECT_BINARY_DIR} SPHERE_CACHE_DIR=)
if(SPHERE_SANITIZER)
  # LLVM's allocators poison memory in inline code, which its own libraries would not undo.
  list(APPEND environment ASAN_OPTIONS=allow_user_poisoning=0)
  # The pool starts new threads in a forked child, which ThreadSanitizer refuses by default.
  list(APPEND environment TSAN_OPTIONS=die_after_fork=0)
  # Python has no sanitizer of its own, and does not free its memory at exit.
  add_test(NAME random COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=${SPHERE_SANITIZER_RUNTIME}
           LSAN_OPTIONS=detect_leaks=0 ${SPHERE_PYTEST} -qs test/python/test_random_graphs.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
else()
  add_test(NAME python COMMAND ${SPHERE_PYTEST} -q -k "not cuda" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME cuda COMMAND ${SPHERE_PYTEST} -q -k cuda WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME torch COMMAND make test-torch WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME versions COMMAND make test-torch-versions WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
add_test(NAME lit COMMAND ${SPHERE_LIT} -sv --no-progress-bar ${CMAKE_CURRENT_SOURCE_DIR}
         --param build=${PROJECT_BINARY_DIR} --param llvm=${LLVM_TOOLS_BINARY_DIR})
add_test(NAME unit COMMAND unit-tests --gtest_brief=1)
add_test(NAME contract COMMAND contract-tests --gtest_brief=1)
add_test(NAME runtime COMMAND runtime-tests --gtest_brief=1)
add_test(NAME host COMMAND host-tests --gtest_brief=1)
get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT "${environment}")
