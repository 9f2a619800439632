autosched_library(AutoschedTransformOps
  Syntax.cpp
  TransformOps.cpp

  MLIR
  LINK
  AutoschedTransforms
)
