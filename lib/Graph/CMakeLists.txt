autosched_library(AutoschedGraph
  CanonicalText.cpp
  Task.cpp

  MLIR
  LINK
  AutoschedDialect
)
