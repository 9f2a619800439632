# A library, so that the reader can be fuzzed.
autosched_library(AutoschedExchange JsonLines.cpp Moments.cpp
                  LINK AutoschedDatabase)
autosched_tool(autosched-db autosched-db.cpp Curve.cpp Replay.cpp
               LINK AutoschedExchange AutoschedInput AutoschedRuntime)
# Replaying starts these two.
add_dependencies(autosched-db autosched-opt autosched-run)
