"""What the parts that use PyTorch share: its device, its switches and its stopwatch."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator

import torch

from sphere._gpu_check.records import is_small
from sphere._gpu_check.timing import count_repeats


def find_device() -> torch.device | None:
    """Returns the GPU, or in a rehearsal the CPU if PyTorch has no GPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", 0)
    return torch.device("cpu") if is_small() else None


@contextlib.contextmanager
def computing_in(precision: str, device: torch.device) -> Iterator[None]:
    """Sets PyTorch's switches as a user would for `precision`."""
    switches = [torch.backends.cuda.matmul, torch.backends.cudnn.conv]
    before = [switch.fp32_precision for switch in switches]
    for switch in switches:
        switch.fp32_precision = "ieee" if precision == "full" else "tf32"
    try:
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16"):
            yield
    finally:
        for switch, value in zip(switches, before, strict=True):
            switch.fp32_precision = value


def time_calls(call: Callable[[], object], device: torch.device) -> float:
    """Returns the median milliseconds of calls after a first one, each until the GPU idles."""
    times = []
    for _ in range(1 + count_repeats()):
        start = time.perf_counter()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])
