"""Runs other people's models with and without `install()`, for docs/reference/performance.md."""

import argparse
import multiprocessing
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch

from accuracy import TOLERANCE
from report import finish, format_milliseconds, list_missed, name_verdict, print_row, start_table
from strangers import STRANGERS
from timing import time_in_turns

RELEASES = Path(__file__).parents[1] / "build" / "releases"
# Two timings of one program differ by this much, and some models run no layer of sphere's.
NOISE = 0.95
# A quick model gets more rounds, since its time varies more.
SECONDS_A_WAY = 3
# A gradient below this share of the largest is zero but for rounding, like that of a bias before a
# norm. It has no scale of its own, and is measured against the largest.
ROUNDING = 1e-6

# What a worker process has built.
_forms: dict[str, Any] = {}
_inputs: list[torch.Tensor] = []


def start(name: str, installs: bool) -> None:
    """Builds a model in a worker process."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    sys.path.insert(0, str(RELEASES / STRANGERS[name].release))
    if installs:
        from sphere.torch import install

        install()
    torch.manual_seed(0)
    model, x = STRANGERS[name].build()
    _inputs.append(x.requires_grad_())
    _forms["eager"] = model.eval()
    for backend in ("inductor", "sphere")[: 1 + installs]:
        _forms[backend] = torch.compile(model, backend=backend, dynamic=False)


def run(form: str, trains: bool, path: Path | None = None) -> None:
    """Saves the output and any gradients to `path`, if there is one."""
    with torch.set_grad_enabled(trains):
        results = [_forms[form](*_inputs)]
    if trains:
        cotangent = torch.randn_like(results[0], generator=torch.Generator().manual_seed(1))
        leaves = [*_inputs, *_forms["eager"].parameters()]
        results += torch.autograd.grad(results[0], leaves, cotangent, materialize_grads=True)
    if path:
        torch.save(results, path)


def find_difference(got: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    scales = torch.stack([each.detach().abs().max().double() for each in expected])
    if len(gradients := scales[1:]):
        gradients[gradients < ROUNDING * gradients.max()] = gradients.max().item()
    errors = torch.stack([(a - b).detach().abs().max() for a, b in zip(got, expected, strict=True)])
    return float((errors / scales).nan_to_num(torch.inf).max())


def compare(name: str, passes: list[bool], compiles_peer: bool, path: Path) -> list[str]:
    """Prints a row for each pass, and returns the targets that the model missed."""
    context = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, context, start, (name, False)) as peer,
        ProcessPoolExecutor(1, context, start, (name, True)) as ours,
    ):
        ways = {"peer": (peer, "eager"), "eager": (ours, "eager"), "compiled": (ours, "sphere")}
        if compiles_peer:
            ways |= {"peer, inductor": (peer, "inductor"), "inductor": (ours, "inductor")}

        def call(way: str, trains: bool, path: Path | None = None) -> None:
            worker, form = ways[way]
            worker.submit(run, form, trains, path).result()

        all_missed = []
        for trains in passes:
            call("peer", trains, path)
            expected, difference = torch.load(path), 0.0
            for way in list(ways)[1:]:
                call(way, trains, path)
                if ways[way][0] is ours:
                    difference = max(difference, find_difference(torch.load(path), expected))
            calls = {way: partial(call, way, trains) for way in ways}
            once = time_in_turns({"peer": calls["peer"]}, rounds=1)["peer"]
            times = time_in_turns(calls, rounds=max(3, round(SECONDS_A_WAY / once)))
            rivals = {"eager": "peer", "compiled": "peer", "inductor": "peer, inductor"}
            ratios = {way: times[rivals[way]] / times[way] for way in rivals if way in times}
            targets = {f"{way} is no slower": ratio >= NOISE for way, ratio in ratios.items()}
            if compiles_peer:
                targets["compiled is no slower than inductor"] = (
                    times["peer, inductor"] >= NOISE * times["compiled"]
                )
            title = "Training" if trains else "Forward"
            missed = list_missed(
                f"{name}, {title}", targets | {"difference": difference <= TOLERANCE}
            )
            cells = [
                *map(format_milliseconds, times.values()),
                *(f"{r:.2f}" for r in ratios.values()),
            ]
            print_row(f"`{name}`", title, *cells, f"{difference:.0e}", name_verdict(missed, False))
            all_missed += missed
    return all_missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"by default all of {', '.join(STRANGERS)}")
    parser.add_argument("--only", choices=("forward", "training"), help="time only this pass")
    parser.add_argument(
        "--compile-peer",
        action="store_true",
        help="also time both sides under PyTorch's own compiler, which takes long to start",
    )
    options = parser.parse_args()
    if unknown := set(options.models) - set(STRANGERS):
        parser.error(f"unknown model {min(unknown)}")
    passes = [options.only == "training"] if options.only else [False, True]
    times = ["Without, ms", "With, ms", 'With, back end "sphere", ms']
    times += ["Without, Inductor, ms", "With, Inductor, ms"] * options.compile_peer
    ratios = [
        "Speed-up, eager",
        'Back end "sphere"',
        *["Both under Inductor"] * options.compile_peer,
    ]
    start_table("Model", "Pass", *times, *ratios, "Difference", "Verdict")
    with tempfile.TemporaryDirectory() as folder:
        results = [
            compare(name, passes, options.compile_peer, Path(folder, "results"))
            for name in options.models or STRANGERS
        ]
    finish([target for missed in results for target in missed])


if __name__ == "__main__":
    main()
