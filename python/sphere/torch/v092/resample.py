"""Resampling, whose mode "bilinear-spherical" weighs the two neighbours by sines."""

from sphere.torch import resample as _current

__all__ = ["ResampleS2"]


class ResampleS2(_current.ResampleS2):
    """Blends the two nearest rings, then the two nearest longitudes."""

    _spherical_mode = "bilinear_spherical"
