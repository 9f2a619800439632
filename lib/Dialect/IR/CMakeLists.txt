autosched_library(AutoschedDialect Dialect.cpp Ops.cpp MLIR)
