autosched_tool(autosched-test-device TestDevice.cpp MLIR LINK AutoschedDevice)
