autosched_passes(Graph)
