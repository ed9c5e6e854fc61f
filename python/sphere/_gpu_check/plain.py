"""The layers of the workloads in plain PyTorch, by the algorithms that sphere uses for them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import sphere.torch as th

Layer = Callable[..., Tensor]


def make_disco(layer: Any, device: torch.device) -> Layer:
    """Applies the table of `layer`, which keeps its grid, to the Fourier modes of each ring."""
    rings, points = layer.nlat_in, layer.nlon_in
    function, ring, covered = layer.psi_idx.to(device)
    shift = covered // points - ring
    reach = int(shift.abs().max())
    table = torch.zeros(2 * reach + 1, layer.kernel_size, rings, points, device=device)
    table[shift + reach, function, ring, covered % points] = layer.psi_vals.to(table)
    factors = torch.fft.rfft(table).conj().resolve_conj()

    def convolve(x: Tensor, weight: Tensor) -> Tensor:
        modes = torch.nn.functional.pad(torch.fft.rfft(x.float()), (0, 0, reach, reach))
        features = factors[0] * modes[:, :, None, :rings]
        for i in range(1, len(factors)):
            features = torch.addcmul(features, factors[i], modes[:, :, None, i : i + rings])
        mixed = weight.flatten(1) @ torch.view_as_real(features).flatten(1, 2).flatten(2)
        pairs = mixed.float().unflatten(2, (rings, -1, 2))
        return torch.fft.irfft(torch.view_as_complex(pairs), points)

    return convolve


def _compute_legendre(colatitudes: Tensor) -> Tensor:
    """Returns the orthonormal functions as `[order, degree, ring]`, with a degree for each ring."""
    count = len(colatitudes)
    table = colatitudes.new_zeros(count, count + 1, count)
    table[0, 0] = 1 / math.sqrt(4 * math.pi)
    for n in range(1, count):
        squares = torch.arange(n, dtype=table.dtype, device=table.device)[:, None] ** 2
        back = (((n - 1) ** 2 - squares) / abs(4 * (n - 1) ** 2 - 1)).sqrt()
        step = colatitudes.cos() * table[:n, n - 1] - back * table[:n, n - 2]
        table[:n, n] = ((4 * n * n - 1) / (n * n - squares)).sqrt() * step
        table[n, n] = -math.sqrt(1 + 0.5 / n) * colatitudes.sin() * table[n - 1, n - 1]
    return table[:, :count]


def make_harmonic(rings: int, points: int, device: torch.device) -> Layer:
    """Analyses on a Gauss grid, mixes the channels if it is given weights, and synthesises."""
    colatitudes, weights = th.quadrature.precompute_latitudes(rings, "legendre-gauss")
    functions = _compute_legendre(colatitudes.to(device))
    synthesis, analysis = functions.float(), (functions * weights.to(device)).float()

    def transform(x: Tensor, weight: Tensor | None = None) -> Tensor:
        with torch.autocast(device.type, enabled=False):
            modes = torch.fft.rfft(x.float(), norm="forward")[..., :rings] * (2 * math.pi)
            pairs = torch.einsum("bcjmp,mlj->bclmp", torch.view_as_real(modes), analysis)
            if weight is not None:
                spectrum = torch.view_as_complex(pairs.contiguous())
                pairs = torch.view_as_real(torch.einsum("bilm,iol->bolm", spectrum, weight[0]))
            pairs = torch.einsum("bclmp,mlj->bcjmp", pairs, synthesis).contiguous()
            return torch.fft.irfft(torch.view_as_complex(pairs), points, norm="forward")

    return transform
