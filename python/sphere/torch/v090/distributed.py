"""`sphere.torch.v092.distributed` with the DISCO layers of torch-harmonics 0.9.0."""

from typing import Any

from sphere.torch.distributed import _layers
from sphere.torch.v08 import convolution
from sphere.torch.v092 import distributed as _later

# That release has no distributed attention, and the later one has other numbers than its own.
__all__ = [name for name in _later.__all__ if "Attention" not in name]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_later, name)


class DistributedDiscreteContinuousConvS2(
    _layers._BetweenGrids, convolution.DiscreteContinuousConvS2
):
    """`sphere.torch.v08.DiscreteContinuousConvS2` on the shards of `sphere.torch.distributed`."""


class DistributedDiscreteContinuousConvTransposeS2(
    _layers._BetweenGrids, convolution.DiscreteContinuousConvTransposeS2
):
    """The transposed form of this module's `DistributedDiscreteContinuousConvS2`."""
