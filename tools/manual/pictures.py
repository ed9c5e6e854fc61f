"""Draws the manual's SVG pictures into the folder that is given.

The grids, the filters and the halo come from sphere itself, so the pictures show what it computes.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

import sphere
from speed_chart import draw_speed
from sphere import _attributes
from sphere._generated_keywords import GridKind
from sphere._grids import _RING_KINDS
from sphere._tables import read_table
from svg import BLUE, INK, ORANGE, PALE, arrow, box, circle, label, line, picture

Array = NDArray[np.float64]
RANK_COLOURS = (BLUE, "#fdd0a2", "#c7e9c0")


def find_colatitudes(grid: sphere.Grid) -> Array:
    return read_table(_attributes.grid(grid))[: grid.nlat]


def view_globe(colatitude: float, longitudes: Array, centre: complex) -> list[tuple[float, float]]:
    """The visible points of a ring, on a globe whose north pole leans toward the reader."""
    radius, tilt = 78, 0.45
    towards = np.sin(colatitude) * np.cos(longitudes)
    x = centre.real + radius * np.sin(colatitude) * np.sin(longitudes)
    y = centre.imag - radius * (np.cos(colatitude) * np.cos(tilt) - towards * np.sin(tilt))
    is_visible = np.cos(colatitude) * np.sin(tilt) + towards * np.cos(tilt) >= 0
    return list(zip(x[is_visible], y[is_visible], strict=True))


def draw_grids() -> Iterator[str]:
    for i, kind in enumerate(kind for kind in get_args(GridKind) if kind not in _RING_KINDS):
        grid = sphere.Grid(kind, 9, 16)
        centre = complex(105 + 240 * (i % 3), 115 + 205 * (i // 3))
        yield label(centre.real + 15, centre.imag - 97, kind, "middle")
        yield circle(centre.real, centre.imag, 78, "#f4f8fb", INK)
        # A ruler from pole to pole shows the rings that the globe hides.
        ruler = centre.real + 100
        yield line([(ruler, centre.imag - 78), (ruler, centre.imag + 78)], PALE)
        yield label(ruler + 10, centre.imag - 78, "N") + label(ruler + 10, centre.imag + 78, "S")
        for ring, colatitude in enumerate(find_colatitudes(grid)):
            colour = ORANGE if ring == 3 else "#3977a8"
            yield line(view_globe(colatitude, np.linspace(-np.pi, np.pi, 61), centre), colour)
            points = view_globe(colatitude, 2 * np.pi * np.arange(grid.nlon) / grid.nlon, centre)
            yield "".join(circle(x, y, 2.2, colour) for x, y in points)
            yield circle(ruler, centre.imag - 78 + 156 * colatitude / np.pi, 2.6, colour)


def read_filters(grid: sphere.Grid, cutoff: float, centres: Array) -> Array:
    """What the outputs that `centres` marks read of the input, for each basis function."""
    graph = sphere.Graph()
    x = graph.input("x", (9, grid.nlat, grid.nlon), np.float64)
    weight, basis = graph.constant(np.eye(9)[:, None, :]), sphere.Basis("harmonic", (3, 3))
    y = graph.disco_conv(
        x,
        weight,
        source=grid,
        target=grid,
        basis=basis,
        cutoff=cutoff,
        groups=9,
        algorithm="direct",
    )
    graph.output("y", y)
    marks = np.repeat(centres[None], 9, axis=0)
    filters: Array = graph.compile(derive="vjp")(marks, marks)[1]
    return filters


def draw_cells(values: Array, left: int, top: int, size: int) -> str:
    """Red where positive and blue where negative, in ten shades of each."""
    shades = np.rint(10 * values / np.abs(values).max()).astype(int)
    cells = []
    for row, column in np.argwhere(shades):
        end = (165, 30, 30) if shades[row, column] > 0 else (20, 70, 150)
        share = abs(shades[row, column]) / 10
        colour = "".join(f"{round(255 + share * (part - 255)):02x}" for part in end)
        cells.append(box(left + size * column, top + size * row, size, size, f"#{colour}"))
    return "".join(cells) + box(left, top, size * values.shape[1], size * len(values), "none", INK)


def draw_filter() -> Iterator[str]:
    grid = sphere.Grid("cell_centred", 45, 90)
    centres = np.zeros((grid.nlat, grid.nlon))
    centres[22, 15] = 1
    yield label(20, 20, "The nine functions of a 3 x 3 harmonic basis")
    for k, values in enumerate(read_filters(grid, 0.5, centres)):
        yield draw_cells(values[15:30, 8:23], 20 + 80 * (k % 3), 38 + 80 * (k // 3), 5)
    yield label(310, 20, "The first function, centred on three rings of a 45 x 90 grid")
    centres[34, 40] = centres[4, 62] = 1
    weights = np.sin(find_colatitudes(grid))[:, None]
    yield draw_cells(read_filters(grid, 0.5, centres)[0] / weights, 310, 42, 5)
    yield label(766, 48, "N") + label(766, 261, "S")


def draw_halo() -> Iterator[str]:
    grid, height, left, width = sphere.Grid("legendre_gauss", 12, 24), 16, 70, 200
    shards = np.split(np.arange(grid.nlat), len(RANK_COLOURS))
    outputs = np.zeros((grid.nlat, grid.nlon))
    outputs[shards[1], 0] = 1
    read = np.flatnonzero(read_filters(grid, 0.3, outputs)[0].any(axis=1))
    titles = ("The input, split by rings", "What rank 1 reads", "What rank 1 computes")
    for column, (title, rings) in enumerate(
        zip(titles, (np.arange(grid.nlat), read, shards[1]), strict=True)
    ):
        x = left + 250 * column
        yield label(x + width / 2, 20, title, "middle")
        for ring in rings:
            rank = ring // len(shards[0])
            yield box(x, 38 + height * ring, width, height, RANK_COLOURS[rank], "white")
            if column == 1 and rank != 1:
                middle = 38 + height * (ring + 0.5)
                yield label(x + width / 2, middle, f"halo, from rank {rank}", "middle")
        yield box(x, 38, width, height * grid.nlat, "none", INK)
        if column:
            yield arrow(x - 42, x - 8, 38 + height * grid.nlat / 2)
    for rank, rings in enumerate(shards):
        yield label(left - 10, 38 + height * (rings.mean() + 0.5), f"rank {rank}", "end")


def draw_transpose() -> Iterator[str]:
    width, height, ranks = 80, 56, len(RANK_COLOURS)
    yield label(190, 20, "Before: a rank has some rings of all channels", "middle")
    yield label(590, 20, "After: it has all rings of some channels", "middle")
    for rings, channels in np.ndindex(ranks, ranks):
        for left, holder in ((70, rings), (470, channels)):
            x, y = left + width * channels, 38 + height * rings
            yield box(x, y, width, height, RANK_COLOURS[holder], "white")
            before = "stays" if rings == channels else f"to rank {channels}"
            text = before if left == 70 else f"rank {holder}"
            yield label(x + width / 2, y + height / 2, text, "middle")
    for rank in range(ranks):
        yield label(60, 38 + height * (rank + 0.5), f"rank {rank}", "end")
    for left in (70, 470):
        yield box(left, 38, ranks * width, ranks * height, "none", INK)
        axes = "channels across, rings down"
        yield label(left + ranks * width / 2, 54 + ranks * height, axes, "middle")
    yield label(390, 106, "transpose", "middle") + arrow(330, 450, 122)


def draw_all() -> dict[str, str]:
    return {
        "grids.svg": picture(730, 415, draw_grids()),
        "filter.svg": picture(790, 285, draw_filter()),
        "halo.svg": picture(790, 245, draw_halo()),
        "transpose.svg": picture(760, 240, draw_transpose()),
        "speed.svg": draw_speed(),
    }


if __name__ == "__main__":
    for name, text in draw_all().items():
        Path(sys.argv[1], name).write_text(text)
