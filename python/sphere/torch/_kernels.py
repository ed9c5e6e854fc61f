"""Answers the questions that torch-harmonics offers about its own compiled kernels."""

import torch

__all__ = ["cuda_kernels_is_available", "optimized_kernels_is_available"]


def optimized_kernels_is_available() -> bool:
    """Returns True, since the layers always run compiled kernels."""
    return True


def cuda_kernels_is_available() -> bool:
    """Returns whether this PyTorch was built for CUDA, since the layers compile for any GPU."""
    return torch.version.cuda is not None
