autosched_passes(Plan)
