autosched_library(AutoschedSpace
  ContractionProfile.cpp
  ContractionSketch.cpp
  FlatSketch.cpp
  PlainSketch.cpp
  Profiling.cpp
  SequenceBuilder.cpp
  Sketch.cpp
  TaskView.cpp

  MLIR
  LINK
  AutoschedDevice
  AutoschedGraph
  AutoschedTransformOps
)
