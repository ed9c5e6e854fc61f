"""The resampling of torch-harmonics 0.8, which is the same as that of `sphere.torch.v092`."""

from sphere.torch.v092.resample import ResampleS2

__all__ = ["ResampleS2"]
