"""Prints, as JSON, what compiling a graph and running it once costs a fresh process."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np

import sphere


def read_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> None:
    before = read_megabytes("VmRSS")
    start = time.perf_counter()
    program = sphere.compile(sys.argv[1], threads=1)
    seconds = time.perf_counter() - start
    inputs = [np.ones(info.shape, info.dtype) for info in program.inputs]
    arrays = [*inputs, program(*inputs)]
    extra = read_megabytes("VmHWM") - before - sum(array.nbytes for array in arrays) / 1e6
    print(json.dumps({"seconds": seconds, "megabytes": extra}))


if __name__ == "__main__":
    main()
