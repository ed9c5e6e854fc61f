"""The random fields of torch-harmonics 0.8.0."""

from sphere.torch import random_fields as _current
from sphere.torch.v08.sht import InverseRealSHT

__all__ = ["GaussianRandomFieldS2"]


class GaussianRandomFieldS2(_current.GaussianRandomFieldS2):
    """`sphere.torch.random_fields.GaussianRandomFieldS2` with the degrees and orders of 0.8.0."""

    _synthesis = InverseRealSHT
