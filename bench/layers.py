"""Each workload through `sphere.torch`, and what a call of a tiny layer costs beside the peer's."""

import timeit
from collections.abc import Callable
from typing import Any

import torch
import torch_harmonics

import sphere.torch as th
from harmonic_peers import Layer
from kfac_peers import DAMPING
from peers import build_model
from report import finish, print_row, start_table
from sphere._grids import to_grid
from sphere.torch import s2cnn
from sphere.torch._kfac import factors
from sphere.torch._kfac.local import ConvolutionForm
from timing import time_in_turns
from workloads import Workload

CALLS = 1000
MOST_MICROSECONDS = 60
GAUSS = "legendre-gauss"
TINY: dict[str, Callable[[Any], Any]] = {
    "DiscreteContinuousConvS2": lambda m: m.DiscreteContinuousConvS2(2, 2, (8, 16), (8, 16), 3),
    "ResampleS2": lambda m: m.ResampleS2(8, 16, 9, 18),
    "RealSHT": lambda m: m.RealSHT(8, 16, grid=GAUSS).float(),
    "SpectralConvS2": lambda m: m.SpectralConvS2((8, 16), (8, 16), 2, 2, 1, GAUSS, GAUSS),
    "QuadratureS2": lambda m: m.QuadratureS2((8, 16)),
}


def build_layers(workload: Workload, leaves: list[Any]) -> Layer:
    """A workload of several layers runs under the back end "sphere"."""
    x, *weights = leaves
    if workload.name.startswith("kfac_"):
        return _build_inverses(*leaves)
    model: Callable[[Any], Any]
    if workload.rings:
        points, degrees = to_grid(workload.rings[:2]), workload.rings[2]
        analysis, synthesis = th.rings.RealSHT, th.rings.InverseRealSHT
        model = torch.nn.Sequential(analysis(points, degrees), synthesis(points, degrees))
    elif workload.name.startswith("sht_"):
        grid = (*x.shape[-2:], x.shape[-2], x.shape[-2], GAUSS)
        model = torch.nn.Sequential(th.RealSHT(*grid), th.InverseRealSHT(*grid))
    elif workload.name.startswith("so3_"):
        model = _go_round_so3
    else:
        model = build_model(th, workload, weights)
    if workload.is_block or bool(workload.disco) == workload.resamples:
        model = torch.compile(model, backend="sphere", fullgraph=True, dynamic=False)
    return lambda: model(x)


def _build_inverses(x: Any, e: Any) -> Layer:
    """What `KFAC` does in a step that refreshes."""
    layer, damping = torch.nn.Conv2d(64, 64, 3, padding=1, bias=False), torch.tensor([DAMPING])

    form = ConvolutionForm(layer)

    def run() -> Any:
        both = (form.find_input_factor(x.detach()), form.find_error_factor(e.detach()))
        return torch.cat([factors.invert(factor, damping, False).flatten() for factor in both])

    return run


def _go_round_so3(x: Any) -> Any:
    return s2cnn.so3_rifft(s2cnn.so3_rfft(x))


def time_calls(ours: Any, peer: Any, trains: bool) -> list[float]:
    """In microseconds."""
    x = torch.randn(1, 2, 8, 16, requires_grad=trains)

    def repeat(layer: Any) -> Callable[[], object]:
        return lambda: timeit.timeit(lambda: layer(x), number=CALLS)

    with torch.set_grad_enabled(trains):
        times = time_in_turns({"sphere": repeat(ours), "peer": repeat(peer)})
    return [1e6 * seconds / CALLS for seconds in times.values()]


def main() -> None:
    torch.set_num_threads(1)
    start_table("Layer", "sphere, µs", "Peer, µs", "With a tape: sphere, µs", "Peer, µs")
    missed = []
    for name, make in TINY.items():
        layers = (make(th), make(torch_harmonics))
        times = [time for trains in (False, True) for time in time_calls(*layers, trains)]
        print_row(f"`{name}`", *(f"{time:.0f}" for time in times))
        if max(times[0], times[2]) > MOST_MICROSECONDS:
            missed.append(f"{name}: at most {MOST_MICROSECONDS} µs for a call")
    finish(missed)


if __name__ == "__main__":
    main()
