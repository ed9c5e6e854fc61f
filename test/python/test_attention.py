"""The attention ops, against the interpreter, NumPy, identities and their own serial results."""

import math
import re
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD
from derivatives import check_derivatives
from graphs import (
    Graph,
    Grid,
    assert_close,
    pick,
    random_grid,
    random_options,
    shard_at_random,
)

pytestmark = [
    pytest.mark.usefixtures("without_real_nvrtc"),
    pytest.mark.filterwarnings("ignore:(?s).*no key lies within"),
]
TARGETS = pytest.mark.parametrize("target", ["cpu", "cuda"])
GAUSS = Grid("legendre_gauss", 9, 20)


def attend(graph, operands, source, target, heads=1, cutoff=None, scale=None):
    """Without a cutoff, the attention is global."""
    clauses = f"from {source} to {target} heads {heads}"
    clauses += f" cutoff {cutoff:.17e}" if cutoff else ""
    clauses += f" scale {scale:.17e}" if scale else ""
    shape = (*operands[2].shape[:-2], *target.shape)
    return graph.op("neighbourhood_attention" if cutoff else "attention", operands, clauses, shape)


def draw_fields(rng, graph, source, target, matched, values, batch=()):
    shapes = [(matched, *target.shape), (matched, *source.shape), (values, *source.shape)]
    return [graph.input(rng.normal(size=(*batch, *shape))) for shape in shapes]


def draw_attention(rng, dtype, is_global, most_channels=40):
    columns = int(pick(rng, [1, 2, 3, 5, 7, 16, 17, 35, 50]))
    other = int(rng.integers(1, 40)) if is_global else columns * int(pick(rng, [1, 1, 2, 3]))
    source, target = (random_grid(rng, int(n)) for n in rng.permutation([columns, other]))
    heads = int(pick(rng, [1, 1, 2, 3]))
    matched, values = heads * (1 + rng.integers(most_channels, size=2) ** 2 // most_channels)
    graph, batch = Graph(dtype), pick(rng, [(), (1,), (2,)])
    operands = draw_fields(rng, graph, source, target, matched, values, batch)
    if is_global and rng.integers(2):
        kept = rng.random((*batch, heads, *target.shape, *source.shape)) < 0.7
        operands.append(graph.input(kept / 0.7))
    cutoff = None if is_global else pick(rng, [0.15, 0.4, 0.9, 2.0]) * rng.uniform(0.8, 1.2)
    return graph, attend(graph, operands, source, target, heads, cutoff, pick(rng, [None, 0.3]))


def find_distances(source, target):
    """Between all points of two equiangular grids, as [rings, columns, rings, columns]."""

    def locate(grid):
        theta, phi = np.meshgrid(
            np.linspace(0, np.pi, grid.nlat),
            np.arange(grid.nlon) * 2 * np.pi / grid.nlon,
            indexing="ij",
        )
        return np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])

    return np.arccos(np.einsum("xtu,xjp->tujp", locate(target), locate(source)).clip(-1, 1))


@pytest.mark.parametrize("seed", range(24))
def test_awkward_sizes(seed):
    rng = np.random.default_rng(seed)
    graph, y = draw_attention(rng, pick(rng, [np.float32, np.float64]), seed % 3 == 0)
    graph.check(y, **random_options(rng))


@pytest.mark.parametrize("seed", range(10))
def test_derivatives_on_any_mesh(seed):
    rng = np.random.default_rng([1, seed])
    graph, y = draw_attention(rng, np.float64, seed % 3 == 0, most_channels=4)
    if seed > 1:
        shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y], pushes=seed < 4, **random_options(rng))


@pytest.mark.parametrize(("columns", "mesh"), [((130, 130), None), ((258, 129), (1, 2))])
def test_long_rings_that_lie_whole_in_a_cap(columns, mesh):
    """These have an inner step of their own, beside that of the shorter arcs."""
    rng, graph = np.random.default_rng(0), Graph()
    source, target = (Grid("equiangular", 4, count) for count in columns)
    fields = draw_fields(rng, graph, source, target, 2, 3)
    y = attend(graph, fields, source, target, cutoff=1.1)
    for x in fields if mesh else ():
        graph.tile(mesh, x, y)
    check_derivatives(rng, graph, [y], pushes=False)


@pytest.mark.parametrize("cutoff", [0.05, 0.35])
def test_a_rank_may_need_no_halo(cutoff):
    """The smaller caps hold only their centres. The larger ones reach a few more points."""
    rng, graph, grid = np.random.default_rng(0), Graph(), Grid("legendre_gauss", 10, 9)
    fields = draw_fields(rng, graph, grid, grid, 2, 2)
    y = attend(graph, fields, grid, grid, cutoff=cutoff)
    for x in fields:
        graph.tile((3, 2), x, y)
    check_derivatives(rng, graph, [y], pushes=False)


@pytest.mark.parametrize("seed", range(5))
def test_cuda_gives_the_values_and_gradients_of_the_cpu(seed):
    rng = np.random.default_rng([2, seed])
    dtype = np.float64 if seed % 2 else np.float32
    graph, y = draw_attention(rng, dtype, seed in (0, 3), most_channels=24)
    extra = [rng.normal(size=y.shape).astype(dtype)]
    runs = (graph.run(y, derive="vjp", extra=extra, target=target) for target in ("cuda", "cpu"))
    # With a single key in each cap, two gradients are only rounding, so all share one scale.
    got, expected = (np.concatenate(arrays, axis=None) for arrays in runs)
    assert_close(got, expected, 1e-11 if seed % 2 else 2e-5, graph.text(y))


@pytest.mark.parametrize("precision", ["full", "tf32"])
def test_cuda_shares_a_wide_head_among_warps(precision):
    graph, grid = Graph(np.float32), Grid("lobatto", 3, 19)
    fields = draw_fields(np.random.default_rng(0), graph, grid, grid, 70, 170)
    y = attend(graph, fields, grid, grid, cutoff=1.7)
    graph.check(y, target="cuda", precision=precision, tolerance=3e-3 * (precision == "tf32"))


@TARGETS
@pytest.mark.parametrize("element", ["bf16", "f16"])
def test_types_of_16_bits(target, element):
    graph = Graph(np.float32)
    fields = draw_fields(np.random.default_rng(0), graph, GAUSS, GAUSS, 12, 10)
    narrow = [
        graph.add(f"arith.truncf {x.name} : {x.type} to TYPE", x.shape, element) for x in fields
    ]
    clauses = f"from {GAUSS} to {GAUSS} heads 2 cutoff 0.8"
    y = graph.op("neighbourhood_attention", narrow, clauses, fields[2].shape, element)
    wide = graph.add(f"arith.extf {y.name} : {y.type} to TYPE", y.shape)
    graph.check(wide, target=target, tolerance=2**-7 if element == "bf16" else 2**-9)


@pytest.mark.parametrize(("target", "cutoff"), [("cpu", None), ("cpu", 0.9), ("cuda", 0.9)])
def test_the_third_derivative(target, cutoff):
    """The derivatives of a second derivative are held to its finite differences."""
    rng, graph = np.random.default_rng(0), Graph()
    source, grid = Grid("equiangular", 4, 3), Grid("legendre_gauss", 3, 6)
    x, other = (graph.input(rng.normal(size=(2, *each.shape))) for each in (source, grid))
    y = attend(graph, [other, x, x], source, grid, cutoff=cutoff)
    for _ in range(2 if target == "cpu" else 1):
        y = graph.gradient(y, x, seed=other if y.shape == other.shape else x)
    seed, step = rng.normal(size=y.shape), 1e-5 * rng.normal(size=x.shape)
    gradient = graph.run(y, derive="vjp", extra=[seed], target=target)[1]
    centre, ends = graph.arrays[0], []
    for graph.arrays[0] in (centre + step, centre - step):
        ends.append((graph.run(y) * seed).sum())
    assert (gradient * step).sum() == pytest.approx((ends[0] - ends[1]) / 2, rel=1e-6)


def test_equal_scores_give_the_mean_over_the_sphere():
    graph, other = Graph(), Grid("lobatto", 4, 7)
    fields = draw_fields(np.random.default_rng(0), graph, GAUSS, other, 2, 3)
    graph.arrays[0] *= 0
    mean = graph.op("integrate", fields[2:], f"on {GAUSS} mean", (3,))
    y, expected = graph.run(attend(graph, fields, GAUSS, other), mean)
    assert_close(y, np.broadcast_to(expected[:, None, None], y.shape), 1e-14)


def test_a_cap_over_the_whole_sphere_is_global():
    graph = Graph()
    fields = draw_fields(np.random.default_rng(0), graph, GAUSS, GAUSS, 4, 4)
    assert_close(
        *graph.run(*(attend(graph, fields, GAUSS, GAUSS, 2, r) for r in (3.14, None))), 1e-14
    )


def test_a_band_that_does_not_fit_the_scratch_is_taken_in_runs():
    graph, source, target = Graph(), Grid("equiangular", 40, 300), Grid("lobatto", 2, 3)
    fields = draw_fields(np.random.default_rng(0), graph, source, target, 100, 100)
    graph.check(*(attend(graph, fields, source, target, cutoff=r) for r in (2.9, None)))


@TARGETS
def test_large_scores(target):
    """The scores reach ±2000, and all those of the second head are far below zero."""
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    fields = draw_fields(rng, graph, GAUSS, GAUSS, 2, 4)
    graph.arrays[:2] = [np.round(25 * x) for x in graph.arrays[:2]]
    graph.arrays[0][1], graph.arrays[1][1] = -20, 50 + np.abs(graph.arrays[1][1])
    y = attend(graph, fields, GAUSS, GAUSS, heads=2, cutoff=1.0)
    extra = [np.ones(y.shape, np.float32)]
    got, *gradients = graph.run(y, derive="vjp", extra=extra, target=target)
    assert_close(got, graph.run(y, target="interpreter"), 1e-3)
    assert all(np.isfinite(gradient).all() for gradient in gradients)
    # The weights of each query add up to 1.
    assert_close(gradients[2].sum((1, 2)), np.full(4, math.prod(GAUSS.shape)), 1e-3)


@TARGETS
def test_an_empty_neighbourhood_gives_zero_and_a_warning(target):
    graph, source, grid = Graph(), Grid("equiangular", 5, 8), Grid("equiangular", 17, 16)
    fields = draw_fields(np.random.default_rng(0), graph, source, grid, 2, 3)
    y = attend(graph, fields, source, grid, cutoff=0.21)
    is_empty = (find_distances(source, grid) > 1.001 * 0.21).all((2, 3))
    assert 0 < is_empty.all(1).sum() < is_empty.any(1).sum()
    seed = np.ones(y.shape)
    got, *gradients = graph.run(y, derive="vjp", extra=[seed], target=target)
    assert ((got == 0) == is_empty).all()
    assert (gradients[0][:, is_empty] == 0).all()
    assert_close(gradients[2].sum((1, 2)), np.full(3, (~is_empty).sum()), 1e-13)
    warning = f"on {is_empty.any(1).sum()} of their rings from ring {is_empty.any(1).argmax()} on"
    with pytest.warns(UserWarning, match=warning):
        graph.explain(y)


@pytest.mark.parametrize(
    ("target", "precision"), [("cpu", "full"), ("cuda", "full"), ("cuda", "tf32")]
)
def test_a_nan_stays_in_its_cap(target, precision):
    grid, graph = Grid("equiangular", 13, 40), Graph(np.float32)
    fields = draw_fields(np.random.default_rng(0), graph, grid, grid, 3, 3)
    graph.arrays[1][0, 2, 39], graph.arrays[2][1, 9, 17], graph.arrays[2][2, 6, 0] = (
        np.nan,
        np.nan,
        np.inf,
    )
    y = attend(graph, fields, grid, grid, cutoff=0.45)
    extra = [np.ones(y.shape, np.float32)]
    got, by_query, _, by_value = graph.run(
        y, derive="vjp", extra=extra, target=target, precision=precision
    )
    near = find_distances(grid, grid) <= 1.001 * 0.45
    caps = [near[..., 2, 39], near[..., 9, 17], near[..., 6, 0]]
    assert (np.isnan(got) == [caps[0], caps[0] | caps[1], caps[0]]).all()
    assert (np.isposinf(got[2]) == caps[2]).all()
    assert (np.isfinite(by_query) == ~np.any(caps, 0)).all()
    assert (np.isnan(by_value) == near[caps[0]].any(0)).all()


def test_a_tile_of_several_heads_gives_the_same_bits():
    graph = Graph()
    fields = draw_fields(np.random.default_rng(0), graph, GAUSS, GAUSS, 6, 9, batch=(2,))
    y = attend(graph, fields, GAUSS, GAUSS, heads=3, cutoff=0.8)
    command = [BUILD / "bin" / "sphere-opt", "--sphere-pipeline"]
    kernels = subprocess.check_output(command, input=graph.text(y), text=True)
    edited = kernels.replace("tile = [1, 1, 3, 1, 20]", "tile = [2, 2, 3, 1, 20]")
    assert edited != kernels
    assert np.array_equal(sphere.compile(edited)(*graph.arrays), graph.run(y))


def test_the_projections_of_one_head_run_in_its_kernel():
    rng, graph = np.random.default_rng(0), Graph()

    def project(x):
        operands = [x, graph.input(rng.normal(size=(5, 5))), graph.input(rng.normal(size=5))]
        return graph.op("linear", operands, "axis 0", x.shape)

    x = graph.input(rng.normal(size=(5, *GAUSS.shape)))
    y = project(attend(graph, [project(x) for _ in range(3)], GAUSS, GAUSS, cutoff=0.5))
    graph.check(y)
    (step,) = re.findall(r"^step.*x20 in tiles.*", graph.explain(y), re.MULTILINE)
    assert step.count("contract") == 2


@pytest.mark.parametrize("seed", range(8))
def test_projections_fold_only_where_that_changes_nothing(seed):
    """The cases have one or two heads, more or fewer channels, and masks or empty caps."""
    rng, graph, heads = np.random.default_rng([3, seed]), Graph(), 1 + seed // 6
    source, grid = Grid("equiangular", 3, 4), Grid("equiangular", 5, 4)

    def project(x, count):
        shapes = [(count, x.shape[0]), (count,)][: 1 + (seed != 1)]
        operands = [x, *(graph.input(rng.normal(size=shape)) for shape in shapes)]
        return graph.op("linear", operands, "axis -3", (count, *x.shape[1:]))

    query, key, value = draw_fields(rng, graph, source, grid, 3, 3)
    count = 2 if seed == 2 else 4
    fields = [project(x, count) for x in (query, key, key if seed % 2 else value)]
    if seed == 3:
        fields.append(graph.input(rng.random((heads, *grid.shape, *source.shape))))
    cutoff = {3: None, 4: 0.1, 7: 0.1}.get(seed, 1.0)
    y = project(attend(graph, fields, source, grid, heads, cutoff), 5)
    check_derivatives(rng, graph, [y], pushes=False)
