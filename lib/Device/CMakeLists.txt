autosched_library(AutoschedDevice
  Copies.cpp
  Lds.cpp
  Lookup.cpp
  Matrix.cpp
  Occupancy.cpp
  Options.cpp
  Passes.cpp
  Table.cpp
  Violation.cpp

  MLIR
  LINK
  AutoschedDialect
)
