"""Checks the version of PyTorch, and finds what its older releases keep elsewhere."""

import torch

__all__ = ["OLDEST_FOR_TRACING", "DTensor", "Partial", "Replicate", "Shard", "require"]

OLDEST_FOR_TRACING = "2.6"


def require(version: str, user: str, error: type[Exception] = RuntimeError) -> None:
    # A pre-release, as in NVIDIA's containers, counts as its release.
    if torch.__version__ < f"{version}.dev0":
        raise error(f"{user} needs PyTorch {version} or later, but this is {torch.__version__}")


require("2.4", "sphere.torch", ImportError)
if torch.__version__ < "2.5":
    from torch.distributed._tensor import DTensor, Partial, Replicate, Shard
else:
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
