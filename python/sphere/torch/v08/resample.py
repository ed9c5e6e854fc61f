"""Resampling has not changed since 0.8."""

from sphere.torch.resample import ResampleS2

__all__ = ["ResampleS2"]
