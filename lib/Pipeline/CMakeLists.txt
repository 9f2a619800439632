autosched_library(AutoschedPipeline
  AutoschedPass.cpp
  DumpKernels.cpp
  Registration.cpp
  Selection.cpp
  Stages.cpp

  MLIR
  LINK
  AutoschedDevice
  AutoschedDialect
  AutoschedFrontend
  AutoschedGraph
  AutoschedPlan
  AutoschedSearch
  AutoschedTarget
  AutoschedVerify
  AutoschedTransformOps
)

# A plugin must share the one copy of MLIR that mlir-opt has loaded.
if(TARGET MLIR)
  add_library(AutoschedPlugin MODULE)
  _autosched_configure(AutoschedPlugin Plugin.cpp MLIR LINK AutoschedPipeline)
  set_target_properties(AutoschedPlugin PROPERTIES PREFIX "" DEFINE_SYMBOL "")
  set_source_files_properties(Plugin.cpp PROPERTIES
    COMPILE_DEFINITIONS AUTOSCHED_VERSION="${PROJECT_VERSION}")
endif()
