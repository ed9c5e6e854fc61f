"""Times FourCastNet 3 and SFNO beside torch-harmonics, for docs/reference/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch

sys.path.append(str(Path(__file__).parents[1] / "examples" / "weather"))

from accuracy import MOST_AUTOCAST_DISTANCE, TOLERANCE, find_distance
from agreement import Case, find_largest_difference
from machine import CORES, PRODUCT_OPERATIONS, get_product
from peers import load_torch_harmonics
from report import finish, list_missed, name_verdict, print_row, start_table
from scale import explain, read_quantity
from sharding import SPHERE_RUN
from timing import time_in_turns
from weather import MODELS, SIZES, export_graph

MOST_GIGABYTES, LEAST_SHARE_OF_BLAS, MOST_COMPILE_SECONDS = 10, 0.65, 30
# Of training under autocast, at the sizes that have at least 192 channels.
REQUIRED_SPEED_UP, GOAL, JUDGED_SIZES = 2.5, 5, ("medium", "wide", "full")
PEER, COMPILED_PEER = "torch-harmonics", "torch-harmonics, compiled"
EAGER, BACK_END = "sphere.torch", 'Back end "sphere"'
AUTOCAST = torch.autocast("cpu", torch.bfloat16)


def make_forms(case: Case, ways: list[str]) -> dict[str, torch.nn.Module]:
    torch.compiler.reset()
    forms = {
        PEER: case.peer,
        COMPILED_PEER: torch.compile(case.peer, dynamic=False),
        EAGER: case.model,
        BACK_END: torch.compile(case.model, backend="sphere", fullgraph=True, dynamic=False),
    }
    return {way: forms[way] for way in ways}


def infer(case: Case, model: torch.nn.Module) -> torch.Tensor:
    with torch.no_grad():
        return model(*case.inputs)


def time_ways(calls: Mapping[str, Callable[[], object]]) -> tuple[list[str], float]:
    """The cells of the times and of the speed-up, and the speed-up over the eager peer."""
    times = time_in_turns(calls)
    peer = min(times[PEER], times.get(COMPILED_PEER, times[PEER]))
    cells = [f"{1e3 * time:.0f}" for time in times.values()]
    return [*cells, f"{peer / times[BACK_END]:.1f}"], times[PEER] / times[BACK_END]


def compare(name: str, size: str, ways: list[str]) -> None:
    """Prints the model's two rows."""
    case = Case.draw(name, size)
    forms = make_forms(case, ways)
    everyone = {way: case.differentiate(model) for way, model in forms.items()}
    expected, results = everyone[PEER], {way: everyone[way] for way in (EAGER, BACK_END)}
    results["a 2 x 2 mesh"] = case.differentiate_on_mesh(2, 2)

    # Without a tape, a compiled model is another graph.
    inferred = {way: {"output0": infer(case, model)} for way, model in forms.items()}
    results['back end "sphere" without a tape'] = inferred[BACK_END]
    forward, both = 0.0, 0.0
    for way, got in results.items():
        share, tensor = find_largest_difference(got, {key: expected[key] for key in got})
        if share > TOLERANCE:
            raise SystemExit(f"{name}, {way}: {tensor} differs by {share:.1e}")
        forward = max(forward, find_largest_difference(got, inferred[PEER])[0])
        both = max(both, share)
    del expected, everyone, results

    cells, _ = time_ways({way: partial(infer, case, model) for way, model in forms.items()})
    print_row(f"`{name}`", "Forward", *cells, f"{forward:.0e}")
    cells, _ = time_ways({way: partial(case.differentiate, model) for way, model in forms.items()})
    print_row(f"`{name}`", "Forward and backward", *cells, f"{both:.0e}")


def run_under_autocast(case: Case, model: torch.nn.Module, trains: bool) -> list[torch.Tensor]:
    """Returns the gradients if it trains, and otherwise the output."""
    with torch.set_grad_enabled(trains), AUTOCAST:
        output = model(*case.inputs)
    if not trains:
        return [output]
    leaves = [*case.inputs, *model.parameters()]
    return list(torch.autograd.grad(output, leaves, case.cotangent.to(output.dtype)))


def compare_under_autocast(name: str, size: str, ways: list[str]) -> list[str]:
    """Prints the same rows for bf16, and returns the targets that they missed."""
    case = Case.draw(name, size)
    forms = make_forms(case, ways)
    output, *gradients = case.differentiate(case.peer).values()
    all_missed = []
    for title, trains in (("Forward", False), ("Forward and backward", True)):
        calls = {way: partial(run_under_autocast, case, m, trains) for way, m in forms.items()}
        expected = gradients if trains else [output]
        distances = {way: find_distance(call(), expected) for way, call in calls.items()}
        cells, speed_up = time_ways(calls)
        is_judged = trains and size in JUDGED_SIZES
        targets = {
            f"accuracy of {way}": distances[way] <= MOST_AUTOCAST_DISTANCE * distances[PEER]
            for way in (EAGER, BACK_END)
        }
        targets["speed-up"] = not is_judged or speed_up >= REQUIRED_SPEED_UP
        missed = list_missed(f"{name}, {title.lower()}", targets)
        print_row(
            f"`{name}`",
            title,
            *cells,
            *(f"{target:g}" if is_judged else "" for target in (REQUIRED_SPEED_UP, GOAL)),
            name_verdict(missed, is_judged and speed_up >= GOAL),
            f"{distances[BACK_END]:.1e}",
            f"{distances[PEER]:.1e}",
        )
        all_missed += missed
    return all_missed


def measure_blas_rate(threads: int) -> float:
    return PRODUCT_OPERATIONS / time_in_turns({"product": get_product(threads=threads)})["product"]


def measure_step(size: str, threads: int) -> list[str]:
    """Prints a table, and returns the targets that it missed."""
    text = export_graph("fcn3", size).text()
    operations = read_quantity(explain(text, 1, 1), "total: ")
    rate = measure_blas_rate(threads)
    with tempfile.TemporaryDirectory() as folder:
        graph, report = Path(folder, "fcn3.mlir"), Path(folder, "report.json")
        graph.write_text(text)
        options = ["--threads", str(threads), "--random-inputs", "0", "--output-dir", folder]
        # A direct child would inherit this process's peak of resident memory.
        fork = ["sh", "-c", '"$@"; exit', "sh"]
        subprocess.check_output(
            [*fork, str(SPHERE_RUN), str(graph), *options, "--report", str(report)],
            env={**os.environ, "SPHERE_CACHE_DIR": str(Path(folder, "cache"))},
        )
        figures = json.loads(report.read_text())
        if not np.isfinite(np.load(Path(folder, "output0.npy"))).all():
            raise SystemExit("the forecast is not finite")
    rate = max(rate, measure_blas_rate(threads))
    compiling, seconds = (
        figures["compile_seconds"] + figures["table_seconds"],
        figures["run_seconds"],
    )
    gigabytes, share = figures["resident_bytes"][0] / 1e9, operations / seconds / rate
    row = {
        "Size": size,
        "Threads": str(threads),
        "Compile, s": f"{compiling:.1f}",
        "Step, s": f"{seconds:.3g}",
        "Resident, GB": f"{gigabytes:.2f}",
        "TFLOP": f"{operations / 1e12:.3g}",
        "BLAS, GFLOP/s": f"{rate / 1e9:.0f}",
        "Share of BLAS": f"{share:.0%}",
    }
    start_table(*row)
    print_row(*row.values())
    targets = {
        "compile time": compiling < MOST_COMPILE_SECONDS,
        "memory": gigabytes <= MOST_GIGABYTES,
        "share of the BLAS rate": share >= LEAST_SHARE_OF_BLAS,
    }
    return list_missed("a step of fcn3", targets) if size == "full" else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--step", action="store_true", help="instead, one step of FourCastNet 3 in a fresh process"
    )
    parser.add_argument("--autocast", action="store_true", help="time the models in bf16")
    parser.add_argument(
        "--compile-peer",
        action="store_true",
        help="also time torch-harmonics under PyTorch's own compiler, which takes long to start",
    )
    parser.add_argument(
        "--size", choices=SIZES, help="by default reduced, medium for --autocast, full for --step"
    )
    parser.add_argument("--threads", type=int, help="by default one, and all cores for --step")
    options = parser.parse_args()
    if options.step:
        finish(measure_step(options.size or "full", options.threads or CORES))
        return
    load_torch_harmonics()
    torch.set_num_threads(options.threads or 1)
    # The peer deprecates the Morlet basis, which FourCastNet 3 has.
    warnings.filterwarnings("ignore", message=".*[Mm]orlet")
    ways = [PEER, *([COMPILED_PEER] if options.compile_peer else []), EAGER, BACK_END]
    columns = ["Model", "Pass", *(f"{way}, ms" for way in ways), "Speed-up"]
    if options.autocast:
        start_table(*columns, "Required", "Goal", "Verdict", "Distance", "Peer's distance")
        size = options.size or "medium"
        finish([target for name in MODELS for target in compare_under_autocast(name, size, ways)])
        return
    start_table(*columns, "Difference")
    for name in MODELS:
        compare(name, options.size or "reduced", ways)


if __name__ == "__main__":
    main()
