"""Measures workloads on several MPI ranks, by the method of docs/reference/performance.md."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from report import finish, start_table

ROOT = Path(__file__).resolve().parents[1]
GRAPH = ROOT / "bench" / "graphs" / "disco_local.mlir"
SPHERE_RUN = ROOT / "build" / "bin" / "sphere-run"
MOST_MEGABYTES_SENT = {"polar=4": 1.6, "polar=2,azimuth=2": 19}
MOST_MEGABYTES_OF_ATTENTION = 3.2
LEAST_SPEED_OF_TWO_RANKS = 0.8


def mpirun(ranks: int, *command: object) -> bytes:
    words = [ROOT / "tools" / "mpirun-here.sh", "-n", ranks, *command]
    return subprocess.check_output([str(word) for word in words])


def run(ranks: int, mesh: str, clauses: str = "", source: Path = GRAPH) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        graph, report = Path(folder, "graph.mlir"), Path(folder, "report.json")
        graph.write_text(source.read_text().replace("norm mean", f"norm mean {clauses}"))
        options = ["--mesh", mesh, "--threads", 1, "--random-inputs", 0, "--report", report]
        mpirun(ranks, SPHERE_RUN, graph, *options)
        return json.loads(report.read_text())


# Each of these prints a table, and yields the targets that it missed.


def measure_bytes() -> Iterator[str]:
    start_table("Mesh", "Sent, MB", "Required", "By reduce-scatter, MB")
    for mesh, most in MOST_MEGABYTES_SENT.items():
        sent, scattered = (
            max(run(4, mesh, clauses)["bytes_sent"]) / 1e6
            for clauses in ("", "algorithm direct mix after schedule reduce_scatter")
        )
        print(f"| `{mesh}` | {sent:.3g} | {most} | {scattered:.3g} |", flush=True)
        if sent > most:
            yield f"bytes sent on {mesh}"
    start_table("Mesh", "Sent by `attention_heads`, MB", "Required")
    for mesh in MOST_MEGABYTES_SENT:
        sent = max(run(4, mesh, source=GRAPH.with_stem("attention_heads"))["bytes_sent"]) / 1e6
        print(f"| `{mesh}` | {sent:.3g} | {MOST_MEGABYTES_OF_ATTENTION} |", flush=True)
        if sent > MOST_MEGABYTES_OF_ATTENTION:
            yield f"bytes sent by attention on {mesh}"


def measure_speed() -> Iterator[str]:
    start_table(
        "Workload", "Mesh", "Two ranks, ms", "Two threads, ms", "Relative speed", "Required"
    )
    axes = ("polar", "azimuth")
    for name in ("disco_local", "sht_roundtrip"):
        command = [sys.executable, ROOT / "bench" / "two_ranks.py", GRAPH.with_stem(name), *axes]
        times = json.loads(mpirun(2, *command))
        for axis in axes:
            speed = times["threads"] / times[axis]
            cells = f"{1e3 * times[axis]:.0f} | {1e3 * times['threads']:.0f} | {speed:.2f}"
            print(f"| `{name}` | `{axis}=2` | {cells} | {LEAST_SPEED_OF_TWO_RANKS} |", flush=True)
            if speed < LEAST_SPEED_OF_TWO_RANKS:
                yield f"speed of {name} on {axis}=2"


def measure_memory() -> Iterator[str]:
    start_table("Mesh", "Planned, MB", "Resident, MB")
    resident = []
    for ranks, mesh in ((1, "polar=1"), (2, "polar=2"), (4, "polar=4"), (4, "polar=2,azimuth=2")):
        report = run(ranks, mesh)
        resident.append(max(report["resident_bytes"]) / 1e6)
        print(
            f"| `{mesh}` | {max(report['peak_bytes']) / 1e6:.0f} | {resident[-1]:.0f} |", flush=True
        )
    if any(more <= fewer for more, fewer in pairwise(resident[:3])):
        yield "memory per rank"


def main() -> None:
    missed = [*measure_bytes(), *measure_speed(), *measure_memory()]
    start = time.perf_counter()
    subprocess.check_output([SPHERE_RUN, GRAPH, "--explain", "--mesh", "polar=32,azimuth=32"])
    print(f"\nExplaining 32 x 32 ranks takes {time.perf_counter() - start:.2f} s.")
    finish(missed)


if __name__ == "__main__":
    main()
