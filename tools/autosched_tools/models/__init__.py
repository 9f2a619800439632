"""The parts of the benchmark of PyTorch models."""
