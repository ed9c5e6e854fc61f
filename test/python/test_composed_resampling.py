"""A resampling and the convolution after it, as one stencil on the coarse grid."""

import numpy as np
import pytest

from derivatives import check_derivatives
from graphs import MESHES, Graph, Grid, pick, random_grid, random_options

BASES = {"<harmonic, 3 x 2>": 6, "<piecewise_linear, 3 x 3>": 4, "<zernike, 3>": 6}


def make_decoder(rng, coarse, fine, target, clauses, functions, mode="bilinear"):
    graph = Graph()
    x = graph.input(rng.normal(size=(2, 12, *coarse.shape)))
    weight, bias = graph.input(rng.normal(size=(2, 6, functions))), graph.input([1, 2])
    resampled = graph.resample(x, coarse, fine, mode)
    return graph, x, graph.disco(resampled, weight, bias, fine, target, f"{clauses} groups 2")


def make_random_decoder(rng):
    coarse = random_grid(rng, int(rng.integers(1, 8)))
    target = random_grid(rng, coarse.nlon * int(rng.integers(1, 4)))
    fine = random_grid(rng, target.nlon * int(rng.integers(1, 3)))
    fine = Grid(fine.kind, fine.nlat + 2 * coarse.nlat, fine.nlon)
    basis = pick(rng, list(BASES))
    norm = pick(rng, ["mean", "nodal", "none"])
    clauses = f"basis {basis} norm {norm} cutoff {pick(rng, [0.07, 0.31, 0.9, 3.2])}"
    return make_decoder(rng, coarse, fine, target, clauses, BASES[basis])


@pytest.mark.slow
def test_random_decoders_match_the_interpreter_serial_and_sharded():
    composed = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        graph, x, y = make_random_decoder(rng)
        composed += "as one" in graph.explain(y)
        if seed % 2:
            graph.tile(pick(rng, MESHES), x, y)
        graph.check(y, **random_options(rng))
    assert composed >= 30


@pytest.mark.parametrize(("target", "mesh"), [("cpu", (1, 1)), ("cpu", (3, 2)), ("cuda", (1, 1))])
def test_gradients_pass_through_the_composed_stencil(mesh, target):
    rng = np.random.default_rng(0)
    coarse, fine = Grid("legendre_gauss", 6, 12), Grid("equiangular", 13, 24)
    graph, x, y = make_decoder(rng, coarse, fine, fine, "basis <morlet, 2> norm mean cutoff 0.4", 4)
    assert "as one" in graph.explain(y, target=target)
    graph.tile(mesh, x, y)
    check_derivatives(rng, graph, [y], pushes=False, target=target)


@pytest.mark.parametrize(
    ("longitudes", "clauses", "mode"),
    [(18, "", "bilinear"), (24, "algorithm direct", "bilinear"), (24, "", "bilinear_spherical")],
)
def test_other_decoders_resample_first(longitudes, clauses, mode):
    coarse, fine = Grid("legendre_gauss", 6, 12), Grid("equiangular", 13, longitudes)
    clauses = f"basis <morlet, 2> norm mean cutoff 0.4 {clauses}"
    graph, _, y = make_decoder(np.random.default_rng(0), coarse, fine, fine, clauses, 4, mode)
    assert "as one" not in graph.explain(y)
    graph.check(y)
