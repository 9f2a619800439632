# Functions that declare autosched's libraries, tools and generated files.

include_directories(${PROJECT_SOURCE_DIR}/include)

# Every file that TableGen writes, and the reference pages among them.
add_custom_target(autosched-headers)
add_custom_target(autosched-reference)

# Link this to use LLVM, and AutoschedMLIR to use MLIR too.
add_library(AutoschedLLVM INTERFACE)
target_include_directories(AutoschedLLVM SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(AutoschedLLVM INTERFACE -fno-rtti)
endif()
if(TARGET LLVM)
  target_link_libraries(AutoschedLLVM INTERFACE LLVM)
else()
  target_link_libraries(AutoschedLLVM INTERFACE ${LLVM_AVAILABLE_LIBS})
endif()

add_library(AutoschedMLIR INTERFACE)
target_include_directories(AutoschedMLIR SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS}
                           $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
# With assertions on, MLIR's headers call functions that such a build alone has.
if(NOT LLVM_ENABLE_ASSERTIONS)
  target_compile_definitions(AutoschedMLIR INTERFACE NDEBUG)
endif()
if(TARGET MLIR)
  target_link_libraries(AutoschedMLIR INTERFACE MLIR AutoschedLLVM)
else()
  target_link_libraries(AutoschedMLIR INTERFACE ${MLIR_ALL_LIBS} AutoschedLLVM)
endif()

function(_autosched_use_mlir target)
  target_link_libraries(${target} PUBLIC AutoschedMLIR)
  # The same flags for executables and libraries, so that they share one
  # precompiled header. This code spends its time inside MLIR and LLVM, so -O1
  # runs as fast as -O2 and builds faster.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC -fno-exceptions
    $<$<CONFIG:>:-O1>
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Empty.cpp CONTENT "")
add_library(AutoschedPCH OBJECT ${PROJECT_BINARY_DIR}/Empty.cpp)
_autosched_use_mlir(AutoschedPCH)
target_precompile_headers(AutoschedPCH PRIVATE
                          ${PROJECT_SOURCE_DIR}/cmake/PrecompiledHeader.h)

function(_autosched_configure target)
  cmake_parse_arguments(ARG "MLIR" "" "LINK" ${ARGN})
  target_sources(${target} PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PUBLIC ${ARG_LINK})
  if(ARG_MLIR)
    _autosched_use_mlir(${target})
    target_precompile_headers(${target} REUSE_FROM AutoschedPCH)
    add_dependencies(${target} autosched-headers)
  endif()
endfunction()

# autosched_library(<name> <sources>... [MLIR] [LINK <libraries>...])
# MLIR links MLIR and uses the precompiled header.
function(autosched_library name)
  add_library(${name} STATIC)
  _autosched_configure(${name} ${ARGN})
endfunction()

# autosched_tool(<name> <sources>... [MLIR] [LINK <libraries>...])
function(autosched_tool name)
  add_executable(${name})
  _autosched_configure(${name} ${ARGN})
endfunction()

# autosched_tablegen(<file.td> <output> <mlir-tblgen flags>...)
# A Markdown output is a reference page; the others are headers.
function(autosched_tablegen definitions output)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  set(LLVM_TARGET_DEPENDS "")
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  mlir_tablegen(${output} ${ARGN} ${includes})
  file(RELATIVE_PATH name ${PROJECT_BINARY_DIR}
       ${CMAKE_CURRENT_BINARY_DIR}/${output})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_target(${name} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${output})
  if(output MATCHES "\\.md$")
    add_dependencies(autosched-reference ${name})
  else()
    add_dependencies(autosched-headers ${name})
  endif()
endfunction()

# Declares the passes of the current folder's Passes.td.
function(autosched_passes group)
  autosched_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name ${group})
  autosched_tablegen(Passes.td Passes.md -gen-pass-doc)
endfunction()
