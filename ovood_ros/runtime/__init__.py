"""Device, precision, CUDA graphs, kernels and weights."""
