autosched_tool(autosched-opt autosched-opt.cpp
               MLIR LINK AutoschedInput AutoschedPipeline)
