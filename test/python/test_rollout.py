"""sphere-run feeds results back, and writes each step. test/torch/test_forecast.py opens its NetCDF
files with xarray."""

import contextlib
import json
import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import sphere
from conftest import BUILD, ROOT
from graphs import Graph, Grid, assert_close
from random_graph import random_mesh, random_sharding
from test_netcdf import write_netcdf
from test_sphere_run import run

SPHERE_RUN = BUILD / "bin" / "sphere-run"
MPIRUN = [ROOT / "tools" / "mpirun-here.sh", "--timeout", "100"]
COUNT = """
sphere.mesh @mesh <polar = 1>
#rings = #sphere.sharding<@mesh, [{polar}, {}]>
func.func @count(%x: tensor<3x4xf32> {sphere.sharding = #rings})
    -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %one = arith.constant dense<1.0> : tensor<3x4xf32>
  %y = arith.addf %x, %one : tensor<3x4xf32>
  %minus = arith.negf %y : tensor<3x4xf32>
  return %y, %minus : tensor<3x4xf32>, tensor<3x4xf32>
}
"""
X = np.arange(12, dtype=np.float32).reshape(3, 4)
COUNTING = "g.mlir --input x=x.npy --feed y=x"
TO_BOTH = f"{COUNTING} --output y=y.npy --output minus=minus.nc"
ENDLESS = f"{TO_BOTH} --steps 2000000000"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.mlir").write_text(COUNT)
    np.save("x.npy", X)


def dump(path, variable):
    text = subprocess.check_output(["ncdump", "-p", "9,17", "-v", variable, path], text=True)
    return np.array(text.split("data:")[1].split("=")[1].split(";")[0].split(","), float)


def count_from(first, steps):
    return first + np.arange(1, steps + 1, dtype=np.float32).reshape(-1, 1, 1)


def check_both_hold(steps):
    np.testing.assert_array_equal(np.load("y.npy"), count_from(X, steps), strict=True)
    assert Path("y.npy").stat().st_size == 128 + steps * X.nbytes
    np.testing.assert_array_equal(dump("minus.nc", "minus"), -count_from(X, steps).ravel())
    np.testing.assert_array_equal(dump("minus.nc", "step"), np.arange(1, steps + 1))
    assert not list(Path().glob(".sphere-*"))


@contextlib.contextmanager
def start(words):
    """Gives the process once it has written a step."""
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as process:
        try:
            while not Path("y.npy").exists():
                assert process.poll() is None, process.communicate()
                time.sleep(0.005)
            yield process
        finally:
            process.terminate()


def make_leapfrog(rng):
    """A state of two levels in time, a weight, and a result that feeds nothing."""
    grid = Grid("legendre_gauss", int(rng.integers(5, 10)), int(rng.integers(9, 14)))
    graph = Graph()
    now, before, weight = (graph.input(rng.normal(size=(2, *grid.shape))) for _ in range(3))
    smooth = graph.isht(graph.sht(graph.map("arith.mulf", now, weight), grid, 4, 4), grid)
    after = graph.map("arith.addf", before, graph.map("math.tanh", smooth))
    mean = graph.op("integrate", [after], f"on {grid} mean", (2,))
    return graph, (after, now, mean)


def roll_out_leapfrog(graph, results, options, launcher=()):
    steps, program = 4, sphere.compile(graph.text(*results), target="interpreter")
    (now, before, weight), expected = graph.arrays, []
    for _ in range(steps):
        expected.append(program(now, before, weight))
        now, before, _ = expected[-1]
    Path("g.mlir").write_text(graph.text(*results))
    names = [result.name[1:] for result in results]
    command = f"g.mlir --steps {steps} --feed {names[0]}=a0 --feed a0=a1 --output-dir out {options}"
    for i, array in enumerate(graph.arrays):
        np.save(f"a{i}", array)
        command += f" --input a{i}=a{i}.npy"
    command += "".join(f" --output {name}=all.nc" for name in names) + " --report r.json"
    subprocess.run([*launcher, SPHERE_RUN, *command.split()], check=True)
    for name, values in zip(names, zip(*expected, strict=True), strict=True):
        assert_close(np.load(f"out/{name}.npy"), np.stack(values), 1e-11)
        np.testing.assert_array_equal(dump("all.nc", name), np.load(f"out/{name}.npy").ravel())
    report = json.loads(Path("r.json").read_text())
    assert (report["steps"], report["bytes_sent"]) == (steps, report["bytes_predicted"])


@pytest.mark.parametrize("target", ["cpu", "interpreter", "cuda"])
def test_a_rollout_is_the_graph_run_again_and_again(target, without_real_nvrtc):
    roll_out_leapfrog(*make_leapfrog(np.random.default_rng(0)), f"--target {target}")


@pytest.mark.parametrize("seed", range(5))
def test_results_and_arguments_may_have_any_shardings(seed):
    rng = np.random.default_rng(seed)
    graph, results = make_leapfrog(rng)
    graph.mesh = random_mesh(rng)
    for values, shardings in (
        (graph.arguments, graph.argument_shardings),
        (results, graph.result_shardings),
    ):
        for value in values:
            if rng.integers(4):
                shardings[value] = random_sharding(rng, graph.mesh, value.shape)
    roll_out_leapfrog(graph, results, "")


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_the_ranks_may_be_processes(target, without_real_nvrtc):
    graph, results = make_leapfrog(np.random.default_rng(1))
    graph.tile((2, 1), graph.arguments[0])
    roll_out_leapfrog(graph, results, f"--target {target}", [*MPIRUN, "-n", "2"])


def test_one_result_may_feed_several_arguments():
    graph = Graph()
    first, second = graph.input(X), graph.input(X)
    y = graph.map("arith.addf", first, second)
    Path("g.mlir").write_text(graph.text(y))
    command = "g.mlir --input a0=x.npy --input a1=x.npy --feed v0=a0 --feed v0=a1 --steps 5"
    run(f"{command} --output v0=y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), X * 2 ** count_from(0, 5))
    graph.tile((2, 1), first)
    Path("g.mlir").write_text(graph.text(y))
    assert "it also feeds an argument of another sharding" in run(command, False)


@pytest.mark.parametrize(
    ("element", "dtype"), [("f16", "f2"), ("bf16", "f4"), ("complex<f64>", "c16")]
)
@pytest.mark.parametrize("shape", [(), (3, 4)])
def test_the_state_may_have_any_type(element, dtype, shape):
    tensor = f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"
    Path("g.mlir").write_text(
        f"func.func @swap(%a: {tensor}, %b: {tensor}) -> ({tensor}, {tensor})"
        f"{{ return %a, %b : {tensor}, {tensor} }}"
    )
    a = np.resize(X + (1j if dtype == "c16" else 1), shape).astype(dtype)
    np.save("a", a), np.save("b", -a)
    inputs = "g.mlir --input a=a.npy --input b=b.npy"
    run(f"{inputs} --steps 3 --feed a=b --feed b=a --output-dir out --output a=a.nc")
    expected = np.stack([a, -a, a])
    np.testing.assert_array_equal(np.load("out/a.npy"), expected, strict=True)
    np.testing.assert_array_equal(dump("a.nc", "a"), expected.view(a.real.dtype).ravel())


def test_a_state_from_a_file_of_weights_may_be_a_partial_sum():
    Path("g.mlir").write_text(COUNT.replace("[{polar}, {}]", "[{}, {}], partial {polar}"))
    save_file({"x": X}, "w")
    run("g.mlir --weights w --mesh polar=3 --steps 4 --feed y=x --output y=y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), count_from(X, 4))


@pytest.mark.parametrize("mesh", [1, 2])
def test_an_update_can_be_fed(mesh):
    results = "-> (tensor<3x4xf32>"
    Path("g.mlir").write_text(COUNT.replace(results, results + " {sphere.updates = 0}"))
    run(f"{TO_BOTH} --steps 3 --mesh polar={mesh}")
    check_both_hold(3)


def test_a_tangent_can_be_fed_too():
    Path("g.mlir").write_text(COUNT.replace("addf %x, %one", "addf %x, %x"))
    np.save("t.npy", -X)
    command = f"{COUNTING} --derive jvp --mesh polar=2 --steps 3 --input tangent_x=t.npy"
    run(f"{command} --feed tangent_y=tangent_x --output tangent_y=y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), -X * 2 ** count_from(0, 3))


def test_a_forecast_keeps_the_labels_of_its_input():
    extra = 'double time(time); time:units = "days since 2020-01-01"; t:units = "K";'
    write_netcdf("x.nc", [90, 0, -90], [10, 100, 190, 280], {"t": X}, extra=extra, data="time = 7;")
    Path("g.mlir").write_text(COUNT.replace("3x4", "1x3x4").replace("[{polar}", "[{}, {polar}"))
    run("g.mlir --input x=x.nc --steps 3 --feed y=x --step-length 1.5h --output y=y.nc")
    header = subprocess.check_output(["ncdump", "-h", "y.nc"], text=True)
    for line in (
        "step = UNLIMITED ; // (3 currently)",
        "float y(step, time, lat, lon)",
        'y:units = "K"',
        'step:units = "hours"',
    ):
        assert line in header
    assert [dump("y.nc", name).tolist() for name in ("step", "time")] == [[1.5, 3, 4.5], [7]]
    field = sphere.read_field("y.nc")
    assert field.first_longitude == 10
    np.testing.assert_array_equal(field.values[:, 0], count_from(X, 3))


def test_the_summary_the_plot_and_the_trace_are_of_the_last_step():
    Path("g.mlir").write_text(COUNT.replace("addf %x, %one", "mulf %x, %x"))
    printed = run(f"{COUNTING} --steps 2 --plot a.png --trace a.json", stderr_too=True)
    assert re.fullmatch(
        r"compile .*\neach step took .*; step 2 gave\ny: f32\[3, 4\] from 0 to 14641\n"
        r"minus: .*\nwrote a.png\nwrote a.json\n",
        printed,
    )
    np.save("x.npy", X**2)
    run("g.mlir --input x=x.npy --plot b.png --trace b.json")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
    a, b = (json.loads(Path(f"{name}.json").read_text())["traceEvents"] for name in "ab")
    assert [event["name"] for event in a] == [event["name"] for event in b]


def test_the_step_that_blows_up_is_named_once():
    Path("g.mlir").write_text(COUNT.replace("addf %x, %one", "mulf %x, %x"))
    printed = run(f"{COUNTING} --steps 9 --output y=y.nc --output-dir .", stderr_too=True)
    assert printed.count("warning: 'y' holds NaN or infinity, first in step 6\n") == 1
    assert np.isfinite(np.load("y.npy")).all((1, 2)).tolist() == [True] * 5 + [False] * 4


def test_only_a_terminal_gets_a_bar():
    assert "step 1" not in run(f"{COUNTING} --steps 200", stderr_too=True)
    ours, theirs = pty.openpty()
    command = [SPHERE_RUN, *COUNTING.split(), "--steps", "200"]
    subprocess.run(command, stderr=theirs, check=True, env={**os.environ, "TERM": "xterm"})
    bars = os.read(ours, 1 << 16).decode().split("\r\x1b[K")
    os.close(ours), os.close(theirs)
    assert bars[1].startswith(f"[{'-' * 30}] step 0/200 (0%)")
    assert re.fullmatch(r"\[#{30}\] step 200/200 \(100%\) after \d+:\d\d\r\n", bars[-1])


@pytest.mark.parametrize("mesh", [1, 2])
def test_memory_does_not_grow_with_the_steps(mesh):
    def measure(steps):
        run(f"{TO_BOTH} --steps {steps} --mesh polar={mesh} --report r.json")
        return json.loads(Path("r.json").read_text())["resident_bytes"][0]

    Path("g.mlir").write_text(COUNT.replace("3x4", "30x100"))
    np.save("x.npy", np.zeros((30, 100)))
    # The steps take 24 MB.
    assert measure(1000) < measure(10) + 4e6


@pytest.mark.parametrize(
    ("number", "mesh"), [(signal.SIGINT, 1), (signal.SIGTERM, 3), (signal.SIGHUP, 1)]
)
def test_an_interruption_leaves_whole_steps(number, mesh):
    with start([SPHERE_RUN, *ENDLESS.split(), "--mesh", f"polar={mesh}"]) as process:
        process.send_signal(number)
        printed, errors = process.communicate(timeout=60)
    steps = len(np.load("y.npy"))
    assert process.returncode == -number
    assert errors == (
        f"sphere-run: stopped after {steps} of 2000000000 steps; "
        "the output files hold those steps\n"
        f"sphere-run: error: interrupted by {number.name}\n"
    )
    assert f"step {steps} gave\ny: f32[3, 4] from {steps} to" in printed
    check_both_hold(steps)


def test_a_signal_to_one_process_stops_all_ranks():
    launcher = [
        *MPIRUN,
        "-n",
        "2",
        "sh",
        "-c",
        'echo $$ > pid$OMPI_COMM_WORLD_RANK; exec "$@"',
        "-",
    ]
    with start([*launcher, SPHERE_RUN, *ENDLESS.split(), "--mesh", "polar=2"]) as process:
        os.kill(int(Path("pid1").read_text()), signal.SIGTERM)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.count("error: interrupted by SIGTERM")) == (143, 1)
    check_both_hold(int(re.search(r"stopped after (\d+) of", errors)[1]))


def test_ranks_that_differ_in_their_steps_are_refused():
    rank = ["-n", "1", SPHERE_RUN, *COUNTING.split(), "--mesh", "polar=2", "--steps"]
    done = subprocess.run([*MPIRUN, *rank, "2", ":", *rank, "3"], capture_output=True, text=True)
    assert "error: rank 1: its --steps or --feed is not that of rank 0" in done.stderr


def test_a_kill_leaves_valid_files():
    with start([SPHERE_RUN, *ENDLESS.split()]) as process:
        time.sleep(0.02)
        process.kill()
    y, minus = np.load("y.npy"), dump("minus.nc", "minus").reshape(-1, 3, 4)
    assert len(minus) - len(y) in (0, 1)
    np.testing.assert_array_equal(y, count_from(X, len(y)))
    np.testing.assert_array_equal(minus, -count_from(X, len(minus)))


def limit_files(size):
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        "env": {**os.environ, "SPHERE_CACHE_DIR": ""},
    }


@pytest.mark.parametrize(("size", "mesh"), [(20_011, 1), (1001, 1), (8192, 2)])
def test_a_full_disk_leaves_the_same_whole_steps_in_all_files(size, mesh):
    errors = run(f"{ENDLESS} --mesh polar={mesh}", False, **limit_files(size))
    assert "cannot write 'minus.nc': File too large" in errors
    steps = int(re.search(r"stopped after (\d+) of .*; the output files hold those", errors)[1])
    assert size - 56 < Path("minus.nc").stat().st_size <= size
    check_both_hold(steps)


def test_a_file_that_has_taken_a_step_gives_it_back_if_another_cannot():
    Path("g.mlir").write_text(
        COUNT.replace("arith.negf %y : tensor<3x4xf32>", "arith.extf %y : tensor<3x4xf32> to F64")
        .replace(", tensor<3x4xf32>", ", F64")
        .replace("F64", "tensor<3x4xf64>")
    )
    command = f"{COUNTING} --steps 999 --output y=y.nc --output minus=wide.npy"
    assert "stopped after 50 of 999" in run(command, False, **limit_files(128 + 50 * 96 + 95))
    np.testing.assert_array_equal(np.load("wide.npy"), count_from(X, 50))
    np.testing.assert_array_equal(dump("y.nc", "y"), count_from(X, 50).ravel())
    assert Path("wide.npy").stat().st_size == 128 + 50 * 96


def test_a_step_of_several_slabs_is_taken_back_whole():
    Path("g.mlir").write_text(COUNT.replace("3x4", "3x400000"))
    np.save("x.npy", x := np.arange(1_200_000, dtype=np.float32).reshape(3, -1))
    command = f"{COUNTING} --steps 9 --mesh polar=2 --output y=y.nc --output minus=minus.npy"
    assert "stopped after 2 of 9" in run(command, False, **limit_files(14_000_000))
    np.testing.assert_array_equal(np.load("minus.npy"), -count_from(x, 2))
    assert "(2 currently)" in subprocess.check_output(["ncdump", "-h", "y.nc"], text=True)
    assert Path("y.nc").read_bytes().endswith((x + 2).astype(">f4").tobytes())


def test_older_files_survive_a_failure_in_the_first_step():
    Path("y.nc").write_text("old")
    errors = run(f"{COUNTING} --steps 2 --output y=y.nc --output minus=/dev/full", False)
    assert "stopped after 0 of 2 steps; no file was written" in errors
    assert "cannot write '/dev/full': No space left on device" in errors
    assert (Path("y.nc").read_text(), list(Path().glob(".sphere-*"))) == ("old", [])


def test_a_pipe_gets_all_steps():
    reader, writer = os.pipe()
    run(f"{COUNTING} --steps 12 --output y=/dev/fd/{writer}", pass_fds=[writer])
    Path("y.npy").write_bytes(os.read(reader, 1 << 16))
    os.close(reader), os.close(writer)
    np.testing.assert_array_equal(np.load("y.npy"), count_from(X, 12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps 2", "--steps needs --feed RESULT=ARGUMENT"),
        ("--feed y=x", "--feed needs --steps N"),
        ("--steps 0 --feed y=x", "--steps takes a whole number from 1 to 2147483647, but got '0'"),
        ("--steps 2147483648 --feed y=x", "--steps takes a whole number"),
        ("--steps 2 --feed y", "--feed takes RESULT=ARGUMENT"),
        ("--steps 2 --feed y=x --feed minus=x", "--feed is given twice for the argument 'x'"),
        ("--steps 2 --feed x=y", "no result 'x'; it has: y, minus; a feed is written RESULT="),
        ("--steps 2 --feed minos=x", "did you mean 'minus'?"),
        (
            "--steps 2 --feed y=z",
            "cannot feed 'y' to 'z': the graph has no argument 'z'; it has: x",
        ),
        ("--steps 2 --feed y=x --output y=y.nc4", "would not survive an interruption"),
        ("--steps 2 --feed y=x --step-length 6h", "a result that is written to a NetCDF file"),
        ("--steps 2 --feed y=x --step-length 6", "takes a time such as 150s"),
        ("--steps 2 --feed y=x --step-length 0h", "takes a time such as 150s"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(options, message):
    assert message in run(f"g.mlir --input x=x.npy --output minus=minus.npy {options}", False)
    assert sorted(os.listdir()) == ["g.mlir", "x.npy"]


@pytest.mark.parametrize(("shape", "element"), [((4, 3), "f32"), ((3, 4), "f64")])
def test_a_result_of_another_type_cannot_be_fed(shape, element):
    tensor = f"tensor<{shape[0]}x{shape[1]}x{element}>"
    Path("g.mlir").write_text(
        f"func.func @f(%x: tensor<3x4xf32>, %y: {tensor}) -> {tensor} {{ return %y : {tensor} }}"
    )
    message = f"the result is {element}{list(shape)}, but the argument is f32[3, 4]"
    assert message in run("g.mlir --random-inputs 0 --steps 2 --feed y=x", False)
