"""The two DISCO layers. Their tables live in the library, and are built at the first call."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sphere import Graph
from sphere import _attributes as spell
from sphere._tables import read_table
from sphere.torch._checks import find_grid, raising_value_errors
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer
from sphere.torch.filter_basis import FilterBasis, _FilterBasis, _sample, get_filter_basis
from sphere.torch.quadrature import compute_theta_cutoff

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]

_RADIUS_BY_CUTOFF = 1 + 1e-3
_NORMS = ("none", "nodal", "mean", "support", "modal", "geometric")
_OLD_NORMS = {"individual": "nodal", "area ratio": "geometric"}


def _find_basis(
    kernel_shape: int | Sequence[int], basis: str | FilterBasis
) -> _FilterBasis | FilterBasis:
    return get_filter_basis(kernel_shape, basis) if isinstance(basis, str) else basis


def _find_norm(mode: str) -> str:
    if mode in _OLD_NORMS:
        warnings.warn(
            f"basis_norm_mode {mode!r} is now {_OLD_NORMS[mode]!r}",
            DeprecationWarning,
            stacklevel=3,
        )
    elif mode not in _NORMS:
        raise ValueError(f"unknown basis_norm_mode {mode!r}; expected one of {', '.join(_NORMS)}")
    return _OLD_NORMS.get(mode, mode)


class _Convolution(Layer):
    _is_transposed = False
    _rules = "v09"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        kernel_shape: int | Sequence[int],
        filter_basis: _FilterBasis | FilterBasis,
        norm: str,
        groups: int,
        grid_in: str,
        grid_out: str,
        bias: bool,
        theta_cutoff: float | None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{groups} groups do not divide {in_channels} and {out_channels} channels"
            )
        self.nlat_in, self.nlon_in = in_shape
        self.nlat_out, self.nlon_out = out_shape
        self.kernel_shape, self.filter_basis = kernel_shape, filter_basis
        self.kernel_size = filter_basis.kernel_size
        self.groups, self.groupsize, self.out_per_group = (
            groups,
            in_channels // groups,
            out_channels // groups,
        )
        centres = (self.nlat_in, grid_in) if self._is_transposed else (self.nlat_out, grid_out)
        self.theta_cutoff = self._find_cutoff(*centres) if theta_cutoff is None else theta_cutoff
        # The arguments of `Graph.disco_conv`.
        self._filter: dict[str, Any] = {
            "source": find_grid(grid_in, *in_shape),
            "target": find_grid(grid_out, *out_shape),
            "basis": filter_basis._basis
            if isinstance(filter_basis, _FilterBasis)
            else ("morlet", [1]),
            "transposed": self._is_transposed,
            "norm": norm,
            "cutoff": float(self.theta_cutoff),
            "groups": int(groups),
            "rules": self._rules,
        }
        shape = (out_channels, self.groupsize, self.kernel_size)
        with raising_value_errors():
            if not isinstance(filter_basis, _FilterBasis):
                # The points do not depend on the basis that stood in so far.
                points = read_table(f"[{self._spell_filter()}]")
                self._filter["basis"] = _sample(
                    filter_basis, points, _RADIUS_BY_CUTOFF * self.theta_cutoff
                )
            graph = Graph()
            graph.disco_conv(
                graph.input("x", (in_channels, *in_shape)),
                graph.input("weight", shape),
                **self._filter,
            )

        scale = math.sqrt(1 / (self.groupsize * self.kernel_size))
        self.weight = torch.nn.Parameter(scale * torch.randn(shape))
        self.bias = torch.nn.Parameter(torch.zeros(out_channels)) if bias else None
        self._define(
            write_op("disco_conv", **self._filter),
            (in_channels, *in_shape),
            (out_channels, *out_shape),
        )

    @staticmethod
    def _find_cutoff(rings: int, grid: str) -> float:
        return compute_theta_cutoff(rings, grid)

    @property
    def psi_idx(self) -> torch.Tensor:
        """The function, the centre ring and the sample of each entry; computed at each read."""
        return torch.tensor(self._list_entries()[:3], dtype=torch.int64, device=self.weight.device)

    @property
    def psi_vals(self) -> torch.Tensor:
        return torch.tensor(self._list_entries()[3], device=self.weight.device)

    def _spell_filter(self) -> str:
        grids = [spell.grid(self._filter[side]) for side in ("target", "source")]
        centres, samples = reversed(grids) if self._is_transposed else grids
        fields = spell.join(
            centres=centres,
            samples=samples,
            basis=spell.basis(self._filter["basis"]),
            norm=self._filter["norm"],
            cutoff=spell.number(self._filter["cutoff"]),
            rules=self._rules,
            transposed=str(self._is_transposed).lower(),
        )
        return f"#sphere.filter<{fields}>"

    def _list_entries(self) -> Any:
        entries = read_table(self._spell_filter()).reshape(-1, 4).T
        return entries[:, np.lexsort(entries[2::-1])]

    def extra_repr(self) -> str:
        return (
            f"in_shape={(self.nlat_in, self.nlon_in)}, out_shape={(self.nlat_out, self.nlon_out)}, "
            f"in_channels={self.groups * self.groupsize}, out_channels={len(self.weight)}, "
            f"filter_basis={self.filter_basis}, theta_cutoff={self.theta_cutoff}, "
            f"groups={self.groups}"
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weight = self._shield(self.weight, x) if self._is_transposed else self.weight
        return self._evaluate(x, weight, self.bias)


class DiscreteContinuousConvS2(_Convolution):
    """Centres a filter on each output point. `optimized_kernel` and `fused` change nothing."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        kernel_shape: int | Sequence[int],
        basis_type: str | FilterBasis = "piecewise linear",
        basis_norm_mode: str = "nodal",
        groups: int = 1,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        bias: bool = True,
        theta_cutoff: float | None = None,
        optimized_kernel: bool = True,
        fused: bool = False,
    ) -> None:
        basis, norm = _find_basis(kernel_shape, basis_type), _find_norm(basis_norm_mode)
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(*shapes, basis, norm, groups, grid_in, grid_out, bias, theta_cutoff)


class DiscreteContinuousConvTransposeS2(_Convolution):
    """Centres a filter on each input point. `optimized_kernel` changes nothing."""

    _is_transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        kernel_shape: int | Sequence[int],
        basis_type: str | FilterBasis = "piecewise linear",
        basis_norm_mode: str = "nodal",
        groups: int = 1,
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        bias: bool = True,
        theta_cutoff: float | None = None,
        optimized_kernel: bool = True,
    ) -> None:
        basis, norm = _find_basis(kernel_shape, basis_type), _find_norm(basis_norm_mode)
        shapes = (in_channels, out_channels, in_shape, out_shape, kernel_shape)
        super().__init__(*shapes, basis, norm, groups, grid_in, grid_out, bias, theta_cutoff)
