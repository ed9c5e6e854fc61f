"""Times the attention layers beside torch-harmonics', as graphs and through PyTorch."""

import argparse
import json
import math
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import sphere
import sphere.torch as th
from accuracy import TOLERANCE
from machine import CORES, describe_processor
from peers import load_torch_harmonics
from report import finish, format_milliseconds, list_missed, name_verdict, print_row, start_table
from timing import time_in_turns
from workloads import COARSE, DEGREE, Grid

MOST_MEGABYTES = {"attention_heads": 400}
# The peer's training takes up to a minute, so it gets one turn at that.
PEER_ROUNDS = {"forward": 3, "training": 1}
COLUMNS = (
    "Workload",
    "Pass",
    "sphere, ms",
    "Peer, ms",
    "Speed-up",
    "Eager layer",
    "Compiled layer",
    "Required",
    "Goal",
    "Verdict",
    f"Gain on {CORES} threads",
    "Difference",
)


@dataclass(frozen=True)
class Attention:
    """`forward` and `training` are the required speed-up and the goal."""

    name: str
    forward: tuple[float, float]
    training: tuple[float, float]
    channels: int
    heads: int
    source: Grid
    target: Grid
    cutoff: float | None = None

    @property
    def graph(self) -> Path:
        return Path(__file__).parent / "graphs" / f"{self.name}.mlir"

    def build(self, library: Any) -> Any:
        torch.manual_seed(0)
        grids = (self.source[1], self.target[1], self.source[0], self.target[0])
        if self.cutoff is None:
            return library.AttentionS2(self.channels, self.heads, *grids)
        return library.NeighborhoodAttentionS2(
            self.channels, *grids, self.heads, theta_cutoff=self.cutoff
        )

    def draw_fields(self) -> list[torch.Tensor]:
        """Returns the query, and then the keys and values if they are on another grid."""
        shapes = dict.fromkeys([self.target[1], self.source[1]])
        return [torch.randn(1, self.channels, *shape, requires_grad=True) for shape in shapes]


_FINE: Grid = ("equiangular", (360, 720))
_SMALL: Grid = ("equiangular", (48, 96))
WORKLOADS = {
    workload.name: workload
    for workload in (
        Attention("attention_narrow", (5, 10), (20, 40), 64, 1, DEGREE, DEGREE, 0.03),
        Attention("attention_heads", (5, 10), (40, 80), 128, 8, COARSE, COARSE, 4 * math.pi / 179),
        Attention("attention_down", (6, 12), (40, 80), 64, 4, _FINE, DEGREE, 0.03),
        Attention("attention_global", (7, 12), (4, 7), 64, 4, _SMALL, _SMALL),
    )
}

Run = Callable[[], list[Any]]


def call_layer(layer: Any, fields: list[torch.Tensor], cotangent: torch.Tensor | None) -> Run:
    """The result returns the output, and with a cotangent also the gradients."""

    def run() -> list[Any]:
        with torch.set_grad_enabled(cotangent is not None):
            y = layer(fields[0], fields[-1], fields[-1])
        if cotangent is None:
            return [y]
        return [y.detach(), *torch.autograd.grad(y, [*fields, *layer.parameters()], cotangent)]

    return run


def call_graph(path: Path, arrays: list[Any], cotangent: torch.Tensor | None, threads: int) -> Run:
    if cotangent is None:
        program = sphere.compile(path, threads=threads)
        return lambda: [program(*arrays)]
    step = sphere.compile(path, threads=threads, derive="vjp")
    return lambda: list(step(*arrays, cotangent.numpy()))


def find_difference(got: list[Any], expected: list[Any]) -> float:
    """Compares all but the biases' gradients, of which that of the keys is only rounding."""
    return max(
        float(np.abs(np.asarray(a).ravel() - b.numpy().ravel()).max() / b.abs().max())
        for a, b in zip(got, expected, strict=True)
        if b.dim() > 1
    )


def measure(workload: Attention, kind: str) -> list[str]:
    """Prints one row, and returns the targets that it missed."""
    peer, layer = workload.build(load_torch_harmonics()), workload.build(th)
    fields = workload.draw_fields()
    cotangent = torch.randn_like(fields[0]) if kind == "training" else None
    arrays = [x.detach().numpy() for x in (*fields, *(p.squeeze() for p in layer.parameters()))]
    compiled = torch.compile(layer, backend="sphere", fullgraph=True, dynamic=False)
    ours = {
        "graph": call_graph(workload.graph, arrays, cotangent, 1),
        "eager": call_layer(layer, fields, cotangent),
        "compiled": call_layer(compiled, fields, cotangent),
        "all": call_graph(workload.graph, arrays, cotangent, CORES),
    }
    times, peer_seconds = dict.fromkeys(ours, math.inf), math.inf
    for _ in range(PEER_ROUNDS[kind]):
        start = time.perf_counter()
        expected = call_layer(peer, fields, cotangent)()
        peer_seconds = min(peer_seconds, time.perf_counter() - start)
        difference = max(find_difference(run(), expected) for run in ours.values())
        times = {name: min(times[name], seconds) for name, seconds in time_in_turns(ours).items()}
    if not difference <= TOLERANCE:
        raise SystemExit(f"{workload.name}: differs from torch-harmonics by {difference:.1e}")
    must, goal = getattr(workload, kind)
    gains = {name: peer_seconds / times[name] for name in ("graph", "eager", "compiled")}
    missed = list_missed(
        f"{workload.name}, {kind}", {name: gain >= must for name, gain in gains.items()}
    )
    print_row(
        f"`{workload.name}`",
        kind,
        *map(format_milliseconds, (times["graph"], peer_seconds)),
        *(f"{gain:.1f}" for gain in gains.values()),
        f"{must:g}",
        f"{goal:g}",
        name_verdict(missed, gains["graph"] >= goal),
        f"{times['graph'] / times['all']:.2f}",
        f"{difference:.0e}",
    )
    return missed


def find_extra_megabytes(workload: Attention, way: str) -> float:
    """Returns by how much two training steps raise this process's peak, less their results."""
    layer, fields = workload.build(th), workload.draw_fields()
    cotangent = torch.randn_like(fields[0])
    arrays = [x.detach().numpy() for x in (*fields, *(p.squeeze() for p in layer.parameters()))]
    status = Path("/proc/self/status").read_text()
    before = int(re.findall(r"VmRSS:\s*(\d+)", status)[0])
    if way == "graph":
        run = call_graph(workload.graph, arrays, cotangent, 1)
    else:
        run = call_layer(layer, fields, cotangent)
    results: list[int] = [sum(x.nbytes for x in run()) for _ in range(2)]
    return (1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) - results[0]) / 1e6


def measure_memory(names: list[str]) -> list[str]:
    start_table("Training", "As", "Extra memory, MB", "Required")
    missed = []
    for name in set(names) & set(MOST_MEGABYTES):
        for way in ("graph", "layer"):
            command = [sys.executable, __file__, name, "--memory-of", way]
            megabytes = json.loads(subprocess.check_output(command))
            print_row(f"`{name}`", way, f"{megabytes:.0f}", str(MOST_MEGABYTES[name]))
            missed += list_missed(name, {f"memory as a {way}": megabytes <= MOST_MEGABYTES[name]})
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--memory-of", choices=["graph", "layer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    names = options.names or list(WORKLOADS)
    if unknown := [name for name in names if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]}")
    torch.set_num_threads(1)
    if options.memory_of:
        print(find_extra_megabytes(WORKLOADS[names[0]], options.memory_of))
        return
    print(f"{describe_processor()}.")
    # A child inherits the peak of its parent, so the memory comes before the peer has run.
    missed = measure_memory(names)
    start_table(*COLUMNS)
    missed += [t for name in names for kind in PEER_ROUNDS for t in measure(WORKLOADS[name], kind)]
    finish(missed)


if __name__ == "__main__":
    main()
