autosched_library(AutoschedDialect Dialect.cpp Layout.cpp Ops.cpp
                  SizeAlgebra.cpp SizeOps.cpp SizeRange.cpp Sizes.cpp MLIR)
