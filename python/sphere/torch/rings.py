"""Layers for HEALPix and reduced Gaussian grids, which torch-harmonics does not have.

They take a `sphere.RingGrid` where the layers of `sphere.torch` take extents and a name, and a
field is a tensor that ends in one axis of all points. They also take any `sphere.Grid`, whose
fields end in `[nlat, nlon]`. Types, derivatives and errors are as in `sphere.torch`.

With `distributed=True`, a layer takes and gives this rank's part of each tensor, on the groups of
`sphere.torch.distributed.init`. All ranks share the points of a ring grid, in whole rings and as
evenly as those allow; nested HEALPix is cut evenly. Coefficients and rectangular fields are split
as by the layers of `sphere.torch.distributed`. Each layer says which part is this rank's: it takes
`whole[layer.input_index]`, and gives `whole[layer.output_index]`.
"""

from collections.abc import Sequence
from typing import Any

import torch

from sphere import Grid, RingGrid
from sphere._grids import list_arguments, to_grid
from sphere.torch import spectral_convolution
from sphere.torch._checks import find_norm, raising_value_errors
from sphere.torch._formula import write_op
from sphere.torch._layer import Layer
from sphere.torch._layout import Layout, write_placement
from sphere.torch._op import evaluate
from sphere.torch._ring_shards import Part, find_part, get_mesh
from sphere.torch.distributed import utils

__all__ = [
    "InverseRealSHT",
    "InverseRealVectorSHT",
    "QuadratureS2",
    "RealSHT",
    "RealVectorSHT",
    "ResampleS2",
    "SpectralConvS2",
    "SquaredErrorS2",
]

_MOST_ITERATIONS = 32
_SCALAR = Part(Layout(), ())


def _check(grid: Grid | RingGrid) -> tuple[Grid | RingGrid, int]:
    """Returns a valid grid, and the number of degrees that it resolves."""
    with raising_value_errors():
        return to_grid(grid), len(to_grid(grid).degrees())


class _OnGrids(Layer):
    def _define_op(
        self,
        method: str,
        source: Part,
        target: Part,
        /,
        channels: tuple[tuple[int, ...], tuple[int, ...]] = ((), ()),
        others: Sequence[Layout] = (),
        **arguments: Any,
    ) -> None:
        """`channels` come before the two parts, and `others` are the further operands."""
        if source.layout.splits:
            operands = [source.layout, *others]
            arguments["placement"] = write_placement(
                get_mesh(), utils._groups.ranks, operands, target.layout, sums_gradients=False
            )
        for name, value in arguments.items():
            if isinstance(value, Grid | RingGrid):
                arguments[name] = list_arguments(value)
        self._parts = source.index, target.index
        formula = write_op(method, **arguments)
        self._define(formula, channels[0] + source.shape, channels[1] + target.shape)

    @property
    def input_index(self) -> tuple[Any, ...]:
        """The index of this rank's part in a whole input."""
        return (..., *self._parts[0])

    @property
    def output_index(self) -> tuple[Any, ...]:
        """The index of this rank's part in a whole result."""
        return (..., *self._parts[1])


class _Transform(_OnGrids):
    _is_inverse = False
    _is_vector = False

    def __init__(
        self,
        grid: Grid | RingGrid,
        lmax: int | None = None,
        mmax: int | None = None,
        norm: str = "ortho",
        csphase: bool = True,
        *,
        iterations: int = 0,
        distributed: bool = False,
    ) -> None:
        super().__init__()
        self.grid, resolved = _check(grid)
        self.lmax = resolved if lmax is None else int(lmax)
        self.mmax = self.lmax if mmax is None else int(mmax)
        self.norm, self.csphase, self.iterations = norm, csphase, int(iterations)
        if min(self.lmax, self.mmax) < 1:
            raise ValueError(f"expected a positive lmax and mmax, but got {lmax} and {mmax}")
        if not 0 <= iterations <= (0 if self._is_inverse else _MOST_ITERATIONS):
            raise ValueError(
                f"an analysis takes 0 to {_MOST_ITERATIONS} iterations and a synthesis none, "
                f"but got {iterations}"
            )
        points = find_part(self.grid, distributed)
        modes = find_part((self.lmax, self.mmax), distributed)
        components = (2,) if self._is_vector else ()
        clauses: dict[str, Any] = {"grid": self.grid, "vector": self._is_vector}
        clauses |= {"norm": find_norm(norm), "no_phase": not csphase, "channels": (components,) * 2}
        if self._is_inverse:
            self._define_op("isht", modes, points, result="real", **clauses)
        else:
            clauses |= {"lmax": self.lmax, "mmax": self.mmax, "iterations": self.iterations}
            self._define_op("sht", points, modes, result="complex", **clauses)

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("complex",) if self._is_inverse else ("real", "integer")

    def extra_repr(self) -> str:
        """Returns the layer's settings, for `print(layer)`."""
        return f"{self.grid}, lmax={self.lmax}, mmax={self.mmax}"

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Transforms the last axes of `x`, and keeps its leading axes. The class has the shapes."""
        return self._evaluate(x)


class RealSHT(_Transform):
    """Maps real fields `[..., points]` to their complex coefficients `[..., lmax, mmax]`.

    Args:
        grid: The grid of the fields.
        lmax: The number of degrees. By default it is as many as the grid resolves.
        mmax: The number of orders, by default `lmax`.
        norm: How the coefficients are scaled, as for `sphere.torch.RealSHT`.
        csphase: Whether the harmonics include the Condon-Shortley phase `(-1)**m`.
        iterations: How often to correct the result by the analysis of what its synthesis misses.
            No quadrature on HEALPix is exact, so healpy does this 3 times by default.
        distributed: Whether the tensors are split among the ranks.
    """


class InverseRealSHT(_Transform):
    """Maps coefficients `[..., lmax, mmax]` to real fields `[..., points]`.

    It takes the arguments of `RealSHT` apart from `iterations`.
    """

    _is_inverse = True


class RealVectorSHT(_Transform):
    """Maps tangent fields `[..., 2, points]` to their coefficients `[..., 2, lmax, mmax]`.

    It takes the arguments of `RealSHT`. The components are those of `sphere.torch.RealVectorSHT`,
    so the first one points south.
    """

    _is_vector = True


class InverseRealVectorSHT(_Transform):
    """Is the way back from `RealVectorSHT`, and takes the arguments of `InverseRealSHT`."""

    _is_inverse = _is_vector = True


class SpectralConvS2(_OnGrids, spectral_convolution._Convolution):
    """Is `sphere.torch.SpectralConvS2` between any two grids, with the same parameters.

    It maps `[..., in_channels, points]` to `[..., out_channels, points]`.

    Args:
        grid_in: The grid of the input.
        grid_out: The grid of the output.
        in_channels: The number of channels of the input.
        out_channels: The number of channels of the output.
        num_groups: The number of groups of channels, each of which is mixed on its own.
        bias: Whether to learn `spectral_bias`.
        lmax: The number of degrees. By default it is as many as both grids resolve.
        distributed: Whether the tensors are split among the ranks. The parameters and their
            gradients are then as in `sphere.torch.distributed.DistributedSpectralConvS2`.
    """

    def __init__(
        self,
        grid_in: Grid | RingGrid,
        grid_out: Grid | RingGrid,
        in_channels: int,
        out_channels: int,
        num_groups: int = 1,
        bias: bool = False,
        *,
        lmax: int | None = None,
        distributed: bool = False,
    ) -> None:
        super().__init__(in_channels, out_channels, num_groups)
        (self.grid_in, read), (self.grid_out, written) = _check(grid_in), _check(grid_out)
        self.lmax = self.mmax = min(read, written) if lmax is None else int(lmax)
        if self.lmax < 1:
            raise ValueError(f"expected a positive lmax, but got {lmax}")
        self._make_parameters(bias)
        layouts = []
        if distributed:
            modes = find_part((self.lmax, self.mmax), True)
            _, polar, degrees = modes.layout.splits[0]
            self._keep_own_modes(list(degrees), utils.polar_group_rank(), modes.shape)
            layouts = [Layout([(-1, polar, degrees)]), modes.layout][: 1 + bool(bias)]
        self._define_op(
            "spectral_conv",
            find_part(self.grid_in, distributed),
            find_part(self.grid_out, distributed),
            ((in_channels,), (out_channels,)),
            layouts,
            source=self.grid_in,
            target=self.grid_out,
        )


class ResampleS2(_OnGrids):
    """Interpolates real or complex fields from one grid onto another.

    Each output point blends two points on each of the two nearest rings, as healpy's
    `get_interp_val` does. There is no low-pass filter, so a coarser output may alias.

    Args:
        grid_in: The grid of the input.
        grid_out: The grid of the output.
        distributed: Whether the tensors are split among the ranks.
    """

    def __init__(
        self, grid_in: Grid | RingGrid, grid_out: Grid | RingGrid, *, distributed: bool = False
    ) -> None:
        super().__init__()
        self.grid_in, self.grid_out = _check(grid_in)[0], _check(grid_out)[0]
        parts = find_part(self.grid_in, distributed), find_part(self.grid_out, distributed)
        grids: dict[str, Any] = {"source": self.grid_in, "target": self.grid_out}
        self._define_op("resample", *parts, mode="bilinear", **grids)

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("real", "complex")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Interpolates the last axes of `x`, and keeps its leading axes."""
        return self._evaluate(x)


class QuadratureS2(_OnGrids):
    """Integrates fields `[..., points]` over the unit sphere, which gives `[...]`.

    Args:
        grid: The grid of the fields.
        normalize: Whether to divide by the sphere's area, 4π, and so return the mean.
        distributed: Whether the fields are split among the ranks. Each gets the whole integral.
    """

    def __init__(
        self, grid: Grid | RingGrid, normalize: bool = False, *, distributed: bool = False
    ) -> None:
        super().__init__()
        self.grid, self.normalize = _check(grid)[0], normalize
        points = find_part(self.grid, distributed)
        clauses: dict[str, Any] = {"grid": self.grid, "mean": bool(normalize)}
        self._define_op("integrate", points, _SCALAR, result="wide", **clauses)

    def _list_input_kinds(self) -> tuple[str, ...]:
        return ("real", "integer", "complex")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Integrates `x`. The result of a tensor of 16 bits is `float32`."""
        return self._evaluate(x)


class SquaredErrorS2(_OnGrids):
    """The mean squared error of two fields, weighted by area and averaged over all leading axes.

    Args:
        grid: The grid of the fields.
        distributed: Whether the fields are split among the ranks. Each gets the whole loss.
    """

    def __init__(self, grid: Grid | RingGrid, *, distributed: bool = False) -> None:
        super().__init__()
        self.grid = _check(grid)[0]
        points = find_part(self.grid, distributed)
        clauses: dict[str, Any] = {"grid": self.grid, "result": "wide", "batched": False}
        self._define_op("squared_error", points, _SCALAR, others=[points.layout], **clauses)

    def forward(self, prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """Returns the loss of two real tensors of one shape, as a scalar."""
        shape = prediction.shape
        if shape[-len(self._source) :] != self._source or target.shape != shape:
            raise RuntimeError(
                f"expected two inputs of one shape that ends in {self._source}, "
                f"but got {tuple(shape)} and {tuple(target.shape)}"
            )
        if prediction.is_complex() or target.is_complex():
            raise RuntimeError("expected real inputs, but got a complex one")
        return evaluate(self._formula, (), prediction, target)
