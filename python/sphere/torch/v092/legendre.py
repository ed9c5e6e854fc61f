"""`sphere.torch.legendre` up to torch-harmonics 0.9.2, whose private functions take colatitudes."""

from sphere.torch.legendre import _legpoly_at as _precompute_legpoly
from sphere.torch.legendre import clm, legpoly
from sphere.torch.legendre import dlegpoly as _precompute_dlegpoly

__all__ = ["_precompute_dlegpoly", "_precompute_legpoly", "clm", "legpoly"]
