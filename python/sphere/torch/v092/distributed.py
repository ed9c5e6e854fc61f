"""`sphere.torch.distributed`, with three layers of 0.9.2. All versions share their groups."""

from sphere.torch import distributed as _current
from sphere.torch.distributed import *  # noqa: F403
from sphere.torch.distributed import primitives as primitives
from sphere.torch.distributed import utils as utils
from sphere.torch.v092 import resample
from sphere.torch.v092.disco.convolution import _EvenCutoff

__all__ = _current.__all__


class DistributedDiscreteContinuousConvS2(  # type: ignore[no-redef]
    _current.DistributedDiscreteContinuousConvS2, _EvenCutoff
):
    pass


class DistributedDiscreteContinuousConvTransposeS2(  # type: ignore[no-redef]
    _current.DistributedDiscreteContinuousConvTransposeS2, _EvenCutoff
):
    pass


class DistributedResampleS2(  # type: ignore[no-redef]
    _current.DistributedResampleS2, resample.ResampleS2
):
    pass
