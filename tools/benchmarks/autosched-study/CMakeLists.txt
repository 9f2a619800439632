find_package(ZLIB REQUIRED)

autosched_tool(autosched-study
  autosched-study.cpp
  Calibration.cpp
  Comparison.cpp
  Coverage.cpp
  RecordedProfile.cpp
  Sweep.cpp
  SweepScores.cpp
  Tsv.cpp

  MLIR
  LINK
  AutoschedPipeline
  ZLIB::ZLIB
)
target_include_directories(autosched-study PRIVATE ${PROJECT_SOURCE_DIR}/lib)
add_dependencies(autosched-study autosched-compiler autosched-worker)
