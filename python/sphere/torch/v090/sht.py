"""The transforms, with the attribute `weights` of torch-harmonics 0.8.1 to 0.9.2."""

from sphere.torch import sht as _current
from sphere.torch.sht import InverseRealSHT, InverseRealVectorSHT

__all__ = ["InverseRealSHT", "InverseRealVectorSHT", "RealSHT", "RealVectorSHT"]


class RealSHT(_current.RealSHT):
    """`sphere.torch.RealSHT`, except that its attribute `weights` lacks the factor 2π."""

    _circumference = 1


class RealVectorSHT(_current.RealVectorSHT):
    """`sphere.torch.RealVectorSHT`, except that its attribute `weights` lacks the factor 2π."""

    _circumference = 1
