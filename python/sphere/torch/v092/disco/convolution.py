"""The DISCO layers, whose default cutoff takes the rings of any grid to be evenly spaced."""

import math

from sphere.torch.disco import convolution as _current

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]


class _EvenCutoff(_current._Convolution):
    @staticmethod
    def _find_cutoff(rings: int, grid: str) -> float:
        if rings < 2:
            raise ValueError("a grid of one ring has no spacing, and so no default theta_cutoff")
        return math.pi / (rings - 1)


class DiscreteContinuousConvS2(_current.DiscreteContinuousConvS2, _EvenCutoff):
    """`sphere.torch.DiscreteContinuousConvS2` with the default cutoff of torch-harmonics 0.9.2.

    The default `theta_cutoff` is `π / (nlat - 1)` for the output's `nlat`, on every kind of grid.
    That equals the newer default only on an equiangular grid.
    """


class DiscreteContinuousConvTransposeS2(_current.DiscreteContinuousConvTransposeS2, _EvenCutoff):
    """`sphere.torch.DiscreteContinuousConvTransposeS2` with the default cutoff of 0.9.2.

    The default `theta_cutoff` is `π / (nlat - 1)` for the input's `nlat`, on every kind of grid.
    """
