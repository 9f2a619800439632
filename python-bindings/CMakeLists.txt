# The package is put together in python/autosched of the build folder, which
# works from PYTHONPATH, and is installed as the component `python`.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(AutoschedPython STABLE_ABI NB_SUPPRESS_WARNINGS
  native/Arrays.cpp
  native/Files.cpp
  native/Jobs.cpp
  native/Models.cpp
  native/Module.cpp)
target_link_libraries(AutoschedPython PRIVATE
                      AutoschedCompiler AutoschedRuntime AutoschedRuntimeShared)
target_link_options(AutoschedPython PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(AutoschedPython AutoschedEmulator)

set(package ${PROJECT_BINARY_DIR}/python/autosched)
set_target_properties(AutoschedPython PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "$ORIGIN/lib")

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/autosched
     autosched/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/autosched/${entry}
       ${package}/${entry} SYMBOLIC)
endforeach()
# PyTorch finds a backend by name through this.
file(CONFIGURE OUTPUT ${package}.dist-info/METADATA
     CONTENT "Name: autosched\nVersion: @PROJECT_VERSION@\n")
file(CONFIGURE OUTPUT ${package}.dist-info/entry_points.txt CONTENT
     "[torch_dynamo_backends]\nautosched = autosched.frontends.dynamo:backend\n")
configure_file(autosched.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/autosched @ONLY)

# The libraries find the programs in the `bin` beside their own `lib`.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
set(installed autosched-compiler autosched-db autosched-job autosched-worker
    AutoschedCompiler AutoschedEmulator AutoschedRuntimeShared)
install(TARGETS AutoschedPython LIBRARY DESTINATION autosched ${in_wheel})
install(TARGETS ${installed}
  RUNTIME DESTINATION autosched/bin ${in_wheel}
  LIBRARY DESTINATION autosched/lib ${in_wheel})
