# What `cmake --install` copies. The component `runtime` runs saved models and
# needs no LLVM; `compiler` is the rest. Programs and libraries find each other
# in `bin` and `lib` under one prefix, so those two names are fixed.

include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/autosched)

# Appends the libraries and programs of a folder and those below it.
function(_autosched_collect_targets folder list)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|OBJECT_LIBRARY")
      list(APPEND ${list} ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    _autosched_collect_targets(${child} ${list})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# Each target is exported as Autosched::<its name, less that word>.
function(_autosched_install_targets component)
  foreach(target ${ARGN})
    string(REGEX REPLACE "^Autosched" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  endforeach()
  install(TARGETS ${ARGN} EXPORT ${component}
    RUNTIME DESTINATION bin COMPONENT ${component}
    LIBRARY DESTINATION lib COMPONENT ${component}
    ARCHIVE DESTINATION lib COMPONENT ${component}
    INCLUDES DESTINATION include)
  install(EXPORT ${component} NAMESPACE Autosched:: FILE ${component}-targets.cmake
          DESTINATION ${package_folder} COMPONENT ${component})
endfunction()

set(runtime_targets AutoschedRuntimeShared autosched-worker)
set(compiler_targets AutoschedLLVM AutoschedMLIR)
_autosched_collect_targets(lib compiler_targets)
_autosched_collect_targets(tools compiler_targets)
list(REMOVE_ITEM compiler_targets ${runtime_targets}
     AutoschedEmulatorHip5 AutoschedTidyPlugin)
_autosched_install_targets(runtime ${runtime_targets})
_autosched_install_targets(compiler ${compiler_targets})

install(FILES include/autosched-c/Runtime.h DESTINATION include/autosched-c
        COMPONENT runtime)
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ DESTINATION include
  COMPONENT compiler FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td
  PATTERN CMakeFiles EXCLUDE)

configure_file(cmake/AutoschedConfig.cmake.in package/AutoschedConfig.cmake @ONLY)
write_basic_package_version_file(package/AutoschedConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder}
        COMPONENT runtime)
install(FILES LICENSE DESTINATION share/doc/autosched COMPONENT runtime)
