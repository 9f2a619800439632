autosched_tool(autosched-run
  autosched-run.cpp
  Flags.cpp
  Report.cpp
  Runner.cpp
  Save.cpp
  TestCase.cpp

  MLIR
  LINK
  AutoschedInput
  AutoschedPlan
  AutoschedReference
  AutoschedRuntime
)
