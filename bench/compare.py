"""Times each workload beside its peers, by the method of docs/reference/performance.md."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import sphere
from layers import build_layers
from peers import build_peers, restate_for_fme
from timing import time_in_turns
from workloads import WORKLOADS, Workload

TOLERANCE = 1e-4
CORES = len(os.sched_getaffinity(0))
COLUMNS = (
    "Workload",
    "sphere, ms",
    "Peer, ms",
    "Speed-up",
    "Required",
    "Goal",
    "Through PyTorch",
    "Other peers, ms",
    "Share of limit",
    f"Gain on {CORES} threads",
    "First call, s",
    "Cached, s",
    "Extra memory, MB",
    "Difference",
)


@dataclass(frozen=True)
class Machine:
    flops: float
    bandwidth: float
    blas_gain: float

    @staticmethod
    def measure() -> "Machine":
        matrix = np.ones((3072, 3072), np.float32)
        source, copy = np.ones(1 << 26, np.float32), np.ones(1 << 26, np.float32)

        def multiply(threads: int) -> object:
            with threadpool_limits(threads):
                return matrix @ matrix

        times = time_in_turns(
            {
                "one": lambda: multiply(1),
                "all": lambda: multiply(CORES),
                "copy": lambda: np.copyto(copy, source),
            }
        )
        flops = 2 * len(matrix) ** 3 / times["one"]
        return Machine(flops, 2 * source.nbytes / times["copy"], times["one"] / times["all"])

    def get_limit(self, program: sphere.Program) -> float:
        amount, prefix = re.findall(r"total: ([\d.]+) (\w?)FLOP", program.explain())[0]
        operations = float(amount) * 1000.0 ** ["", "k", "M", "G", "T"].index(prefix)
        size = sum(
            int(np.prod(t.shape)) * t.dtype.itemsize for t in program.inputs + program.outputs
        )
        # A vector holds half as many doubles.
        operations *= program.inputs[0].dtype.itemsize / 4
        return max(operations / self.flops, size / self.bandwidth)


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


def measure(workload: Workload, machine: Machine) -> list[str]:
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
            "one": lambda: serial(*arrays),
            "all": lambda: parallel(*arrays),
            "layers": layers,
            **peers,
        }
    )
    rival = min((name for name in workload.rivals if name in times), key=times.__getitem__)
    speed_up, gain = times[rival] / times["one"], times["one"] / times["all"]
    print_row(
        f"`{workload.name}`",
        f"{1e3 * times['one']:.0f}",
        f"{rival} {1e3 * times[rival]:.0f}",
        f"{speed_up:.1f}",
        f"{workload.must:g}",
        f"{workload.goal:g}",
        f"{times[rival] / times['layers']:.1f}",
        ", ".join(f"{name} {1e3 * times[name]:.0f}" for name in peers if name != rival),
        f"{machine.get_limit(serial) / times['one']:.0%}",
        f"{gain:.2f}",
        f"{cold['seconds']:.2f}",
        f"{cached['seconds']:.2f}",
        f"{cold['megabytes']:.0f}",
        f"{differences[rival]:.0e}",
    )
    first_call = workload.first_call_seconds or float("inf")
    targets = {
        "speed-up": speed_up >= workload.must,
        "speed-up through PyTorch": times[rival] >= workload.must * times["layers"],
        "speed-up over SHTns": times.get("SHTns", math.inf)
        >= workload.must_over_shtns * times["one"],
        "gain on all threads": gain >= 0.85 * machine.blas_gain,
        "first call": cold["seconds"] <= first_call,
        "first call from the cache": cached["seconds"] <= first_call / 5,
        "memory": cold["megabytes"] <= (workload.extra_megabytes or float("inf")),
    }
    return [f"{workload.name}: {target}" for target, is_met in targets.items() if not is_met]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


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

    machine = Machine.measure()
    print(
        f"One core: BLAS {machine.flops / 1e9:.0f} GFLOP/s,"
        f" copy {machine.bandwidth / 1e9:.0f} GB/s."
        f" BLAS gains {machine.blas_gain:.2f} on {CORES} threads. torch {torch.__version__}.\n"
    )
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    missed = [target for workload in workloads for target in measure(workload, machine)]
    if missed:
        raise SystemExit("\nMissed:\n" + "\n".join(missed))
    print("\nEvery required target is met.")


if __name__ == "__main__":
    main()
