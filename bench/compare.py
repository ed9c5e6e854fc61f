"""Times each workload beside its peers, by the method of docs/reference/performance.md."""

import argparse
import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import sphere
from accuracy import TOLERANCE
from layers import build_layers
from machine import CORES, describe_processor, find_limit, get_product, get_yardsticks
from peers import build_peers, restate_for_fme
from report import finish, format_milliseconds, list_missed, name_verdict, print_row, start_table
from timing import time_in_turns
from workloads import WORKLOADS, Workload

# Ratios differ by a factor of two between processors, so this share of the limit meets a goal too.
SHARE_THAT_MEETS_A_GOAL = 0.9
LEAST_SHARE_OF_BLAS_GAIN = 0.85
COLUMNS = (
    "Workload",
    "sphere, ms",
    "Peer, ms",
    "Speed-up",
    "Required",
    "Goal",
    "Verdict",
    "Through PyTorch",
    "Other peers, ms",
    "Share of limit",
    f"Gain on {CORES} threads",
    "Gain of BLAS",
    "First call, s",
    "Cached, s",
    "Extra memory, MB",
    "Difference",
)


def draw_arrays(tensors: Sequence[Any]) -> list[Any]:
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(info.shape).astype(info.dtype) for info in tensors]
    for array in filter(np.iscomplexobj, arrays):
        array.imag = rng.standard_normal(array.shape)
    return arrays


def measure_first_calls(workload: Workload) -> list[dict[str, float]]:
    """With an empty cache, then the best of three with what that left there."""
    command = [sys.executable, str(Path(__file__).with_name("first_call.py")), str(workload.graph)]
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "SPHERE_CACHE_DIR": cache}
        runs = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(4)]
    return [runs[0], min(runs[1:], key=lambda run: run["seconds"])]


def measure(workload: Workload) -> list[str]:
    """Prints the workload's row, and returns the targets that it missed."""
    cold, cached = measure_first_calls(workload)
    serial, parallel = (sphere.compile(workload.graph, threads=n) for n in (1, CORES))
    arrays = draw_arrays(serial.inputs)
    leaves = [torch.nn.Parameter(torch.from_numpy(array)) for array in arrays]
    peers, layers = build_peers(workload, leaves), build_layers(workload, leaves)

    result = serial(*arrays)
    differences = {}
    for name, peer in (peers | {"sphere.torch": layers}).items():
        expected = np.asarray(peer())
        got = result
        if name == "fme":
            got = sphere.compile(restate_for_fme(workload.graph.read_text()))(*arrays)
        differences[name] = float(np.abs(got - expected).max() / np.abs(expected).max())
        if not differences[name] <= TOLERANCE:
            raise SystemExit(f"{workload.name}: differs from {name} by {differences[name]:.1e}")
    if not np.array_equal(result, parallel(*arrays)):
        raise SystemExit(f"{workload.name}: the result depends on the number of threads")
    del result, got, expected

    times = time_in_turns(
        {
            # Its threads spin for a while after it, so no contender comes next.
            "product on all": get_product(threads=CORES),
            **get_yardsticks(),
            "one": lambda: serial(*arrays),
            "all": lambda: parallel(*arrays),
            "layers": layers,
            **peers,
        }
    )
    rival = min((name for name in workload.rivals if name in times), key=times.__getitem__)
    speed_up, gain = times[rival] / times["one"], times["one"] / times["all"]
    over_shtns = times.get("SHTns", math.inf) / times["one"]
    blas_gain = times["product"] / times["product on all"]
    share = find_limit(serial, times) / times["one"]
    first_call = workload.first_call_seconds or math.inf
    targets = {
        "speed-up": speed_up >= workload.must,
        "speed-up through PyTorch": times[rival] >= workload.must * times["layers"],
        "speed-up over SHTns": over_shtns >= workload.over_shtns[0],
        "gain on all threads": CORES == 1 or gain >= LEAST_SHARE_OF_BLAS_GAIN * blas_gain,
        "first call": cold["seconds"] <= first_call,
        "first call from the cache": cached["seconds"] <= first_call / 5,
        "memory": cold["megabytes"] <= (workload.extra_megabytes or math.inf),
    }
    missed = list_missed(workload.name, targets)
    meets_goal = speed_up >= workload.goal and over_shtns >= workload.over_shtns[1]
    print_row(
        f"`{workload.name}`",
        format_milliseconds(times["one"]),
        f"{rival} {format_milliseconds(times[rival])}",
        f"{speed_up:.1f}",
        f"{workload.must:g}",
        f"{workload.goal:g}",
        name_verdict(missed, meets_goal or share >= SHARE_THAT_MEETS_A_GOAL),
        f"{times[rival] / times['layers']:.1f}",
        ", ".join(f"{name} {format_milliseconds(times[name])}" for name in peers if name != rival),
        f"{share:.0%}",
        f"{gain:.2f}",
        f"{blas_gain:.2f}",
        f"{cold['seconds']:.2f}",
        f"{cached['seconds']:.2f}",
        f"{cold['megabytes']:.0f}",
        f"{differences[rival]:.0e}",
    )
    return missed


def choose_workloads(description: str) -> list[Workload]:
    """Those that the command line names."""
    by_name = {workload.name: workload for workload in WORKLOADS}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    names = parser.parse_args().names or list(by_name)
    if unknown := [name for name in names if name not in by_name]:
        parser.error(f"no workload is called {unknown[0]}")
    return [by_name[name] for name in names]


def main() -> None:
    workloads = choose_workloads(__doc__)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    print(f"{describe_processor()}.")
    if not importlib.util.find_spec("shtns"):
        print("SHTns is not installed, so no target is checked against it.")
    start_table(*COLUMNS)
    finish([target for workload in workloads for target in measure(workload)])


if __name__ == "__main__":
    main()
