autosched_library(AutoschedReference
  CpuFunction.cpp
  Entry.cpp
  InputHints.cpp
  Interchange.cpp
  LibraryCalls.cpp
  LoopOutlining.cpp
  Lowering.cpp
  Optimization.cpp
  Scatters.cpp
  WideSums.cpp

  MLIR
  LINK
  AutoschedPlan
  AutoschedRuntime
)

# The JIT is not part of libMLIR.
if(TARGET MLIR AND TARGET MLIRExecutionEngineShared)
  target_link_libraries(AutoschedReference PUBLIC MLIRExecutionEngineShared)
else()
  target_link_libraries(AutoschedReference PUBLIC MLIRExecutionEngine)
endif()

# The libraries that upstream's lowerings emit calls to.
set(libraries mlir_c_runner_utils mlir_runner_utils mlir_apfloat_wrappers)
list(TRANSFORM libraries REPLACE ".+" "\"$<TARGET_FILE:\\0>\"")
list(JOIN libraries "," libraries)
set_source_files_properties(CpuFunction.cpp PROPERTIES
  COMPILE_DEFINITIONS "AUTOSCHED_MLIR_LIBRARIES=${libraries}")
