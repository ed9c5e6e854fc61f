"""K-FAC against Adam on the winds: tunes both on two seeds, and measures them on five others.

Run it on one core. With --search it tunes; otherwise it measures the example's own settings.
"""

import itertools
import math
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "build" / "bin" / "example-forecast"
GOALS = (3.05, 3.02, 3.0)
GRIDS: dict[str, dict[str, Sequence[float]]] = {
    "adam": {
        "learning_rate": (0.01, 0.02, 0.04),
        "--decay": (20, 100, math.inf),
        "beta1": (0.5, 0.9),
        "beta2": (0.95, 0.999),
    },
    "kfac": {
        "learning_rate": (1e-5, 3e-5, 1e-4),
        "momentum": (0.3, 0.5, 0.7),
        "update_intervals": (1, 5),
    },
}


def run(words: Iterable[str], seed: int, goal: float, steps: int) -> tuple[float, float]:
    """The steps and the CPU seconds to the goal; both are infinite if it is not reached."""
    flags = f"--seed {seed} --goal {goal} --steps {steps} --plot {os.devnull}".split()
    output = subprocess.run([EXAMPLE, *words, *flags], capture_output=True, text=True)
    found = re.search(r"loss (\S+) after (\d+) steps and (\S+) CPU", output.stdout)
    if not found:
        raise SystemExit(output.stderr)
    loss, taken, seconds = map(float, found.groups())
    return (taken, seconds) if loss <= goal else (math.inf, math.inf)


def search() -> None:
    for method, grid in GRIDS.items():
        for values in itertools.product(*grid.values()):
            words = [method]
            for key, value in zip(grid, values, strict=True):
                words += [key, str(value)] if key.startswith("--") else [f"{key}={value}"]
            first = run(words, 1, GOALS[1], 200)
            second = run(words, 2, GOALS[1], 200) if math.isfinite(first[0]) else ""
            print(*words, first, second, flush=True)


def measure() -> None:
    for words in (["adam"], ["kfac"], ["kfac", "update_intervals=1"]):
        for goal in GOALS:
            steps, seconds = zip(
                *(run(words, seed, goal, 300) for seed in range(3, 8)), strict=True
            )
            print(
                f"{' '.join(words)} to {goal}: {statistics.median(steps):g} steps"
                f" ({min(steps):g} to {max(steps):g}), {statistics.median(seconds):.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--search"]):
        raise SystemExit(__doc__)
    search() if sys.argv[1:] else measure()
