autosched_library(AutoschedVerify
  Accesses.cpp
  Barriers.cpp
  Lds.cpp
  MatrixInstructions.cpp
  Ranges.cpp
  Resources.cpp
  Verify.cpp

  MLIR
  LINK
  AutoschedDevice
  AutoschedRuntime
)
