autosched_tool(autosched-job
  autosched-job.cpp
  Compile.cpp
  Diagnostics.cpp
  Listings.cpp

  MLIR
  LINK
  AutoschedInput
  AutoschedPipeline
)
target_include_directories(autosched-job PRIVATE ${PROJECT_SOURCE_DIR}/lib)
add_dependencies(autosched-job autosched-compiler autosched-worker)
add_dependencies(AutoschedCompiler autosched-job autosched-db)
