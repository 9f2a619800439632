autosched_library(AutoschedFrontend
  GenericBuilder.cpp
  LowerNN.cpp
  Moves.cpp
  Products.cpp
  Reductions.cpp
  Scalars.cpp

  MLIR
  LINK
  AutoschedNN
)
