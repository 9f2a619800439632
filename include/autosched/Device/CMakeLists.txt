autosched_passes(Device)
