autosched_passes(Search)
