"""Times the forward and the backward pass of each workload beside those of its peers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import sphere
from accuracy import TOLERANCE
from compare import choose_workloads, draw_arrays
from harmonic_peers import Layer, build_ducc0_adjoint, build_ducc0_on_rings
from layers import build_layers
from peers import build_peers
from report import finish, format_milliseconds, print_row, start_table
from timing import time_in_turns
from workloads import Workload

SHARE_OF_MUST = 0.7
COLUMNS = (
    "Workload",
    "Forward, ms",
    "Backward, ms",
    "Peer, both, ms",
    "Speed-up",
    "Required",
    "Through PyTorch",
    "Difference",
)

Gradients = Callable[[], list[Any]]


def differentiate(layer: Layer, leaves: list[Any], cotangent: Any) -> Gradients:
    """The result runs the forward pass, and returns all gradients."""
    return lambda: list(torch.autograd.grad(layer(), leaves, torch.from_numpy(cotangent)))


def build_rivals(workload: Workload, leaves: list[Any], cotangent: Any) -> dict[str, Gradients]:
    peers = build_peers(workload, leaves)
    rivals: dict[str, Gradients] = {}
    for name in set(workload.rivals) & {"torch-harmonics", "PyTorch"}:
        rivals[name] = differentiate(peers[name], leaves, cotangent)
    if "ducc0" in workload.rivals:
        if workload.rings:
            adjoint = build_ducc0_on_rings(cotangent, workload.rings, is_adjoint=True)
        else:
            adjoint = build_ducc0_adjoint(cotangent)
        rivals["ducc0"] = lambda: [peers["ducc0"](), adjoint()][1:]
    return rivals


def measure(workload: Workload) -> bool:
    """Prints the workload's row, and returns whether it meets its target."""
    forward, backward = (
        sphere.compile(workload.graph, threads=1, derive=half) for half in ("forward", "backward")
    )
    *arrays, cotangent = draw_arrays((*forward.inputs, forward.outputs[0]))

    def run(program: sphere.Program, *inputs: Any) -> list[Any]:
        outputs = program(*arrays, *inputs)
        return list(outputs) if len(program.outputs) > 1 else [outputs]

    saved = run(forward)[1:]
    gradients = run(backward, *saved, cotangent)
    leaves = [torch.nn.Parameter(torch.from_numpy(array)) for array in arrays]
    rivals = build_rivals(workload, leaves, cotangent)
    through_pytorch = differentiate(build_layers(workload, leaves), leaves, cotangent)
    difference = max(
        float(np.abs(got - np.asarray(expected)).max() / np.abs(got).max())
        for rival in (*rivals.values(), through_pytorch)
        for got, expected in zip(gradients, rival(), strict=True)
    )
    if not difference <= TOLERANCE:
        raise SystemExit(f"{workload.name}: the gradients differ by {difference:.1e}")
    del gradients

    halves = {"forward": lambda: run(forward), "backward": lambda: run(backward, *saved, cotangent)}
    times = time_in_turns({**halves, "layers": through_pytorch, **rivals})
    rival = min(rivals, key=times.__getitem__)
    speed_up = times[rival] / (times["forward"] + times["backward"])
    print_row(
        f"`{workload.name}`",
        format_milliseconds(times["forward"]),
        format_milliseconds(times["backward"]),
        f"{rival} {format_milliseconds(times[rival])}",
        f"{speed_up:.1f}",
        f"{SHARE_OF_MUST * workload.must:.3g}",
        f"{times[rival] / times['layers']:.1f}",
        f"{difference:.0e}",
    )
    return min(speed_up, times[rival] / times["layers"]) >= SHARE_OF_MUST * workload.must


def main() -> None:
    workloads = [workload for workload in choose_workloads(__doc__) if workload.has_gradients]
    torch.set_num_threads(1)
    start_table(*COLUMNS)
    finish([f"{workload.name}: training" for workload in workloads if not measure(workload)])


if __name__ == "__main__":
    main()
