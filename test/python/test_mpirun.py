"""sphere-run and Python hosts as processes under mpirun."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conftest import BUILD, ROOT
from graphs import MESHES, Graph, Grid, assert_close
from random_graph import make_sharded_graph

SPHERE_RUN = BUILD / "bin" / "sphere-run"
COUNTED = ["-x", f"LD_PRELOAD={BUILD / 'lib' / 'libcount-sends.so'}"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def mpirun(*words, succeeds=True):
    command = [ROOT / "tools" / "mpirun-here.sh", "--timeout", "100", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    assert "time limit" not in done.stderr
    return done.stdout if succeeds else done.stderr


def get_errors(text):
    return [line for line in text.splitlines() if "error: " in line]


def save(graph, *results):
    """Returns the command that runs the graph on its arrays."""
    Path("g.mlir").write_text(graph.text(*results))
    command = [SPHERE_RUN, "g.mlir", "--output-dir", "out", "--report", "report.json"]
    for argument, array in zip(graph.arguments, graph.arrays, strict=True):
        np.save(argument.name[1:], array)
        command += ["--input", f"{argument.name[1:]}={argument.name[1:]}.npy"]
    return command


def run_and_check(graph, results, *options):
    ranks = math.prod(graph.mesh.values())
    mpirun("-n", ranks, *COUNTED, *save(graph, *results), *options)
    for result in results:
        expected = graph.run(result, target="interpreter")
        assert_close(np.load(f"out/{result.name[1:]}.npy"), expected, 1e-9)
    report = json.loads(Path("report.json").read_text())
    counted = [int(Path(f"sent.{rank}").read_text()) for rank in range(ranks)]
    assert report["bytes_predicted"] == report["bytes_sent"] == counted
    return report


def make_model(mesh):
    """One of each op that needs messages."""
    rng = np.random.default_rng(0)
    fine, coarse = Grid("equiangular", 31, 24), Grid("legendre_gauss", 17, 12)
    graph = Graph()
    x = graph.input(rng.normal(size=(3, *fine.shape)))
    clauses = "basis <harmonic, 2> norm mean cutoff 0.3"
    down = graph.disco(x, graph.input(rng.normal(size=(2, 3, 4))), None, fine, coarse, clauses)
    weight = graph.input(rng.normal(size=(2, 2, 4)))
    up = graph.disco(down, weight, None, coarse, fine, clauses, transposed=True)
    mode = "mode geodesic pole_rows [true, true] vector_channels [1]"
    padded = graph.pad(graph.resample(down, coarse, fine), [2, 2, 1, 1], mode)
    y = graph.conv(padded, graph.input(rng.normal(size=(1, 2, 3, 5))), None, [1, 1], [1, 1], 1)
    graph.tile(mesh, x, y)
    return graph, [y, up, padded, graph.op("integrate", [up], f"on {fine}", (2,))]


@pytest.mark.parametrize("mesh", MESHES, ids=lambda mesh: f"{mesh[0]}x{mesh[1]}")
def test_a_model_runs_on_each_mesh(mesh):
    report = run_and_check(*make_model(mesh))
    assert min(report["bytes_sent"]) > 0


@pytest.mark.parametrize("seed", range(1001, 1013))
def test_random_graphs_send_what_they_predict(seed):
    graph, results = make_sharded_graph(seed)
    run_and_check(graph, list(dict.fromkeys(results)))


def test_random_inputs_summary_and_plot_do_not_depend_on_the_mesh():
    graph = Graph(np.float32)
    x = graph.input(np.zeros((3, 701, 601)))
    graph.tile((1, 1), x)
    Path("g.mlir").write_text(graph.text(graph.map("arith.negf", x)))

    def run(*launcher, mesh):
        options = ["--random-inputs", "7", "--output", "v0=y.npy", "--plot", "y.png"]
        command = [SPHERE_RUN, "g.mlir", *options, "--plot-field", "2", "--mesh", mesh]
        text = (
            mpirun(*launcher, *command) if launcher else subprocess.check_output(command, text=True)
        )
        return text[text.index("v0: ") :], Path("y.npy").read_bytes(), Path("y.png").read_bytes()

    assert run(mesh="polar=1") == run(mesh="polar=3") == run("-n", 6, mesh="polar=3,azimuth=2")


def test_the_trace_has_every_step_of_every_rank():
    run_and_check(*make_model((2, 1)), "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    names = [event["args"]["name"] for event in events if event["name"] == "process_name"]
    assert names == ["rank 0", "rank 1"]
    sent = json.loads(Path("report.json").read_text())["bytes_sent"]
    for rank in range(2):
        spans = [event for event in events if event["ph"] == "X" and event["pid"] == rank + 1]
        assert sum(span["args"].get("bytes_sent", 0) for span in spans) == sent[rank]
        assert any("stencil" in span["name"] for span in spans)
        for track in {span["tid"] for span in spans}:
            times = [(s["ts"], s["ts"] + s["dur"]) for s in spans if s["tid"] == track]
            assert sorted(sum(times, ())) == list(sum(times, ()))


def fail_on_the_last_rank(change, ranks=3):
    """Runs the same command on all ranks but the last, and returns the one error."""
    graph, results = make_model((3, 1))
    command = save(graph, *results)
    text = mpirun("-n", ranks - 1, *command, ":", "-n", 1, *change(command), succeeds=False)
    assert not list(Path().glob("out/*"))
    assert not list(Path().glob("out/.*"))
    (error,) = get_errors(text)
    return error


def test_a_mesh_that_does_not_match_the_ranks():
    error = fail_on_the_last_rank(lambda command: command, ranks=4)
    assert (
        error == "g.mlir:1:1: error: the mesh polar=3, azimuth=1 needs 3 ranks, but 4 are running"
        "; the option mesh (--mesh) sets other sizes"
    )


def test_ranks_with_different_graphs():
    def change(command):
        Path("other.mlir").write_text(Path("g.mlir").read_text().replace("0.3", "0.31"))
        return [command[0], "other.mlir", *command[2:]]

    assert "rank 2: its graph, mesh, target or version of sphere is not" in fail_on_the_last_rank(
        change
    )


def test_a_bad_file_or_option_on_one_rank():
    def change(command):
        Path("short.npy").write_bytes(Path("a0.npy").read_bytes()[:-8])
        return [str(word).replace("=a0.npy", "=short.npy") for word in command]

    assert (
        "rank 2: cannot read 'short.npy' for input 'a0': it is cut short"
        in fail_on_the_last_rank(change)
    )
    assert "rank 2: unknown option '--mash'" in fail_on_the_last_rank(lambda c: [*c, "--mash"])


def test_an_allocation_failure_on_one_rank():
    Path("g.mlir").write_text("""
sphere.mesh @mesh <a = 2>
!x = tensor<500000001xf32>
func.func @f(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{a at [0, 1, 500000001]}]>}) {
  return
}""")
    command = [SPHERE_RUN, "g.mlir", "--random-inputs", 0]
    limited = ["prlimit", "--as=1500000000", *command]
    text = mpirun("-n", 1, *command, ":", "-n", 1, *limited, succeeds=False)
    (error,) = get_errors(text)
    assert "error: rank 1: the graph needs 2 GB of memory, but the address space" in error


def test_a_failed_write_ends_all_ranks():
    graph, results = make_model((2, 1))
    text = mpirun("-n", 2, *save(graph, *results), "--plot", "/dev/full", succeeds=False)
    assert get_errors(text) == [
        "sphere-run: error: rank 0: cannot write '/dev/full': No space left on device"
    ]
    assert not os.listdir("out")


@pytest.mark.slow
def test_sphere_run_ends_when_a_rank_dies_or_stalls():
    def become(action):
        host = f"import os, sphere, time; world = sphere.Communicator.mpi(); {action}"
        return [sys.executable, "-c", host]

    graph, results = make_model((2, 1))
    first = ["-n", 1, *save(graph, *results), "--timeout", 3, ":", "-n", 1]
    text = mpirun(*first, *become("os.kill(os.getpid(), 9)"), succeeds=False)
    assert "rank 1" in text
    assert "signal 9" in text
    (error,) = get_errors(mpirun(*first, *become("time.sleep(90)"), succeeds=False))
    assert "rank 0: timed out after 3 s of waiting for rank 1" in error


HOST = """
import numpy as np
import sphere
from mpi4py import MPI

GRAPH = '''
sphere.mesh @mesh <a = 2>
func.func @f(%x: tensor<2xf64> {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) -> tensor<f64> {
  %y = sphere.reduce sum %x axes [0] : tensor<2xf64> -> tensor<f64>
  return %y : tensor<f64>
}'''
rank = MPI.COMM_WORLD.rank
pair = sphere.Communicator.mpi(MPI.COMM_WORLD.Split(rank % 2), timeout=5)
program = sphere.compile(GRAPH, communicator=pair)
lines = [str(program(np.array([rank + 0.0])))]
try:
    if rank != 3:
        program(np.ones(1 + (rank == 2)))
except sphere.Error as error:
    lines.append(str(error))
for rank, lines in enumerate(MPI.COMM_WORLD.gather(lines) or []):
    print(rank, *lines)
"""


@pytest.mark.slow
def test_a_host_passes_its_own_communicator_and_survives_failures():
    assert mpirun("-n", 4, sys.executable, "-c", HOST).splitlines() == [
        "0 2.0 rank 1: input 'x' must be f64[1], but is f64[2]",
        "1 4.0 timed out after 5 s of waiting for rank 1, which has died, stalled"
        " or not made the same call",
        "2 2.0 input 'x' must be f64[1], but is f64[2]",
        "3 4.0",
    ]


def test_the_example_needs_no_mpi4py():
    text = mpirun("-n", 3, sys.executable, ROOT / "examples" / "ranks.py")
    assert "rank 2 has latitudes [-45.   -56.25 -67.5  -78.75 -90.  ]" in text


@pytest.mark.slow
def test_a_message_may_have_more_than_2_to_the_31_elements():
    assert mpirun("-n", 2, BUILD / "bin" / "long-message") == f"sent {2**31 + 12345}\n"


def test_without_mpi_ranks_run_as_threads(monkeypatch):
    monkeypatch.setenv("SPHERE_MPI_LIBRARY", "absent.so")
    assert "mpi: cannot load MPI" in subprocess.check_output([SPHERE_RUN, "--info"], text=True)
    graph, results = make_model((2, 2))
    assert "4 ranks as threads" in subprocess.check_output(save(graph, *results), text=True)
    expected = graph.run(results[0], target="interpreter")
    assert_close(np.load(f"out/{results[0].name[1:]}.npy"), expected, 1e-9)
