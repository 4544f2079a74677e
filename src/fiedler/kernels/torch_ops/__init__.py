"""Every kernel in PyTorch's own operations, for tensors on any device. The NumPy kernels document them."""
