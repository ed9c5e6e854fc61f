"""A printed pipeline runs, and any schedule that is accepted gives the same numbers."""

import math
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sphere
from conftest import BUILD
from graphs import Graph, Grid, assert_close, join_parts, on_threads, pick, take_part
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")

SEEDS = range(int(os.environ.get("SPHERE_RANDOM_GRAPHS", "160")) // 10)
SCHEDULE = re.compile(r"(?<=schedule )<[^>]*>")


def print_pipeline(text, *options):
    command = [BUILD / "bin" / "sphere-opt", "=".join(["--sphere-pipeline", *options])]
    return subprocess.check_output(command, input=text, text=True)


def plan(text):
    command = [BUILD / "bin" / "sphere-run", "-", "--explain"]
    command += ["--target", "cuda"] if "target<cuda" in text else []
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def replace(text, match, schedule):
    return text[: match.start()] + schedule + text[match.end() :]


def edit_at_random(rng, text):
    """Keeps the edits that are not refused, and returns their number."""
    accepted = 0
    for _ in range(12):
        match = pick(rng, list(SCHEDULE.finditer(text)))
        tile = re.search(r"tile = \[([\d, ]+)\]", match[0])
        if tile and rng.integers(4):
            sizes = tile[1].split(", ")
            sizes[rng.integers(len(sizes))] = str(pick(rng, [1, 2, 3, 5, 7, 8, 16, 32, 64]))
            schedule = replace(match[0], tile, f"tile = [{', '.join(sizes)}]")
        else:
            schedule = re.sub(r"lanes = \d+", f"lanes = {pick(rng, [2, 4, 8, 16])}", match[0])
        outcome = plan(replace(text, match, schedule))
        assert outcome.returncode == 0 or "error: 'sphere.kernel' op" in outcome.stderr
        if outcome.returncode == 0 and schedule != match[0]:
            text, accepted = replace(text, match, schedule), accepted + 1
    return text, accepted


def check_edits(rng, graph, results, tolerance):
    text, accepted = edit_at_random(rng, print_pipeline(graph.text(*results)))
    got, expected = sphere.compile(text, threads=2)(*graph.arrays), graph.run(*results)
    for pair in zip(got, expected, strict=True) if len(results) > 1 else [(got, expected)]:
        assert_close(*pair, tolerance, text)
    return accepted


@pytest.mark.parametrize("seed", SEEDS)
def test_edited_schedules_of_random_graphs_keep_their_numbers(seed):
    rng = np.random.default_rng(seed)
    graph = (HarmonicGraph if seed % 2 else RandomGraph)(rng)
    check_edits(rng, graph, graph.finish(seed), 1e-9)


def build_layers(rng, graph, grid, channels=(5, 14)):
    """A convolution, a round trip and a mix, with the gradients of their weights."""
    inputs, outputs = channels
    x, filters, mix, seed = (
        graph.input(rng.normal(size=shape))
        for shape in [
            (inputs, *grid.shape),
            (outputs, inputs, 4),
            (outputs, outputs),
            (outputs, *grid.shape),
        ]
    )
    clauses = f"basis <harmonic, 2 x 2> cutoff 0.4 algorithm {pick(rng, ['direct', 'fourier'])}"
    y = graph.disco(x, filters, None, grid, grid, clauses)
    y = graph.isht(graph.sht(y, grid, grid.nlat, grid.nlat), grid)
    y = graph.map("math.tanh", graph.op("linear", [y, mix], "axis 0", y.shape))
    total = graph.op("reduce sum", [y], "axes [1, 2]", (outputs,))
    return [y, total, *(graph.gradient(y, weight, seed) for weight in (filters, mix))]


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_edited_schedules_of_layers_and_gradients_keep_their_numbers(seed):
    rng, graph = np.random.default_rng(seed), Graph([np.float64, np.float32][seed % 2])
    results = build_layers(rng, graph, Grid("legendre_gauss", *[(40, 83), (80, 160)][seed % 2]))
    assert check_edits(rng, graph, results, 2e-4 if seed % 2 else 1e-9) > 0


def test_an_edited_tile_changes_the_kernel_and_not_the_result(tmp_path):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    x, w = (graph.input(rng.normal(size=shape)) for shape in [(24, 11, 300), (40, 24)])
    text = print_pipeline(graph.text(graph.op("linear", [x, w], "axis 0", (40, 11, 300))))
    edited = re.sub(r"tile = \[.*?\]", "tile = [7, 3, 128]", text)
    code = []
    for source in (text, edited):
        command = [BUILD / "bin" / "sphere-run", "-", "--emit-dir", tmp_path]
        subprocess.run(command, input=source, text=True, check=True)
        code.append((tmp_path / "kernel0.ll").read_text())
    assert code[0] != code[1]
    assert "in tiles of 7x3x128" in sphere.compile(edited).explain()
    got, expected = (sphere.compile(source)(*graph.arrays) for source in (edited, text))
    assert got.tobytes() == expected.tobytes()


def list_alternatives(text, match):
    """The refusal of a schedule lists the ones that a kernel can have."""
    return re.findall(r"schedule(<[^>]*>)", plan(replace(text, match, "<loops>")).stderr)


@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 8])
def test_other_listed_schedules_keep_their_numbers_on_cuda(seed):
    rng = np.random.default_rng(seed)
    graph = Graph([np.float32, np.float64][seed % 2])
    results = build_layers(rng, graph, Grid("legendre_gauss", 9, 20), (3, pick(rng, [10, 20])))
    text = print_pipeline(graph.text(*results), "cuda")
    for match in reversed(list(SCHEDULE.finditer(text))):
        others = set(list_alternatives(text, match)) - {match[0], "<loops>"}
        text = replace(text, match, pick(rng, sorted(others) or [match[0]]))
    got = sphere.compile(text, target="cuda")(*graph.arrays)
    for pair in zip(got, graph.run(*results), strict=True):
        assert_close(*pair, 2e-4 if seed % 2 == 0 else 1e-10, text)


def compile_ranks(sources):
    return on_threads(len(sources), lambda end: sphere.compile(sources[end.rank], communicator=end))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_rank_runs_its_printed_program(seed):
    graph, results = make_sharded_graph(seed)
    ranks = range(math.prod(graph.mesh.values()))
    programs = compile_ranks([print_pipeline(graph.text(*results), f"rank={r}") for r in ranks])

    def run(program):
        parts = program(*map(take_part, graph.arrays, program.inputs))
        return parts if len(results) > 1 else [parts]

    with ThreadPoolExecutor(len(programs)) as pool:
        parts = list(pool.map(run, programs))
    for i, result in enumerate(results):
        got = join_parts([(p.outputs[i].shard, x[i]) for p, x in zip(programs, parts, strict=True)])
        assert_close(got, graph.run(result, target="interpreter"), 1e-9)


def test_ranks_refuse_programs_of_different_graphs():
    sources = []
    for rank, name in enumerate(["math.sin", "math.cos"]):
        graph = Graph()
        x = graph.input(np.ones((4, 4)))
        graph.tile((2, 1), x)
        sources.append(print_pipeline(graph.text(graph.map(name, x)), f"rank={rank}"))
    with pytest.raises(sphere.Error, match="is not that of rank 0"):
        compile_ranks(sources)
