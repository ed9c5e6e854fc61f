"""The attention layers, whose default cutoff takes the rings of any grid to be evenly spaced."""

from sphere.torch import attention as _current
from sphere.torch.attention import AttentionS2
from sphere.torch.v092.disco.convolution import _EvenCutoff

__all__ = ["AttentionS2", "NeighborhoodAttentionS2"]


class NeighborhoodAttentionS2(_current.NeighborhoodAttentionS2):
    """`sphere.torch.NeighborhoodAttentionS2` with the default cutoff of torch-harmonics 0.9.2.

    That default is `π / (nlat - 1)` on every kind of grid.
    """

    _find_cutoff = staticmethod(_EvenCutoff._find_cutoff)
