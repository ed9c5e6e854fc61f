include(${CMAKE_CURRENT_LIST_DIR}/SphereExports.cmake)

# A compiled module suits only the compiler that made it, so the host's own compiles it.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET Sphere::fortran)
  add_library(sphere-fortran STATIC EXCLUDE_FROM_ALL
              ${CMAKE_CURRENT_LIST_DIR}/../../../include/sphere/sphere_c.f90
              ${CMAKE_CURRENT_LIST_DIR}/../../../include/sphere/sphere.f90)
  set_target_properties(sphere-fortran PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/sphere-fortran)
  target_include_directories(sphere-fortran PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/sphere-fortran)
  add_library(Sphere::fortran ALIAS sphere-fortran)
endif()
