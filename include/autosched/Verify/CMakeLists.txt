autosched_passes(Verify)
