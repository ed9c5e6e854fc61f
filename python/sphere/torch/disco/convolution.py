"""The discrete-continuous (DISCO) convolution, and its transposed form.

Their tables live in the library and not in the modules, and are built at the first call.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sphere import Graph
from sphere import _attributes as spell
from sphere._tables import read_table
from sphere.torch._batch_shards import replicate_beside
from sphere.torch._checks import find_grid, raising_value_errors
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer, apply_formula
from sphere.torch._settings import find_autocast_type
from sphere.torch.filter_basis import FilterBasis, _find_built_in, _sample, get_filter_basis
from sphere.torch.quadrature import compute_theta_cutoff, effective_theta_cutoff

__all__ = ["DiscreteContinuousConvS2", "DiscreteContinuousConvTransposeS2"]

_NORMS = ("none", "nodal", "mean", "support", "modal", "geometric")
_OLD_NORMS = {"individual": "nodal", "area ratio": "geometric"}


def _find_basis(kernel_shape: int | Sequence[int], basis: str | FilterBasis) -> FilterBasis:
    return get_filter_basis(kernel_shape, basis) if isinstance(basis, str) else basis


def _find_norm(mode: str) -> str:
    if mode in _OLD_NORMS:
        warnings.warn(
            f"basis_norm_mode {mode!r} is deprecated; use its new name {_OLD_NORMS[mode]!r}",
            DeprecationWarning,
            stacklevel=3,
        )
    elif mode not in _NORMS:
        raise ValueError(f"unknown basis_norm_mode {mode!r}; expected one of {', '.join(_NORMS)}")
    return _OLD_NORMS.get(mode, mode)


@torch.fx.wrap
def _convolve(
    formula: str,
    source: tuple[int, ...],
    target: tuple[int, ...],
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
) -> torch.Tensor:
    cast = find_autocast_type(x)
    layer = (formula, source, target, ("real",))
    if cast is None or bias is None or bias.dtype == cast:
        y: torch.Tensor = apply_formula(*layer, x, weight, bias, cast=cast)
        return y
    # torch-harmonics adds the bias in its own type, which the result then has too.
    y = apply_formula(*layer, x, weight, cast=cast)
    return y + replicate_beside(y, bias)[:, None, None]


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
        filter_basis: FilterBasis,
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
                "expected a positive number of groups that divides both numbers of channels, "
                f"but got {groups} groups for {in_channels} and {out_channels} channels"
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
        built_in = _find_built_in(filter_basis, self._rules)
        # These are the keyword arguments of `Graph.disco_conv`.
        self._filter: dict[str, Any] = {
            "source": find_grid(grid_in, *in_shape),
            "target": find_grid(grid_out, *out_shape),
            "basis": built_in or ("morlet", [1]),
            "transposed": self._is_transposed,
            "norm": norm,
            "cutoff": float(self.theta_cutoff),
            "groups": int(groups),
            "rules": self._rules,
        }
        shape = (out_channels, self.groupsize, self.kernel_size)
        with raising_value_errors():
            if not built_in:
                # A user's basis is sampled at the points that the filter covers. Those do not
                # depend on the basis, so the placeholder above serves to find them.
                points = read_table(f"[{self._spell_filter()}]")
                self._filter["basis"] = _sample(
                    filter_basis, points, effective_theta_cutoff(self.theta_cutoff)
                )
            # Building the op once makes the library check the arguments now, not at the first call.
            graph = Graph()
            graph.disco_conv(
                graph.input("x", (in_channels, *in_shape)),
                graph.input("weight", shape),
                **self._filter,
            )

        # A basis object of torch-harmonics lacks this method before 0.9.1.
        find_factors = getattr(type(filter_basis), "get_init_factors", FilterBasis.get_init_factors)
        scale = math.sqrt(1 / self.groupsize) * find_factors(filter_basis)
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
        """The indices of the entries of the filter's sparse table, as an `int64` tensor `[3, n]`.

        The table holds the basis functions of a filter that is centred on longitude 0 of each ring,
        at the points that this filter covers. The three rows are the basis function, the ring of
        the centre, and the covered point as `ring * nlon + longitude`. The entries are sorted by
        those. The centres lie on the output's grid and the covered points on the input's, or the
        other way round in a transposed layer.

        The tensor is computed each time that you read it, and changing it has no effect.
        """
        return torch.tensor(self._list_entries()[:3], dtype=torch.int64, device=self.weight.device)

    @property
    def psi_vals(self) -> torch.Tensor:
        """The values of the entries that `psi_idx` lists, as a `float64` tensor `[n]`.

        They include the normalisation. They too are computed each time that you read them.
        """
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
        """Returns the layer's settings, for `print(layer)`."""
        return (
            f"in_shape={(self.nlat_in, self.nlon_in)}, out_shape={(self.nlat_out, self.nlon_out)}, "
            f"in_channels={self.groups * self.groupsize}, out_channels={len(self.weight)}, "
            f"filter_basis={self.filter_basis}, theta_cutoff={self.theta_cutoff}, "
            f"groups={self.groups}"
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Convolves real fields, whose shape is `[..., in_channels, *in_shape]`.

        Returns:
            A tensor of the shape `[..., out_channels, *out_shape]`. Under autocast it has the
            autocast type, unless the layer has a bias of a wider type.
        """
        weight = self._shield(self.weight, x) if self._is_transposed else self.weight
        y: torch.Tensor = _convolve(self._formula, self._source, self._target, x, weight, self.bias)
        return y


class DiscreteContinuousConvS2(_Convolution):
    """A convolution on the sphere, with a local filter that has the same shape at every latitude.

    The filter is a continuous function on a small round cap. It is a learned combination of `K`
    fixed functions, the basis, for each pair of an input and an output channel. The layer centres
    the filter on each output point, and integrates it against the input by the input grid's
    quadrature. That is a discrete-continuous (DISCO) convolution. It matches the layer of this name
    in torch-harmonics.

    It maps `[..., in_channels, *in_shape]` to `[..., out_channels, *out_shape]`. A NaN in the input
    may spread over whole rings, since the layer may use an FFT.

    Args:
        in_channels: The number of channels of the input.
        out_channels: The number of channels of the output.
        in_shape: The input's numbers of rings and of longitudes, `(nlat, nlon)`.
        out_shape: The same for the output. The input's `nlon` must be a whole multiple of the
            output's.
        kernel_shape: One or two extents, which set the number of basis functions.
            `filter_basis.get_filter_basis` says what they mean for each basis.
        basis_type: The basis: `"piecewise linear"`, `"harmonic"`, `"morlet"`, `"zernike"` or
            `"fourier-bessel"`. It may also be a `filter_basis.FilterBasis` of your own, or a basis
            object of torch-harmonics.
        basis_norm_mode: What each basis function is divided by, at each output ring. `"nodal"`
            takes the integral of its magnitude, and `"mean"` the mean of that over all rings.
            `"modal"` is like `"nodal"`, but first removes the mean of each function that is not
            isotropic. `"support"` takes the area of the function's support, `"geometric"` takes
            `(1 - cos(theta_cutoff)) / 4`, and `"none"` does not divide. `"individual"` and
            `"area ratio"` are deprecated names of `"nodal"` and `"geometric"`.
        groups: The number of groups into which the channels are split, as in `torch.nn.Conv2d`. It
            must divide both numbers of channels.
        grid_in: The kind of the input's grid, from those that `sphere.torch` lists.
        grid_out: The kind of the output's grid.
        bias: Whether to add a learned number to each output channel.
        theta_cutoff: The radius of the filter, in radians. By default it is the widest gap between
            two neighbouring rings of the output. At that radius the windowed bases, such as
            `"harmonic"`, almost vanish on all neighbours, so prefer a radius of several rings.
        optimized_kernel: Has no effect, since the compiler chooses the implementation.
        fused: Has no effect either.

    Attributes:
        weight: The coefficients of the filters, `[out_channels, in_channels // groups, K]`.
        bias: The bias, `[out_channels]`, or None.
        kernel_size: The number of basis functions, `K`.
        theta_cutoff: The radius in use, also if it was left to the default.

    Raises:
        ValueError: If a name is unknown, or the groups or the longitudes do not divide as needed.
    """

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
    """A transposed convolution on the sphere, which usually maps a coarse grid to a finer one.

    It centres a filter on each input point, scales it by the input there, and adds all of those up
    on the output grid. It normalises the basis for each ring of its own output, so it is not the
    gradient of `DiscreteContinuousConvS2`. It matches the layer of this name in torch-harmonics.

    The arguments, attributes and shapes are those of `DiscreteContinuousConvS2`, with three
    differences. The output's `nlon` must be a whole multiple of the input's. The default
    `theta_cutoff` comes from the rings of the input. There is no argument `fused`.
    """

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
