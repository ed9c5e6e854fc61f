"""How near a result must be to the peer's."""

import math
from collections.abc import Sequence

import torch

TOLERANCE = 1e-4
# Under autocast, sphere may be this many times as far from the f32 result as the peer is.
MOST_AUTOCAST_DISTANCE = 1.5


def find_difference(results: Sequence[torch.Tensor], expected: Sequence[torch.Tensor]) -> float:
    """The largest, as a share of the largest value of its tensor."""
    shares = [(a - b).abs().max() / b.abs().max() for a, b in zip(results, expected, strict=True)]
    return float(torch.stack(shares).nan_to_num(torch.inf).max())


def find_distance(results: Sequence[torch.Tensor], expected: Sequence[torch.Tensor]) -> float:
    """The root mean square of the tensors' relative errors.

    The largest error of two equally good roundings may differ by half, but their norms do not.
    """
    shares = [(a - b).norm() / b.norm() for a, b in zip(results, expected, strict=True)]
    return float(torch.stack(shares).nan_to_num(torch.inf).norm()) / math.sqrt(len(shares))
