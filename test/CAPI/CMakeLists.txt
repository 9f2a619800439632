autosched_tool(autosched-capi-jobs Inputs/jobs.c
               LINK AutoschedCompiler AutoschedRuntimeShared)
autosched_tool(autosched-capi-passes Inputs/passes.c
               LINK AutoschedCAPIRegistration)
