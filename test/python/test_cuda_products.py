"""The products that cuBLAS runs, against the CPU. The stand-in insists on aligned rows."""

import os
import re

import numpy as np
import pytest

import sphere
from conftest import ON_GPU
from graphs import Graph, Grid, assert_close, on_threads, random_complex
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph

pytestmark = [
    pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only"),
    pytest.mark.usefixtures("without_real_nvrtc"),
]

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 16)
TOLERANCES = {"full": 2e-5, "tf32": 3e-3, "bf16": 2e-2}
FACTORS = {"full": "f32", "tf32": "tf32", "bf16": "bf16"}
LIBRARY = {"target": "cuda", "products": "library"}


def normal(graph, *shape):
    return graph.input(np.random.default_rng(len(graph.arrays)).normal(size=shape))


def add_gradients(graph, y):
    seed = normal(graph, *y.shape)
    return [y, *(graph.gradient(y, x, seed) for x in graph.arguments[:-1])]


def check(graph, results, precision, **options):
    """Returns the plan."""
    options = LIBRARY | {"precision": precision} | options
    got, expected = graph.run(*results, **options), graph.run(*results, target="cpu")
    for pair in zip(got, expected, strict=True):
        assert_close(*pair, TOLERANCES[precision] if graph.dtype == np.float32 else 1e-11)
    return "" if graph.mesh else graph.explain(*results, **options)


def list_calls(plan):
    """Returns the rows, depth, columns and type of each call of cuBLAS."""
    calls = re.findall(r"cuBLAS: (\d+)x(\d+) by \d+x(\d+) in (\w+)", plan)
    return [(*map(int, extents), factor) for *extents, factor in calls]


@pytest.mark.parametrize("seed", range(12))
def test_any_einsum_and_its_gradients(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("bgimjnkl", rng.choice([1, 2, 3, 5, 8], 8).tolist(), strict=True))
    sizes |= dict(zip("ijk", rng.choice([9, 12, 13, 16], 3).tolist(), strict=True))
    terms = ["".join(rng.permutation(list(labels))) for labels in ("gimkl", "bgjnkl", "bgimjn")]
    graph, precision = Graph(np.float32), list(TOLERANCES)[seed % 3]
    operands = [normal(graph, *map(sizes.get, term)) for term in terms[:2]]
    head = f'einsum "{terms[0]},{terms[1]}->{terms[2]}"'
    y = graph.op(head, operands, "", list(map(sizes.get, terms[2])))
    plan = check(graph, add_gradients(graph, y), precision)
    assert [call[3] for call in list_calls(plan)] == 3 * [FACTORS[precision]]


def add_linear(graph, x, outputs):
    weight = normal(graph, outputs, x.shape[1])
    return graph.op("linear", [x, weight], "axis 1", (x.shape[0], outputs, *x.shape[2:]))


def test_a_wide_layer_takes_cublas_unasked_and_copies_nothing_in_full_precision():
    graph = Graph(np.float32)
    y = add_linear(graph, normal(graph, 2, 129, 7, 19), 131)
    plan = check(graph, add_gradients(graph, y), "full", products="best")
    assert len(list_calls(plan)) == 3
    assert re.findall(r"kernel \d+: (?:reshape, )?(\w+)", plan) == ["sum"]


@pytest.mark.parametrize("element", ["bf16", "f16"])
def test_tensors_of_16_bits_are_read_and_written_in_place(element):
    graph, dtype = sphere.Graph(), {"bf16": sphere.bfloat16, "f16": np.float16}[element]
    x, weight = graph.input("x", (136, 144), dtype), graph.input("w", (128, 136), dtype)
    graph.output("y", graph.linear(x, weight, axis=0))
    rng = np.random.default_rng(0)
    whole = [rng.integers(-1, 2, shape).astype(np.float32) for shape in (x.shape, weight.shape)]

    def narrow(array):
        bits = (array.view(np.uint32) >> 16).astype(np.uint16).view(dtype)
        return array.astype(dtype) if element == "f16" else bits

    program = graph.compile(target="cuda")
    assert re.findall(r"step \d+, (.*) ->", program.explain()) == [
        f"cuBLAS: 128x136 by 136x144 in {element}"
    ]
    assert program(*map(narrow, whole)).tobytes() == narrow(whole[1] @ whole[0]).tobytes()


def add_disco(graph, rng, clauses, transposed=False, groups=1):
    stride = int(rng.integers(1, 3))
    grids = [Grid("equiangular", 9, 11 * stride), Grid("legendre_gauss", 7, 11)]
    grids = grids[::-1] if transposed else grids
    inputs, outputs = (groups * rng.choice([3, 4, 17], 2)).tolist()
    x = normal(graph, int(rng.integers(1, 3)), inputs, *grids[0].shape)
    weight = normal(graph, outputs, inputs // groups, 9)
    clauses = f"basis <harmonic, 3 x 3> cutoff 0.6 groups {groups} {clauses}"
    return graph.disco(x, weight, None, *grids, clauses, transposed)


@pytest.mark.parametrize("seed", range(12))
def test_stencils_in_slabs_and_their_gradients(seed):
    rng, precision = np.random.default_rng(seed), list(TOLERANCES)[seed % 3]
    graph = Graph(np.float64 if seed == 9 else np.float32)
    algorithm = ["fourier", "direct"][seed % 2]
    y = add_disco(graph, rng, f"algorithm {algorithm}", seed % 4 > 1, 1 + seed // 8)
    plan = check(graph, add_gradients(graph, y), precision, slab_bytes=2000)
    assert len(list_calls(plan)) > 6
    assert "stencil, contract" not in plan


def make_wide_disco(rings):
    graph, grid = Graph(np.float32), Grid("legendre_gauss", rings, 10)
    x, weight = normal(graph, 1, 131, *grid.shape), normal(graph, 133, 131, 4)
    clauses = f"basis <harmonic, 2 x 2> cutoff {4 / rings} algorithm fourier"
    return graph, graph.disco(x, weight, None, grid, grid, clauses)


@pytest.mark.usefixtures("optimised_emulation")
def test_both_gradients_of_a_wide_stencil_take_the_same_features():
    graph, y = make_wide_disco(6)
    plan = check(graph, add_gradients(graph, y), "bf16", products="best")
    assert len(list_calls(plan)) == 3
    assert plan.count("Fourier stencil") == 2


def test_the_workspace_holds_one_slab_of_features():
    def measure_arena(**options):
        graph, y = make_wide_disco(96)
        return float(re.search(r"arena ([\d.]+) MB", graph.explain(y, **LIBRARY, **options))[1])

    features = 131 * 4 * 96 * 12 * 4 / 1e6
    assert measure_arena() > features > measure_arena(slab_bytes=1 << 16) * 1.5


def test_a_budget_that_leaves_no_room_for_cublas_is_kept_with_a_warning():
    graph = Graph(np.float32)
    y = graph.map("math.tanh", add_linear(graph, normal(graph, 1, 128, 130), 128))
    with pytest.warns(UserWarning, match="no room for the operands of cuBLAS"):
        program = sphere.compile(graph.text(y), target="cuda", memory_budget="1kB")
    assert not list_calls(program.explain())


@pytest.mark.parametrize(
    ("precision", "samples", "groups"), [("full", 1, 1), ("tf32", 2, 1), ("bf16", 3, 2)]
)
def test_a_spectral_mix_runs_in_bands_that_stop_at_their_highest_order(precision, samples, groups):
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 21, 42)
    x = normal(graph, samples, 5 * groups, *grid.shape)
    weight = graph.input(random_complex(np.random.default_rng(1), groups, 5, 7, 21))
    y = graph.spectral_conv(x, weight, None, grid, grid)
    calls = list_calls(check(graph, add_gradients(graph, y), precision))
    assert len(calls) == 6
    for low, high in zip(calls[::2], calls[1::2], strict=True):
        assert np.prod(low[:3]) < 0.6 * np.prod(high[:3])


def test_a_product_of_spectra_that_is_returned_is_whole():
    graph, rng = Graph(np.float32), np.random.default_rng(0)
    operands = [graph.input(random_complex(rng, *shape)) for shape in [(5, 6, 9), (5, 9, 9)]]
    y = graph.op('einsum "iol,ilm->olm"', operands, "", (6, 9, 9), graph.complex)
    assert len(list_calls(check(graph, [y, y], "tf32"))) == 1


@pytest.mark.skipif(ON_GPU, reason="it changes the stand-in")
def test_a_gpu_without_tensor_cores_gets_f32(monkeypatch):
    monkeypatch.setenv("SPHERE_STAND_IN_ARCHITECTURE", "75")
    graph = Graph(np.float32)
    y = add_linear(graph, normal(graph, 1, 128, 130), 128)
    options = {"target": "cuda", "precision": "bf16"}
    assert list_calls(graph.explain(y, **options)) == [(128, 128, 130, "f32")]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs(seed):
    graph = [RandomGraph, HarmonicGraph][seed % 2](np.random.default_rng(seed + 100))
    graph.check(*graph.finish(seed), tolerance=1e-9, slab_bytes=500, **LIBRARY)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs_on_meshes_in_chunks(seed):
    graph, results = make_sharded_graph(seed + 100, [RandomGraph, HarmonicGraph][seed % 2])
    graph.check(*results, tolerance=1e-9, slab_bytes=500, chunks=2 + seed % 2, **LIBRARY)


def test_a_sharded_stencil_and_its_gradients():
    graph, y = make_wide_disco(12)
    graph.tile((2, 1), graph.arguments[0], y)
    check(graph, add_gradients(graph, y), "tf32", products="best", slab_bytes=1 << 16)


def test_a_global_block_computes_each_chunk_while_the_next_travels():
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 16, 32)
    x = normal(graph, 1, 16, *grid.shape)
    weight = graph.input(random_complex(np.random.default_rng(1), 1, 16, 16, 16))
    y = add_linear(graph, graph.spectral_conv(x, weight, None, grid, grid), 12)
    graph.tile((2, 1), x, y)
    graph.check(y, chunks=2, **LIBRARY)
    options = LIBRARY | {"chunks": 2}
    plans = on_threads(2, lambda end: sphere.Program(graph.text(y).encode(), "", options, end))
    steps = re.findall(r"^step \d+[:,] (s|w|)", plans[0].explain(), re.MULTILINE)
    # An all-to-all is two starts, and then a wait and some kernels for each.
    assert re.fullmatch(r"\.*(ssw\.+w\.+)+", "".join(step or "." for step in steps))


@pytest.mark.parametrize(
    ("width", "chosen", "other"), [(24, "fused", "cuBLAS"), (128, "cuBLAS", "fused")]
)
def test_tuning_can_choose_the_other_form(width, chosen, other, tmp_path, monkeypatch):
    """With made-up times every challenger wins, and with the seed 0 none does."""
    monkeypatch.setenv("SPHERE_CACHE_DIR", str(tmp_path))
    graph = Graph(np.float32)
    y = add_linear(graph, normal(graph, 1, width, 130), width)
    tuned = {"products": "best", "tune": True}
    assert f"product: {other} as tuned" in check(graph, [y, y], "tf32", made_up_times=1, **tuned)
    plan = check(graph, [y, y], "tf32", made_up_times=0, **tuned)
    assert bool(list_calls(plan)) == (chosen == "cuBLAS")


def test_tuning_times_a_kernels_schedules_on_the_device(tmp_path, monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", str(tmp_path))
    graph = Graph(np.float32)
    y = add_linear(graph, normal(graph, 1, 24, 1300), 24)
    plan = check(graph, [y, y], "full", products="fused", tune=True)
    assert "tuned before: " in plan
