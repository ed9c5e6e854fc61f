"""The graphs of the accessor. Each takes batches of fields or of coefficients."""

import math
from typing import Any, NamedTuple

import numpy as np

from sphere import Graph, Grid, RingGrid, Value

AnyGrid = Grid | RingGrid
# As healpy has it.
_HEALPIX_ITERATIONS = 3


class Analysis(NamedTuple):
    """The arguments of `Graph.sht`."""

    grid: AnyGrid
    lmax: int | None
    mmax: int | None
    exact: bool
    iterations: int | None

    def list_clauses(self) -> dict[str, Any]:
        """Without iterations, a field on HEALPix comes back wrong by percents near the poles."""
        is_inexact = self.iterations is None and self.grid.kind.startswith("healpix")
        return self._asdict() | ({"iterations": _HEALPIX_ITERATIONS} if is_inexact else {})


def count_degrees(grid: AnyGrid, exact: bool) -> int:
    """Returns how many the grid resolves. Only evenly spaced latitudes gain by `exact`."""
    graph = Graph()
    is_exact = exact and grid.kind in ("equiangular", "cell_centred")
    return graph.sht(graph.input("x", grid.shape), grid, exact=is_exact).shape[0]


def mean(graph: Graph, x: Value, grid: AnyGrid) -> list[Value]:
    return [graph.integrate(x, grid, mean=True)]


def analyse(graph: Graph, x: Value, analysis: Analysis) -> list[Value]:
    return [graph.sht(x, **analysis.list_clauses())]


def synthesise(graph: Graph, coefficients: Value, grid: AnyGrid) -> list[Value]:
    return [graph.isht(coefficients, grid)]


def find_spectrum(graph: Graph, x: Value, analysis: Analysis) -> list[Value]:
    parts = graph.as_real(*analyse(graph, x, analysis))
    # An order also stands for its negative, unless it is its own mirror image.
    orders = np.arange(parts.shape[-2])
    columns = analysis.grid.nlon if isinstance(analysis.grid, Grid) else 0
    images = np.where((orders == 0) | (2 * orders == columns), 1, 2) / (4 * math.pi)
    power = graph.reduce("sum", parts * parts, [3])
    return [graph.einsum("blm,m->bl", power, graph.constant(images, x.dtype))]


def truncate(graph: Graph, x: Value, analysis: Analysis, grid: AnyGrid) -> list[Value]:
    return synthesise(graph, analyse(graph, x, analysis)[0], grid)


def resample(graph: Graph, x: Value, source: AnyGrid, target: AnyGrid) -> list[Value]:
    return [graph.resample(x, source, target)]


def _stack(graph: Graph, *components: Value) -> Value:
    return graph.concat([graph.reshape(x, (x.shape[0], 1, *x.shape[1:])) for x in components], 1)


def _unstack(graph: Graph, x: Value) -> list[Value]:
    return [graph.reshape(graph.slice(x, 1, i, i + 1), (x.shape[0], *x.shape[2:])) for i in (0, 1)]


def differentiate_wind(
    graph: Graph, u: Value, v: Value, analysis: Analysis, radius: float
) -> list[Value]:
    modes = graph.vorticity_divergence(
        _stack(graph, u, v), radius=radius, **analysis.list_clauses()
    )
    return _unstack(graph, graph.isht(modes, analysis.grid))


def find_wind(
    graph: Graph, vorticity: Value, divergence: Value, analysis: Analysis, radius: float
) -> list[Value]:
    (modes,) = analyse(graph, _stack(graph, vorticity, divergence), analysis)
    return _unstack(graph, graph.winds(modes, analysis.grid, radius=radius))
