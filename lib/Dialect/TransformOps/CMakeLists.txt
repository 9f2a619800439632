autosched_library(AutoschedTransformOps
  Migration.cpp
  Syntax.cpp
  TransformOps.cpp

  MLIR
  LINK
  AutoschedTransforms
)
