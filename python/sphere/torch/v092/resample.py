"""The resampling of torch-harmonics up to 0.9.2."""

from sphere.torch import resample as _current

__all__ = ["ResampleS2"]


class ResampleS2(_current.ResampleS2):
    """`sphere.torch.ResampleS2` with the mode `"bilinear-spherical"` of torch-harmonics 0.9.2.

    At the fraction `t` of the way between two neighbours `a` and `b`, that mode gives
    `(sin((1 - t) w) a + sin(t w) b) / sin(w)` with `w = b - a`. Where `sin(w)` is at most 1e-4, it
    blends linearly. This is no valid interpolation of scalars or of angles, so use it only for
    models that were trained with it. The mode `"bilinear"` is unchanged.
    """

    _spherical_mode = "bilinear_spherical"
