"""How a part of the check tells the runner what it has found: one line of JSON for each result."""

import contextlib
import json
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sphere import Error, bfloat16

MARK = "@record "
OK, FAILED, SKIPPED, UNFINISHED = "ok", "FAILED", "skipped", "unfinished"
# Relative to the largest value of a result.
TOLERANCES = {"full": 1e-4, "tf32": 5e-3, "bf16": 4e-2}


def is_small() -> bool:
    return "--small" in sys.argv


def record(name: str, status: str, text: str, **figures: object) -> None:
    # A library may have left a line open.
    line = json.dumps({"name": name, "status": status, "text": text, **figures})
    print(f"\n{MARK}{line}", flush=True)


@contextlib.contextmanager
def attempt(name: str) -> Iterator[None]:
    """Records an exception as a failure, so that the checks after it still run."""
    try:
        yield
    except Exception as error:
        record(name, FAILED, str(error) if isinstance(error, Error) else traceback.format_exc())


def measure_error(got: NDArray[Any], expected: NDArray[Any]) -> float:
    """Returns the largest difference over the largest value. A NaN counts as 1e30."""

    def widen(array: NDArray[Any]) -> NDArray[Any]:
        if array.dtype != bfloat16:
            return array
        return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)

    difference = float(np.abs(widen(got) - widen(expected)).max(initial=0))
    error = difference / max(float(np.abs(widen(expected)).max(initial=0)), 1e-30)
    return error if error < 1e30 else 1e30


def record_error(
    name: str, error: float, precision: str, text: str = "", **figures: object
) -> None:
    status = OK if error <= TOLERANCES[precision] else FAILED
    record(name, status, f"error {error:.0e}{text}", error=error, **figures)
