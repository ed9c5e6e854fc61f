"""The round trips of the harmonic transforms in the other libraries."""

import importlib.util
import math
from collections.abc import Callable
from typing import Any

import ducc0
import numpy as np
import torch
import torch_harmonics

Layer = Callable[[], Any]


def build_sht_peers(x: Any, with_tables: bool) -> dict[str, Layer]:
    """torch-harmonics keeps a cubic table, which only a low degree allows."""
    peers = {"ducc0": _build_ducc0(x.detach().numpy())}
    if with_tables:
        grid = (*x.shape[-2:], x.shape[-2], x.shape[-2], "legendre-gauss")
        analyse = torch_harmonics.RealSHT(*grid).float()
        synthesise = torch_harmonics.InverseRealSHT(*grid).float()
        peers["torch-harmonics"] = lambda: synthesise(analyse(x))
    if importlib.util.find_spec("shtns"):
        peers["SHTns"] = _build_shtns(x.detach().numpy())
    return peers


def build_ducc0_adjoint(cotangent: Any) -> Layer:
    return _build_ducc0(cotangent, ducc0.sht.adjoint_synthesis_2d, ducc0.sht.adjoint_analysis_2d)


def _build_ducc0(
    x: Any, to_coefficients: Any = ducc0.sht.analysis_2d, to_field: Any = ducc0.sht.synthesis_2d
) -> Layer:
    options = {"spin": 0, "lmax": x.shape[-2] - 1, "geometry": "GL", "nthreads": 1}

    def run() -> Any:
        y = np.empty_like(x)
        for channel in range(x.shape[1]):
            coefficients = to_coefficients(map=x[:, channel], **options)
            to_field(alm=coefficients, map=y[:, channel], **options)
        return y

    return run


def build_ducc0_on_rings(x: Any, rings: tuple[str, int, int], is_adjoint: bool = False) -> Layer:
    """The analysis is the adjoint of the synthesis, after the weights of the quadrature."""
    kind, size, degrees = rings
    if kind == "healpix":
        options = ducc0.healpix.Healpix_Base(size, "RING").sht_info()
        weights = np.float32(4 * np.pi / x.shape[-1])
    else:
        lengths = 20 + 4 * np.r_[0:size, size - 1 : -1 : -1]
        options = {
            "theta": ducc0.misc.GL_thetas(2 * size),
            "nphi": lengths.astype(np.uint64),
            "phi0": np.zeros(2 * size),
            "ringstart": (np.cumsum(lengths) - lengths).astype(np.uint64),
        }
        weights = (ducc0.misc.GL_weights(2 * size, 1) / lengths).repeat(lengths).astype(np.float32)
    options |= {"spin": 0, "lmax": degrees - 1, "nthreads": 1}

    def run() -> Any:
        y = np.empty_like(x)
        for channel in range(x.shape[1]):
            field = x[:, channel] if is_adjoint else weights * x[:, channel]
            coefficients = ducc0.sht.adjoint_synthesis(map=field, **options)
            ducc0.sht.synthesis(alm=coefficients, map=y[:, channel], **options)
        return np.multiply(y, weights, out=y) if is_adjoint else y

    return run


def _build_shtns(x: Any) -> Layer:
    """It computes in f64 only, and is spared the conversion."""
    shtns = importlib.import_module("shtns")
    plan = shtns.sht(x.shape[-2] - 1, x.shape[-2] - 1, nthreads=1)
    plan.set_grid(*x.shape[-2:], shtns.sht_gauss | shtns.SHT_PHI_CONTIGUOUS)
    fields = x[0].astype(np.float64)

    def run() -> Any:
        y = np.empty_like(fields)
        coefficients = plan.spec_array()
        for field, result in zip(fields, y, strict=True):
            plan.spat_to_SH(field, coefficients)
            plan.SH_to_spat(coefficients, result)
        return y[None]

    return run


def _tabulate_wigner(bandwidth: int, beta: Any) -> Any:
    """d^l_mn as [m, n, l, beta], for the orders of `rfft2`."""
    table = np.zeros((2 * bandwidth, bandwidth + 1, bandwidth + 1, len(beta)))
    for m in range(1 - bandwidth, bandwidth):
        for n in range(bandwidth):
            mu, nu, first = abs(m - n), abs(m + n), max(abs(m), n)
            d = table[m, n]
            d[first] = np.sin(beta / 2) ** mu * np.cos(beta / 2) ** nu
            d[first] *= math.sqrt(math.comb(mu + nu, mu)) * (-1 if m > n and mu % 2 else 1)
            for k in range(first, bandwidth):
                now, after = (math.sqrt((j * j - m * m) * (j * j - n * n)) for j in (k, k + 1))
                slope = (2 * k + 1) * (np.cos(beta) - m * n / max(1, k * (k + 1)))
                d[k + 1] = (k + 1) / after * (slope * d[k] - now / max(1, k) * d[k - 1])
    return table[:, :, :bandwidth]


def build_so3_peers(x: Any) -> dict[str, Layer]:
    """`rfft2` and one `bmm` over the pairs of orders, each way. The spectrum keeps its layout."""
    count, size = x.shape[:2]
    beta = np.pi * (2 * np.arange(size) + 1) / (2 * size)
    odd = 2 * np.arange(size // 2) + 1
    weights = 2 / size * np.sin(beta) * (np.sin(np.outer(beta, odd)) / odd).sum(1)
    wigner = _tabulate_wigner(size // 2, beta).reshape(-1, size // 2, size)
    forward = torch.from_numpy(wigner * weights / size**2).float()
    inverse = torch.from_numpy(wigner * odd[:, None]).float().transpose(1, 2).contiguous()

    def run() -> Any:
        rings = torch.view_as_real(torch.fft.rfft2(x))
        spectrum = torch.bmm(forward, rings.permute(2, 3, 1, 0, 4).reshape(len(forward), size, -1))
        rings = torch.bmm(inverse, spectrum).view(size, -1, size, count, 2).permute(3, 2, 0, 1, 4)
        return torch.fft.irfft2(torch.view_as_complex(rings), (size, size), norm="forward")

    return {"PyTorch": run}
