"""Times the forward and the backward pass of each workload beside those of its peers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import sphere
from compare import TOLERANCE, choose_workloads, print_row, time_in_turns
from harmonic_peers import build_ducc0_adjoint
from peers import build_peers
from workloads import Workload

SHARE_OF_MUST = 0.7
COLUMNS = (
    "Workload",
    "Forward, ms",
    "Backward, ms",
    "Peer, both, ms",
    "Speed-up",
    "Must",
    "Difference",
)

Gradients = Callable[[], list[Any]]


def build_rivals(workload: Workload, arrays: list[Any], cotangent: Any) -> dict[str, Gradients]:
    """Each runs its own forward pass, and returns all gradients."""
    leaves = [torch.nn.Parameter(torch.from_numpy(array)) for array in arrays]
    peers = build_peers(workload, leaves)
    rivals: dict[str, Gradients] = {}
    for name in set(workload.rivals) & {"torch-harmonics", "PyTorch"}:
        layer, seed = peers[name], torch.from_numpy(cotangent)
        rivals[name] = lambda layer=layer, seed=seed: list(
            torch.autograd.grad(layer(), leaves, seed)
        )  # type: ignore[misc]
    if "ducc0" in workload.rivals:
        adjoint = build_ducc0_adjoint(cotangent)
        rivals["ducc0"] = lambda: [peers["ducc0"](), adjoint()][1:]
    return rivals


def measure(workload: Workload) -> bool:
    """Prints the workload's row, and returns whether it meets its target."""
    forward, backward = (
        sphere.compile(workload.graph, threads=1, derive=half) for half in ("forward", "backward")
    )
    rng = np.random.default_rng(0)
    *arrays, cotangent = (
        rng.standard_normal(info.shape, info.dtype)
        for info in (*forward.inputs, forward.outputs[0])
    )

    def run(program: sphere.Program, *inputs: Any) -> list[Any]:
        outputs = program(*arrays, *inputs)
        return list(outputs) if len(program.outputs) > 1 else [outputs]

    saved = run(forward)[1:]
    gradients = run(backward, *saved, cotangent)
    rivals = build_rivals(workload, arrays, cotangent)
    difference = max(
        float(np.abs(got - np.asarray(expected)).max() / np.abs(got).max())
        for rival in rivals.values()
        for got, expected in zip(gradients, rival(), strict=True)
    )
    if not difference <= TOLERANCE:
        raise SystemExit(f"{workload.name}: the gradients differ by {difference:.1e}")
    del gradients

    halves = {"forward": lambda: run(forward), "backward": lambda: run(backward, *saved, cotangent)}
    times = time_in_turns({**halves, **rivals})
    rival = min(rivals, key=times.__getitem__)
    speed_up = times[rival] / (times["forward"] + times["backward"])
    print_row(
        f"`{workload.name}`",
        f"{1e3 * times['forward']:.0f}",
        f"{1e3 * times['backward']:.0f}",
        f"{rival} {1e3 * times[rival]:.0f}",
        f"{speed_up:.1f}",
        f"{SHARE_OF_MUST * workload.must:.3g}",
        f"{difference:.0e}",
    )
    return speed_up >= SHARE_OF_MUST * workload.must


def main() -> None:
    workloads = [workload for workload in choose_workloads(__doc__) if workload.has_gradients]
    torch.set_num_threads(1)
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    if missed := [workload.name for workload in workloads if not measure(workload)]:
        raise SystemExit("\nMissed in training: " + ", ".join(missed))


if __name__ == "__main__":
    main()
