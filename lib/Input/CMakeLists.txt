autosched_library(AutoschedInput OldSpellings.cpp Source.cpp
                  LINK AutoschedLLVM AutoschedRuntime)
