"""What ranks hold and send, and what happens when one of them fails. The ranks are threads."""

import re
import subprocess
import threading

import numpy as np
import pytest

import sphere
from conftest import BUILD, ROOT
from graphs import MESHES, VARIANTS, Graph, Grid, on_threads, pick, random_mesh, random_sharding

GAUSS = Grid("legendre_gauss", 48, 20)


def explain(path, mesh):
    command = [BUILD / "bin" / "sphere-run", path, "--explain", "--mesh", mesh]
    return subprocess.check_output(command, text=True)


def get_busiest(plan):
    return int(re.search(r"\((\d+) bytes\) by the busiest", plan)[1])


def make_disco(clauses, channels=3, source=GAUSS, target=GAUSS, transposed=False):
    rng = np.random.default_rng(0)
    graph = Graph()
    x = graph.input(rng.normal(size=(channels, *source.shape)))
    weight, bias = graph.input(rng.normal(size=(2, channels, 4))), graph.input([1, 2])
    y = graph.disco(x, weight, bias, source, target, f"basis <morlet, 2> {clauses}", transposed)
    return graph, x, y


@pytest.mark.parametrize("seed", range(40))
def test_any_sharding_becomes_any_other(seed):
    rng = np.random.default_rng(seed)
    graph = Graph(pick(rng, [np.float32, np.float64]))
    graph.mesh = random_mesh(rng)
    x = graph.input(rng.integers(99, size=rng.integers(1, 9, rng.integers(4))))
    for shardings in (graph.argument_shardings, graph.result_shardings):
        shardings[x] = random_sharding(rng, graph.mesh, x.shape)
    np.testing.assert_array_equal(graph.run(x), graph.arrays[0])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("transposed", [False, True])
def test_interior_and_edges_make_the_whole(variant, transposed):
    grids = [GAUSS, Grid("equiangular", 61, 10)][:: -1 if transposed else 1]
    graph, x, y = make_disco(f"norm mean cutoff 0.15 {variant}", 3, *grids, transposed)
    graph.tile((3, 1), x, y)
    graph.check(y)
    steps = re.findall(r"^step \d+(?::|, kernel \d+:) (.*)", graph.programs[1].explain(), re.M)
    kinds = [re.search("start|wait|stencil|$", step)[0] for step in steps]
    assert [kind for kind in kinds if kind] == ["start", "stencil", "wait", "stencil", "stencil"]


@pytest.mark.parametrize("schedule", ["halo", "reduce_scatter"])
@pytest.mark.parametrize("mesh", [(12, 1), (3, 4)])
def test_a_halo_spans_several_ranks_and_ranks_outnumber_channels(schedule, mesh):
    graph, x, y = make_disco(f"cutoff 0.7 schedule {schedule}", channels=1)
    graph.tile(mesh, x, y)
    graph.check(y)
    assert ("collective reduce_scatter" in graph.programs[0].explain()) == (schedule != "halo")


def test_rings_can_follow_the_split_of_torch_harmonics_0_8_or_be_absent():
    for cuts in ([0, 10, 20, 30, 40, 48], [0, 0, 1, 47, 47, 48]):
        graph, x, y = make_disco("cutoff 0.2")
        graph.mesh = {"polar": 5}
        graph.argument_shardings[x] = f"[{{}}, {{polar at {cuts}}}, {{}}]"
        graph.result_shardings[y] = graph.argument_shardings[x]
        graph.check(y)


@pytest.mark.parametrize("mesh", MESHES)
def test_pole_means_cover_uneven_longitude_shards(mesh):
    graph = Graph()
    x = graph.input(np.random.default_rng(0).normal(size=(2, 6, 13)))
    y = graph.resample(x, Grid("legendre_gauss", 6, 13), Grid("equiangular", 15, 23))
    graph.tile(mesh, x, y)
    poles = graph.check(y)[:, [0, -1], 0]
    np.testing.assert_allclose(poles, graph.arrays[0][:, [0, -1]].mean(-1), atol=1e-14)


@pytest.mark.parametrize("kind", ["sum", "mean", "product", "max", "min"])
@pytest.mark.parametrize("columns", [1, 700])
def test_reductions_cross_ranks_with_empty_shards(kind, columns):
    graph = Graph()
    x = graph.input(-np.random.default_rng(0).uniform(0.5, 1.5, size=(5, 3, columns)))
    graph.mesh = {"a": 3, "b": 6}
    graph.argument_shardings[x] = "[{a at [0, 0, 4, 5]}, {b}, {}]"
    graph.check(graph.op(f"reduce {kind}", [x], "axes [0, 1]", (columns,)))


def test_sums_over_ranks_keep_f64():
    graph = Graph()
    x = graph.input([1 + 1e-10] * 2)
    graph.mesh = {"a": 2}
    graph.argument_shardings[x] = "[{a}]"
    assert graph.run(graph.op("reduce sum", [x], "axes [0]", ())) == 2 + 2e-10


def test_a_mask_crosses_ranks():
    graph = Graph(np.float32)
    x, y = (graph.input(np.random.default_rng(seed).normal(size=(6, 21))) for seed in (0, 1))
    graph.mesh = {"a": 3}
    graph.argument_shardings = {x: "[{a}, {}]", y: "[{}, {a}]"}
    mask = graph.add(f"math.isnan {graph.map('math.sqrt', x).name} : {x.type}", x.shape, "i1")
    results = [
        graph.add(f"arith.select {mask.name}, {a.name}, {b.name} : {mask.type}, TYPE", x.shape)
        for a, b in ((y, graph.map("arith.negf", y)), (graph.map("math.exp", y), y))
    ]
    graph.result_shardings = dict.fromkeys(results, "[{}, {a}]")
    graph.check(*results)
    assert sum(program.bytes_sent for program in graph.programs) == 6 * 21 * 2 // 3


@pytest.mark.parametrize(
    ("mesh", "halo", "scatter"), [("polar=4", 1.6e6, 448e6), ("polar=2,azimuth=2", 19e6, 232e6)]
)
def test_the_local_convolution_sends_little_unless_asked(tmp_path, mesh, halo, scatter):
    """The larger figures are those of the schedule of torch-harmonics."""
    path = ROOT / "bench" / "graphs" / "disco_local.mlir"
    assert get_busiest(explain(path, mesh)) <= halo
    asked = tmp_path / "asked.mlir"
    clauses = "norm mean algorithm direct mix after schedule reduce_scatter"
    asked.write_text(path.read_text().replace("norm mean", clauses))
    assert get_busiest(explain(asked, mesh)) == pytest.approx(scatter, rel=0.002)


@pytest.mark.parametrize("mesh", ["polar=4", "polar=2,azimuth=2"])
def test_neighbourhood_attention_sends_only_the_neighbourhoods(mesh):
    assert get_busiest(explain(ROOT / "bench/graphs/attention_heads.mlir", mesh)) <= 3.2e6


def test_many_ranks_share_out_the_pairs_of_attention():
    """Rank 0 holds the 12 rings with the most pairs, and must not compute all of those."""
    plan = explain(ROOT / "bench/graphs/attention_heads.mlir", "polar=16")
    blocks = re.findall(r"neighbourhood attention.* -> 1x(\d+)x16x(\d+)x(\d+) ", plan)
    near_pole = sum(int(heads) * min(int(rings), 12) * int(n) for heads, rings, n in blocks)
    assert 0 < near_pole <= 8 * 12 * 360 / 2


def test_each_rank_builds_its_share_of_the_table():
    path = ROOT / "bench" / "graphs" / "disco_local.mlir"
    sizes = [
        float(re.search(r"tables ([\d.]+) MB", explain(path, f"polar={ranks}"))[1])
        for ranks in (1, 2, 4)
    ]
    assert sizes[1:] == pytest.approx([sizes[0] / 2, sizes[0] / 4], rel=0.02)


def test_a_thousand_ranks_are_planned_on_one():
    plan = explain(ROOT / "bench" / "graphs" / "decoder.mlir", "polar=32,azimuth=32")
    assert "rank 0 of 1024" in plan
    assert re.search(r"collective all_to_all of .* the busiest rank sends [\d.]+ kB", plan)


TOTAL = """
sphere.mesh @mesh <a = 3>
func.func @f(%x: tensor<9xf64> {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) -> tensor<f64> {
  %y = sphere.reduce sum %x axes [0] : tensor<9xf64> -> tensor<f64>
  return %y : tensor<f64>
}
"""


def collect_errors(work, ranks=3, timeout=60):
    def catch(end):
        with pytest.raises(sphere.Error) as caught:
            work(end)
        return str(caught.value)

    return on_threads(ranks, catch, timeout)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (
            TOTAL.replace("sum", "max"),
            "rank 1: its graph, mesh, target or version of sphere is not that",
        ),
        (TOTAL.replace("sum", "total"), "rank 1: <graph>:4:"),
    ],
)
def test_a_compile_fails_on_all_ranks_and_can_be_repeated(odd, message):
    def work(end):
        with pytest.raises(sphere.Error, match=re.escape(message)):
            sphere.compile(odd if end.rank == 1 else TOTAL, communicator=end)
        return sphere.compile(TOTAL, communicator=end)(np.ones(3))

    assert on_threads(3, work) == [9, 9, 9]


def test_the_mesh_must_match_the_ranks():
    (message,) = set(collect_errors(lambda end: sphere.compile(TOTAL, communicator=end), ranks=2))
    assert message.startswith("<graph>:2:1: error: the mesh a=3 needs 3 ranks, but 2 are running")
    with pytest.raises(sphere.Error, match="without a communicator"):
        sphere.compile(TOTAL)
    assert sphere.compile(TOTAL, mesh={"a": 1})(np.ones(9)) == 9


@pytest.mark.parametrize(
    ("bad", "cause"), [(np.ones(4), "must be f64[3], but is f64[4]"), ("text", "a NumPy array")]
)
def test_a_bad_shard_on_one_rank_fails_all_at_once(bad, cause):
    compiled = threading.Barrier(3)

    def work(end):
        program = sphere.compile(TOTAL, communicator=end)
        compiled.wait()
        with pytest.raises(sphere.Error, match=re.escape(cause)):
            program(bad if end.rank == 2 else np.ones(3))
        program(np.ones(3))

    for message in collect_errors(work):
        assert message.startswith("the communicator cannot be used after a failure: rank 2: input")


def test_a_rank_that_stalls_is_named_after_the_time_out():
    ends = sphere.Communicator.threads(2, timeout=0.2)
    with pytest.raises(sphere.Error, match=r"timed out after 0\.2 s of waiting for rank 1"):
        sphere.compile(TOTAL, mesh={"a": 2}, communicator=ends[0])


def test_a_rank_that_leaves_is_named_at_once():
    ends = sphere.Communicator.threads(2, timeout=60)
    threading.Timer(0.1, ends.pop).start()
    with pytest.raises(sphere.Error, match="rank 1 has left"):
        sphere.compile(TOTAL, mesh={"a": 2}, communicator=ends[0])
