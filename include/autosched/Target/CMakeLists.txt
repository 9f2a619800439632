autosched_passes(Target)
