autosched_tool(autosched-test-compile TestCompile.cpp MLIR LINK AutoschedTarget)
