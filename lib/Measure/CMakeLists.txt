autosched_library(AutoschedMeasure
  Candidate.cpp
  Chain.cpp
  CompilerPool.cpp
  Fleet.cpp
  IsolatedTask.cpp
  Measurer.cpp
  TrialIndices.cpp

  MLIR
  LINK
  AutoschedCost
  AutoschedDatabase
  AutoschedDialect
  AutoschedRuntime
  AutoschedVerify
)
