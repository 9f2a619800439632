autosched_tool(autosched-db
  autosched-db.cpp
  Curve.cpp
  JsonLines.cpp
  Replay.cpp

  LINK
  AutoschedDatabase
  AutoschedRuntime
)
# Replaying starts these two.
add_dependencies(autosched-db autosched-opt autosched-run)
