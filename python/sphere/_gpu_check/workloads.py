"""The workloads that are timed beside PyTorch, and the graphs that compute them."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sphere import Basis, Graph, Grid, Program, bfloat16
from sphere._types import make_array


@dataclass(frozen=True)
class Workload:
    """A block is `x + scale * mlp(layer(x))`, and `sht` a harmonic analysis and its synthesis.

    `must` has the most milliseconds that an H100 should take, forwards and if given backwards.
    """

    name: str
    layer: Literal["disco", "spectral", "sht"]
    is_block: bool
    channels: int
    grid: Grid
    precision: str
    cutoff: float = 0
    must: tuple[float, ...] = ()
    trains: bool = True

    def shrink(self, channels: int = 4, rings: int = 8) -> "Workload":
        grid = Grid(self.grid.kind, rings, 2 * rings)
        return replace(self, channels=channels, grid=grid, cutoff=4 / rings, must=())

    def build(self) -> Graph:
        """In `bf16`, the tensors have that type too, as under autocast."""
        graph, width = Graph(), self.channels
        dtype = bfloat16 if self.precision == "bf16" else np.dtype(np.float32)
        x = graph.input("x", (1, width, *self.grid[1:]), dtype)
        grids: dict[str, Any] = {"source": self.grid, "target": self.grid}
        if self.layer == "disco":
            weight, basis = graph.input("w", (width, width, 9), dtype), Basis("harmonic", (3, 3))
            y = graph.disco_conv(x, weight, **grids, basis=basis, norm="mean", cutoff=self.cutoff)
        elif self.layer == "spectral":
            weight = graph.input("w", (1, width, width, self.grid.nlat), np.complex64)
            y = graph.spectral_conv(x, weight, **grids)
        else:
            y = graph.isht(graph.sht(x, self.grid), self.grid)
        if self.is_block:
            shapes = [(2 * width, width), (2 * width,), (width, 2 * width), (width,), (width,)]
            names = ["w1", "b1", "w2", "b2", "scale"]
            w1, b1, w2, b2, scale = map(graph.input, names, shapes, [dtype] * 5)
            hidden = graph.linear(y, w1, b1, axis=1).astype(np.float32)
            gelu = hidden * 0.5 * (graph.op("math.erf", hidden * math.sqrt(0.5)) + 1)
            y = graph.linear(gelu.astype(dtype), w2, b2, axis=1)
            y = x + y * graph.broadcast(scale, y.shape, [1])
        graph.output("y", y)
        return graph


_DEGREES = Grid("equiangular", 360, 720)
_GAUSS = Grid("legendre_gauss", 360, 720)
WORKLOADS = (
    Workload("wide_local_360", "disco", True, 677, _GAUSS, "bf16", 4 * math.pi / 359, (14,), False),
    Workload("disco_published_64", "disco", False, 64, _DEGREES, "tf32", 0.03, (0.6, 1.5)),
    Workload("disco_published_256", "disco", False, 256, _DEGREES, "tf32", 0.03, (3, 7)),
    Workload("wide_global", "spectral", True, 384, Grid("legendre_gauss", 240, 480), "bf16"),
    Workload("sht_721", "sht", False, 64, Grid("legendre_gauss", 721, 1442), "full"),
)


def draw_inputs(program: Program) -> list[NDArray[Any]]:
    """Returns random arguments. The weights are small enough to keep all values near 1."""
    rng, arrays = np.random.default_rng(0), []
    for info in program.inputs:
        parts = 2 if info.dtype.kind == "c" else 1
        values = rng.standard_normal((*info.shape, parts), np.float32)
        if info.name.startswith("w") and len(info.shape) > 1:
            values /= math.sqrt(info.shape[1])
        numbers = values.view(np.complex64) if parts == 2 else values
        arrays.append(make_array(numbers[..., 0], info.dtype))
    return arrays
