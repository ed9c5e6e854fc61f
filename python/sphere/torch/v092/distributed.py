"""`sphere.torch.distributed` with the numbers of torch-harmonics 0.9.1 and 0.9.2.

Only the two DISCO layers, the attention and the resampling differ. All versions share one pair of
process groups, so a single call of `init` serves them all.
"""

from sphere.torch import distributed as _current
from sphere.torch.distributed import *  # noqa: F403
from sphere.torch.distributed import primitives as primitives
from sphere.torch.distributed import utils as utils
from sphere.torch.v092 import attention, resample
from sphere.torch.v092.disco.convolution import _EvenCutoff

__all__ = _current.__all__


class DistributedDiscreteContinuousConvS2(  # type: ignore[no-redef]
    _current.DistributedDiscreteContinuousConvS2, _EvenCutoff
):
    """The layer of this name in `sphere.torch.distributed`, with the default cutoff of 0.9.2.

    `sphere.torch.v092.DiscreteContinuousConvS2` describes that default.
    """


class DistributedDiscreteContinuousConvTransposeS2(  # type: ignore[no-redef]
    _current.DistributedDiscreteContinuousConvTransposeS2, _EvenCutoff
):
    """The layer of this name in `sphere.torch.distributed`, with the default cutoff of 0.9.2.

    `sphere.torch.v092.DiscreteContinuousConvTransposeS2` describes that default.
    """


class DistributedResampleS2(  # type: ignore[no-redef]
    _current.DistributedResampleS2, resample.ResampleS2
):
    """`sphere.torch.v092.ResampleS2` on shards, which are as in `sphere.torch.distributed`."""


class DistributedNeighborhoodAttentionS2(  # type: ignore[no-redef]
    _current.DistributedNeighborhoodAttentionS2, attention.NeighborhoodAttentionS2
):
    """`sphere.torch.v092.NeighborhoodAttentionS2` on shards, as in `sphere.torch.distributed`."""
