autosched_passes(Frontend)
