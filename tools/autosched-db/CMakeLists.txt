autosched_library(AutoschedExchange Curve.cpp JsonLines.cpp
                  LINK AutoschedDatabase)
autosched_tool(autosched-db autosched-db.cpp Replay.cpp
               LINK AutoschedExchange AutoschedRuntime)
# Replaying starts these two.
add_dependencies(autosched-db autosched-opt autosched-run)
