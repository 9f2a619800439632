autosched_tool(autosched-compiler autosched-compiler.cpp MLIR
               LINK AutoschedPipeline)

# A search starts these two.
add_dependencies(autosched-opt autosched-compiler autosched-worker)
