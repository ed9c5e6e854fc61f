"""K-FAC, as a preconditioner for any optimiser of PyTorch."""

from sphere.torch._kfac.preconditioner import KFAC

__all__ = ["KFAC"]
