autosched_library(AutoschedDialect Dialect.cpp Ops.cpp Sizes.cpp MLIR)
