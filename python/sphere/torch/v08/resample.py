"""Resampling is the same in 0.8 and in 0.9.2."""

from sphere.torch.v092.resample import ResampleS2

__all__ = ["ResampleS2"]
