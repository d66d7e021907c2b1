"""Checks and times a GPU, on a machine that has only PyTorch. docs/cuda.md describes it."""
