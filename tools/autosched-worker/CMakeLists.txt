autosched_tool(autosched-worker
  autosched-worker.cpp
  GpuLock.cpp
  Relay.cpp
  Worker.cpp
  LINK AutoschedRuntime)
target_include_directories(autosched-worker PRIVATE ${PROJECT_SOURCE_DIR}/lib)
