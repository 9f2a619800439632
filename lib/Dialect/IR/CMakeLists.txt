autosched_library(AutoschedDialect Dialect.cpp Layout.cpp Ops.cpp Sizes.cpp MLIR)
