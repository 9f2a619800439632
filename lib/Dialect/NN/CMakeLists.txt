autosched_library(AutoschedNN Ops.cpp MLIR)
