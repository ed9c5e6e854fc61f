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
    """Centres a filter on each output point."""


class DiscreteContinuousConvTransposeS2(_current.DiscreteContinuousConvTransposeS2, _EvenCutoff):
    """Centres a filter on each input point."""
