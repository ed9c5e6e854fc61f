"""Times the workloads beside PyTorch, or else the graphs that the command line names."""

import importlib.util
import sys
from pathlib import Path

from sphere._gpu_check.records import SKIPPED, attempt, is_small, record, record_error
from sphere._gpu_check.smoke import describe_device
from sphere._gpu_check.timing import Timing, time_graph
from sphere._gpu_check.workloads import WORKLOADS, Workload


def _record(
    name: str, precision: str, timing: Timing, remark: str = "", steps: bool = True
) -> None:
    text = f", {timing.milliseconds:.3f} ms in {precision}{remark}"
    text += timing.describe_steps() if steps else ""
    figures = {"ms": timing.milliseconds, "precision_of_products": precision, "steps": timing.steps}
    record_error(name, timing.error, precision, text, **figures)


def _time_workload(workload: Workload, trains: bool, is_h100: bool) -> None:
    name = workload.name + ", forward and backward" * trains
    with attempt(name):
        derive = "vjp" if trains else None
        timing = time_graph(workload.build().text(), workload.precision, derive=derive)
        remark = ""
        if is_h100 and len(workload.must) > trains:
            most = sum(workload.must[: 1 + trains])
            remark = f"; {'meets' if timing.milliseconds <= most else 'MISSES'} its {most:g} ms"
        _record(name, workload.precision, timing, remark)
        if importlib.util.find_spec("torch"):
            from sphere._gpu_check.rivals import time_rivals

            time_rivals(name, workload, timing, trains)


def _time_file(path: Path) -> None:
    with attempt(path.stem):
        text = path.read_text()
        # The ops of K-FAC have no gradients.
        for trains in (False, True)[: 1 if "sphere.kfac_" in text else 2]:
            for precision in ("full", "tf32"):
                timing = time_graph(text, precision, derive="vjp" if trains else None)
                name = path.stem + ", forward and backward" * trains
                _record(name, precision, timing, steps=False)


def main() -> None:
    paths = [Path(word) for word in sys.argv[1:] if word != "--small"]
    for path in paths:
        _time_file(path)
    if paths:
        return
    if not importlib.util.find_spec("torch"):
        record("PyTorch", SKIPPED, "it is not installed, so nothing is timed beside sphere")
    is_h100 = "H100" in describe_device()
    for trains in (False, True):
        for workload in WORKLOADS:
            if workload.trains or not trains:
                _time_workload(workload.shrink() if is_small() else workload, trains, is_h100)


if __name__ == "__main__":
    main()
