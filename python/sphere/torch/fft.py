"""Real FFTs that keep any number of modes, for transforms of your own. They run in PyTorch."""

from typing import Any

import torch

__all__ = ["irfft", "rfft"]


def rfft(x: torch.Tensor, nmodes: int | None = None, dim: int = -1, **kwargs: Any) -> torch.Tensor:
    """Returns `torch.fft.rfft` along `dim`, cut or padded with zeros to `nmodes` modes.

    Raises:
        ValueError: If the keywords include `n`, which would resize the input instead.
    """
    if "n" in kwargs:
        raise ValueError("the keyword n is not allowed; set the number of modes by nmodes")
    modes = torch.fft.rfft(x, dim=dim, **kwargs).contiguous()
    missing = 0 if nmodes is None else nmodes - modes.shape[dim]
    if missing > 0:
        later_axes = x.dim() - 1 - dim % x.dim()
        return torch.nn.functional.pad(modes, (0, 0) * later_axes + (0, missing))
    return modes.narrow(dim, 0, nmodes) if missing else modes


def irfft(x: torch.Tensor, n: int | None = None, dim: int = -1, **kwargs: Any) -> torch.Tensor:
    """Returns `torch.fft.irfft` of `n` points along `dim`, by default `2 * (modes - 1)`.

    It first clears the imaginary parts that no real signal has, of the modes 0 and `n / 2`. The
    FFT of a GPU does not always ignore those.
    """
    modes = x.movedim(dim, -1)
    points = 2 * (modes.shape[-1] - 1) if n is None else n
    orders = torch.arange(modes.shape[-1], device=x.device)
    has_phase = (orders != 0) & (2 * orders != points)
    cleared = torch.complex(modes.real, modes.imag * has_phase).movedim(-1, dim)
    return torch.fft.irfft(cleared, n=points, dim=dim, **kwargs).contiguous()
