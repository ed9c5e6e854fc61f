"""Times FourCastNet 3 and SFNO beside torch-harmonics, for docs/reference/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "examples" / "weather"))

from agreement import Case, find_largest_difference
from compare import CORES, TOLERANCE, print_row
from scale import explain, read_quantity
from sharding import SPHERE_RUN, start_table
from timing import time_in_turns
from weather import MODELS, SIZES, export_graph

MOST_GIGABYTES, LEAST_SHARE_OF_BLAS, MOST_COMPILE_SECONDS = 10, 0.65, 30
WAYS = ("torch-harmonics", "torch-harmonics, compiled", "sphere.torch", 'Back end "sphere"')


def list_forms(case: Case) -> list[torch.nn.Module]:
    """In the order of `WAYS`."""
    return [
        case.peer,
        torch.compile(case.peer, dynamic=False),
        case.model,
        torch.compile(case.model, backend="sphere", fullgraph=True, dynamic=False),
    ]


def infer(case: Case, model: torch.nn.Module) -> torch.Tensor:
    with torch.no_grad():
        return model(*case.inputs)


def print_times(
    name: str, title: str, calls: Iterable[Callable[[], object]], difference: float
) -> None:
    times = list(time_in_turns(dict(zip(WAYS, calls, strict=True))).values())
    cells = (f"{1e3 * time:.0f}" for time in times)
    speed_up = min(times[:2]) / times[-1]
    print_row(f"`{name}`", title, *cells, f"{speed_up:.1f}", f"{difference:.0e}")


def compare(name: str, size: str) -> None:
    """Prints the model's two rows."""
    case = Case.draw(name, size)
    forms = list_forms(case)
    expected, *others = map(case.differentiate, forms)
    results = dict(zip(WAYS[2:], others[1:], strict=True))
    results["a 2 x 2 mesh"] = case.differentiate_on_mesh(2, 2)

    # Without a tape, a compiled model is another graph.
    inferred = [{"output0": infer(case, model)} for model in forms]
    results['back end "sphere" without a tape'] = inferred[-1]
    forward, both = 0.0, 0.0
    for way, got in results.items():
        share, tensor = find_largest_difference(got, {key: expected[key] for key in got})
        if share > TOLERANCE:
            raise SystemExit(f"{name}, {way}: {tensor} differs by {share:.1e}")
        forward = max(forward, find_largest_difference(got, inferred[0])[0])
        both = max(both, share)
    del expected, others, results

    print_times(name, "Forward", (partial(infer, case, model) for model in forms), forward)
    calls = (partial(case.differentiate, model) for model in forms)
    print_times(name, "Forward and backward", calls, both)


def compare_under_autocast(name: str, size: str) -> None:
    """Prints the same rows for bf16, with the difference from the peer's f32 output."""
    case = Case.draw(name, size)
    forms = list_forms(case)
    autocast = torch.autocast("cpu", torch.bfloat16)
    inferring = [partial(infer, case, autocast(model)) for model in forms]
    expected = {"output0": infer(case, case.peer)}
    difference, _ = find_largest_difference({"output0": inferring[-1]()}, expected)

    def train(model: torch.nn.Module) -> object:
        output = autocast(model)(*case.inputs)
        leaves = [*case.inputs, *model.parameters()]
        return torch.autograd.grad(output, leaves, case.cotangent.to(output.dtype))

    print_times(name, "Forward", inferring, difference)
    print_times(name, "Forward and backward", (partial(train, m) for m in forms), difference)


def measure_blas_rate(threads: int) -> float:
    matrix = np.ones((3072, 3072), np.float32)
    with threadpool_limits(threads):
        return 2 * len(matrix) ** 3 / time_in_turns({"blas": lambda: matrix @ matrix})["blas"]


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
    return [target for target, is_met in targets.items() if not is_met and size == "full"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--step", action="store_true", help="instead, one step of FourCastNet 3 in a fresh process"
    )
    parser.add_argument("--autocast", action="store_true", help="time the models in bf16")
    parser.add_argument("--size", choices=SIZES, help="by default reduced, and full for --step")
    parser.add_argument("--threads", type=int, help="by default one, and all cores for --step")
    options = parser.parse_args()
    if options.step:
        if missed := measure_step(options.size or "full", options.threads or CORES):
            raise SystemExit("\nMissed: " + ", ".join(missed))
        return
    torch.set_num_threads(options.threads or 1)
    # The peer deprecates the Morlet basis, which FourCastNet 3 has.
    warnings.filterwarnings("ignore", message=".*[Mm]orlet")
    start_table("Model", "Pass", *(f"{way}, ms" for way in WAYS), "Speed-up", "Difference")
    for name in MODELS:
        (compare_under_autocast if options.autocast else compare)(name, options.size or "reduced")


if __name__ == "__main__":
    main()
