autosched_tool(autosched-worker autosched-worker.cpp LINK AutoschedRuntime)
target_include_directories(autosched-worker PRIVATE ${PROJECT_SOURCE_DIR}/lib)
