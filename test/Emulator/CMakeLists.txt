autosched_tool(autosched-test-audit Audit.cpp MLIR LINK AutoschedPipeline)
