# Compiles the sources that a target has in one folder as one unit, like the lint. Most of a file's
# time goes into the templates of MLIR and the standard library, which its neighbours use too.

if(TARGET fuzz)
  get_target_property(fuzzed fuzz SOURCES)
endif()

function(sphere_unify directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} group)
      # The fuzzer links its own objects in place of these, so nothing else may share their unit.
      if(source IN_LIST fuzzed)
        set(group fuzzed)
      endif()
      set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    sphere_unify(${child})
  endforeach()
endfunction()

sphere_unify(${PROJECT_SOURCE_DIR})
