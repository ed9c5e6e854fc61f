# The libraries, their headers, the tools, and the files for find_package(Sphere).

include(CMakePackageConfigHelpers)

install(TARGETS sphere-runtime EXPORT Sphere LIBRARY DESTINATION lib INCLUDES DESTINATION include)
if(NOT SPHERE_RUNTIME_ONLY)
  set_target_properties(sphere PROPERTIES INSTALL_RPATH "$ORIGIN")
  set_target_properties(sphere-opt sphere-run PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  # CMake would otherwise pad the paths in the build with empty entries, which mean the current folder.
  set_target_properties(sphere sphere-opt sphere-run PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS sphere EXPORT Sphere LIBRARY DESTINATION lib INCLUDES DESTINATION include)
  install(TARGETS sphere-opt sphere-run EXPORT Sphere RUNTIME DESTINATION bin)
endif()
install(DIRECTORY api/include/sphere DESTINATION include)
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION include/dlpack)

install(EXPORT Sphere NAMESPACE Sphere:: FILE SphereExports.cmake DESTINATION lib/cmake/Sphere)
write_basic_package_version_file(SphereConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/SphereConfig.cmake ${PROJECT_BINARY_DIR}/SphereConfigVersion.cmake
        DESTINATION lib/cmake/Sphere)
