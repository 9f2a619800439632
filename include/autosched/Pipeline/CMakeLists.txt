autosched_passes(Pipeline)
