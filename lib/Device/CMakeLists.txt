autosched_library(AutoschedDevice
  Lookup.cpp
  Occupancy.cpp
  Options.cpp
  Passes.cpp
  Table.cpp
  Violation.cpp

  MLIR
  LINK
  AutoschedDialect
)
