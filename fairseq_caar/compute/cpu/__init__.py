"""Numba kernels for the work around the large products, which PyTorch does in many small steps."""
