"""A tuned program gives the numbers of any other, and its schedules come back from the cache.

No test depends on a time. With the option `made_up_times`, every other schedule beats the default
by an amount that follows from the seed, and with the seed 0 none does.
"""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sphere
from conftest import BUILD
from graphs import Graph, Grid, assert_close
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph
from sphere._types import make_array, widen
from test_schedules import print_pipeline
from test_updates import check_in_place

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 40)
WINNING = {"tune": True, "made_up_times": 1, "threads": 2}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def make_layer(shape=(5, 37, 200)):
    rng = np.random.default_rng(0)
    graph = Graph(np.float32)
    a, b = (graph.input(rng.normal(size=shape)) for _ in range(2))
    return graph, graph.map("arith.mulf", graph.map("math.tanh", a), b)


def list_notes(plan):
    return re.findall(r"^  ((?:not )?tuned.*)", plan, re.MULTILINE)


def list_tiles(plan):
    return re.findall(r" in tiles of (\S+)", plan)


def test_a_winner_is_used_and_then_comes_from_the_cache():
    graph, y = make_layer()
    default, first, second = graph.explain(y), *(graph.explain(y, **WINNING) for _ in range(2))
    (note,), (tile,) = list_notes(first), list_tiles(default)
    assert re.match(rf"tuned now: .* times as fast as the default, tiles of {tile} with", note)
    lanes = re.findall(r"(\d+) lanes", note)
    assert (list_tiles(first), lanes[0]) != ([tile], lanes[1])
    assert second == first.replace("tuned now", "tuned before")
    assert graph.explain(y) == default
    graph.check(y, **WINNING)


def test_the_default_stays_if_nothing_is_faster():
    graph, y = make_layer()
    for when in ("now", "before"):
        plan = graph.explain(y, tune=True, made_up_times=0)
        (note,) = list_notes(plan)
        assert re.fullmatch(
            rf"tuned {when}: the default stays; other schedules timed: [1-9]\d*", note
        )
        assert list_tiles(plan) == list_tiles(graph.explain(y))


def test_other_threads_vectors_or_shapes_are_tuned_anew():
    graph, y = make_layer()
    graph.explain(y, vectors=(32, 16), **WINNING)
    other, z = make_layer((5, 37, 201))
    for plan in (
        graph.explain(y, vectors=(32, 16), **WINNING | {"threads": 1}),
        graph.explain(y, vectors=(16, 16), **WINNING),
        other.explain(z, vectors=(32, 16), **WINNING),
    ):
        assert "tuned now" in plan


def test_a_damaged_or_misplaced_entry_is_tuned_again(cache):
    def list_entries():
        return {path for path in cache.glob("*/*") if b"sphere.schedule" in path.read_bytes()}

    graph, y = make_layer()
    plan = graph.explain(y, **WINNING)
    (entry,) = list_entries()
    graph.explain(y, **WINNING | {"threads": 1})
    (other,) = list_entries() - {entry}
    good = entry.read_bytes()
    for bad in (good[:-9], re.sub(rb"tile = \[\d+", b"tile = [77", good), other.read_bytes()):
        entry.write_bytes(bad)
        assert graph.explain(y, **WINNING) == plan
        assert entry.read_bytes() == good


def test_tuning_needs_no_cache(monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", "")
    graph, y = make_layer()
    assert all("tuned now" in graph.explain(y, **WINNING) for _ in range(2))


def test_a_given_schedule_stays_and_a_deleted_one_is_tuned():
    graph, y = make_layer()
    z = graph.map("math.exp", graph.input(np.ones((6, 30, 210))))
    text = re.sub(r"schedule <[^>]*>", "", print_pipeline(graph.text(y, z)), count=1)
    plan = sphere.Program(text.encode(), "<test>", WINNING).explain()
    free, given = list_notes(plan)
    assert "times as fast" in free
    assert given == "not tuned: the graph gives its schedule"
    assert list_tiles(plan)[1] == list_tiles(sphere.compile(text).explain())[1]


def test_small_kernels_are_not_timed():
    graph, y = make_layer((3, 4))
    plan = sphere.compile(graph.text(y), tune=True).explain()
    assert list_notes(plan) == ["not tuned: too small to matter"]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_tuned_update_changes_each_element_once(seed):
    graph, y = make_layer((6, 45, 192))
    assert "times as fast" in check_in_place(graph, y, **WINNING | {"made_up_times": seed})


def test_no_schedule_is_refused_for_the_parts_of_a_sum_or_for_unread_orders():
    rng = np.random.default_rng(0)
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 140, 280)
    x = graph.input(rng.normal(size=(1, 4, *grid.shape)))
    weight = graph.input(rng.normal(size=(1, 4, 4, 140, 2)) @ [1, 1j])
    spectral = graph.spectral_conv(x, weight, None, grid, grid)
    a, b = (graph.input(rng.normal(size=(n, 90, 300))) for n in (5, 7))
    products = graph.op('einsum "aij,bij->ab"', [a, b], "", (5, 7))
    for result in (spectral, products):
        plan = graph.explain(result, **WINNING)
        assert "times as fast" in plan
        assert "refused" not in plan
        assert_close(graph.run(result, **WINNING), graph.run(result), 2e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_tuned_random_graphs_match_the_interpreter(seed):
    graph = (HarmonicGraph if seed % 2 else RandomGraph)(np.random.default_rng(seed))
    graph.check(*graph.finish(seed), tolerance=1e-9, **WINNING | {"made_up_times": seed + 1})


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_tuning_on_a_mesh_changes_no_bit(seed):
    graph, results = make_sharded_graph(seed)
    got, expected = graph.run(*results, **WINNING), graph.run(*results)
    for pair in zip(got, expected, strict=True) if len(results) > 1 else [(got, expected)]:
        np.testing.assert_array_equal(*pair)


def test_each_rank_tunes_its_own_kernels():
    graph, y = make_layer()
    graph.tile((2, 1), graph.arguments[0], y)
    graph.check(y, **WINNING)
    assert all("times as fast" in program.explain() for program in graph.programs)


def test_a_tuned_trainer_takes_the_same_steps():
    text = """!x = tensor<64x2048xf32>
    func.func @f(%x: !x, %w: !x) -> tensor<f32> {
      %y = math.tanh %w : !x
      %loss = sphere.einsum "ij,ij->" %x, %y : !x, !x -> tensor<f32>
      return %loss : tensor<f32>
    }"""
    x, w = np.random.default_rng(0).normal(size=(2, 64, 2048)).astype(np.float32)
    plain, tuned = (sphere.Trainer(text, {"w": w}, tune=tune) for tune in (False, True))
    assert "tuned now" in tuned.explain()
    for trainer in (plain, tuned, plain, tuned):
        trainer.step(x)
    assert_close(tuned.get("w"), plain.get("w"), 1e-6)


def test_the_flag_of_sphere_run_with_real_times(tmp_path):
    graph, y = make_layer((8, 64, 256))
    Path(tmp_path, "g.mlir").write_text(graph.text(y))

    def run(*words):
        command = [BUILD / "bin" / "sphere-run", "g.mlir", "--threads", "1", *words]
        return subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=False)

    for name, words in (("tuned", ["--tune"]), ("plain", [])):
        assert run(*words, "--random-inputs", "0", "--output", f"v1={name}.npy").returncode == 0
    assert_close(np.load(tmp_path / "tuned.npy"), np.load(tmp_path / "plain.npy"), 1e-6)
    assert "tuned before" in run("--tune", "--explain").stdout
    assert "tuned" not in run("--explain").stdout
    assert "--tune takes no value" in run("--tune=false").stderr
    warning = "the option tune has no effect on the interpreter"
    assert warning in run("--tune", "--random-inputs", "0", "--target", "interpreter").stderr


def test_a_bad_value_is_refused():
    graph, y = make_layer((3, 4))
    with pytest.raises(sphere.Error, match="tune 'yes'; expected false or true"):
        sphere.compile(graph.text(y), tune="yes")


@pytest.mark.parametrize(
    ("element", "precision", "tolerance"),
    [("f32", "full", 1e-5), ("f32", "bf16", 1e-2), ("bf16", "full", 1e-2)],
)
@pytest.mark.slow
def test_wide_products_and_their_gradients_are_tuned(element, precision, tolerance):
    text = f"""!x = tensor<1x131x9x150x{element}>
    !y = tensor<1x140x9x150x{element}>
    !w = tensor<140x131x{element}>
    func.func @f(%x: !x, %w: !w) -> !y {{
      %y = sphere.linear %x, %w axis 1 : !x, !w -> !y
      return %y : !y
    }}""".encode()
    options = {"derive": "vjp", "precision": precision}
    plain, tuned = (sphere.Program(text, "<test>", options | more) for more in ({}, WINNING))
    assert "times as fast" in tuned.explain()
    assert "refused" not in tuned.explain()
    rng = np.random.default_rng(0)
    arrays = [make_array(rng.normal(size=info.shape), info.dtype) for info in plain.inputs]
    for got, expected in zip(tuned(*arrays), plain(*arrays), strict=True):
        assert_close(widen(got), widen(expected), tolerance)
