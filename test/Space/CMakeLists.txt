autosched_tool(autosched-test-draw DrawSchedules.cpp MLIR LINK AutoschedPipeline)
