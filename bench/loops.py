"""What a loop costs to compile and to run, beside the same steps written out one by one."""

import os
import re
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import sphere
from report import finish, format_milliseconds, list_missed, print_row, start_table
from timing import time_in_turns

CHANNELS = 64
GRID = sphere.Grid("legendre_gauss", 90, 180)
ROLLOUT_STEPS = 8
# This leaves room for the noise of two timings.
SLOWEST_LONG_COMPILE = 1.1


def build_rollout(trips: int, is_loop: bool = True) -> sphere.Graph:
    """Each step is a block of an SFNO: a spectral convolution and an MLP."""
    graph = sphere.Graph()
    x = graph.input("x", (CHANNELS, GRID.nlat, GRID.nlon))
    mix = graph.input("mix", (1, CHANNELS, CHANNELS, GRID.nlat), np.complex64)
    up = graph.input("up", (2 * CHANNELS, CHANNELS))
    down = graph.input("down", (CHANNELS, 2 * CHANNELS))

    def step(y: sphere.Value) -> sphere.Value:
        hidden = graph.linear(graph.spectral_conv(y, mix, source=GRID, target=GRID), up, axis=0)
        return y + graph.linear(graph.op("math.tanh", hidden), down, axis=0)

    if is_loop:
        x = graph.loop(trips, step, x)
    for _ in range(0 if is_loop else trips):
        x = step(x)
    graph.output("loss", graph.reduce("mean", x * x, [0, 1, 2]))
    return graph


def compile_cold(graph: sphere.Graph) -> sphere.Program:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPHERE_CACHE_DIR"] = folder
        program = graph.compile(threads=1)
    del os.environ["SPHERE_CACHE_DIR"]
    return program


def compare_compiles() -> list[str]:
    graphs = {f"{trips} trips": build_rollout(trips) for trips in (10, 10_000)}
    graphs["100 steps written out"] = build_rollout(100, is_loop=False)
    seconds = time_in_turns({name: partial(compile_cold, graph) for name, graph in graphs.items()})
    start_table("Graph", "Cold compile, ms")
    for name, taken in seconds.items():
        print_row(name, format_milliseconds(taken))
    is_as_fast = seconds["10000 trips"] <= SLOWEST_LONG_COMPILE * seconds["10 trips"]
    return list_missed("A loop of 10000 trips", {"compiles as fast as one of 10": is_as_fast})


def compare_runs() -> None:
    written, loop = build_rollout(ROLLOUT_STEPS, is_loop=False), build_rollout(ROLLOUT_STEPS)
    trains: dict[str, Any] = {"derive": "value_and_gradient", "wrt": "mix,up,down", "threads": 1}
    programs = {
        "Forward, written out": written.compile(threads=1),
        "Forward, loop": loop.compile(threads=1),
        "Gradient, written out": written.compile(**trains),
        "Gradient, loop": loop.compile(**trains),
        "Gradient, loop with a budget of 1 GB": loop.compile(**trains, memory_budget="1GB"),
    }
    rng = np.random.default_rng(0)
    inputs = [
        (rng.normal(size=info.shape) / CHANNELS).astype(info.dtype)
        for info in programs["Forward, loop"].inputs
    ]
    expected = programs["Gradient, written out"](*inputs)
    for name in list(programs)[-2:]:
        for got, wanted in zip(programs[name](*inputs), expected, strict=True):
            if not np.abs(got - wanted).max() <= 1e-4 * np.abs(wanted).max():
                raise SystemExit(f"{name}: the results differ from those written out")
    runs: dict[str, Callable[[], object]] = {
        name: partial(program, *inputs) for name, program in programs.items()
    }
    start_table(f"{ROLLOUT_STEPS} steps", "Time, ms", "Arena")
    for name, seconds in time_in_turns(runs).items():
        arena = re.findall(r"arena ([\d.]+ \w+)", programs[name].explain())[-1]
        print_row(name, format_milliseconds(seconds), arena)


if __name__ == "__main__":
    missed = compare_compiles()
    compare_runs()
    finish(missed)
