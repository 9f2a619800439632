autosched_library(AutoschedPipeline
  Registration.cpp

  MLIR
  LINK
  AutoschedDevice
  AutoschedDialect
  AutoschedGraph
  AutoschedPlan
  AutoschedTarget
  AutoschedVerify
)
