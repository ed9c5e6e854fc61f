"""What this machine is, and the work whose speed sets its limits. As a script, it prints both."""

import functools
import os
import platform
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

import sphere
from timing import time_in_turns

CORES = len(os.sched_getaffinity(0))
MATRIX_SIDE = 3072
PRODUCT_OPERATIONS = 2 * MATRIX_SIDE**3
COPIED_BYTES = 1 << 28

Call = Callable[[], object]


def _read_processor(field: str) -> str:
    found = re.search(rf"^(?:{field})\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


# The second name of the field, and the last feature, are Arm's.
_FEATURES = _read_processor("flags|Features").split()
BF16_FEATURES = [name for name in ("avx512_bf16", "amx_bf16", "bf16") if name in _FEATURES]
HAS_AMX = "amx_bf16" in BF16_FEATURES


def describe_processor() -> str:
    name = _read_processor("model name") or platform.machine()
    # A virtual machine often has only a vague name.
    if family := _read_processor("cpu family"):
        name += f" (family {family}, model {_read_processor('model')})"
    return f"{name}, {CORES} cores, {' and '.join(BF16_FEATURES) or 'no bf16 instructions'}"


@functools.cache
def get_product(dtype: torch.dtype = torch.float32, threads: int = 1) -> Call:
    """A matrix product by the faster of NumPy and PyTorch, whose BLAS is slow on AMD."""
    matrix = torch.ones(MATRIX_SIDE, MATRIX_SIDE, dtype=dtype)
    pools = ThreadpoolController()

    def by_pytorch() -> object:
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        # In bf16 this layout, which is that of a linear layer, is the fastest.
        product = matrix @ matrix.T
        torch.set_num_threads(before)
        return product

    def by_numpy() -> object:
        with pools.limit(limits=threads, user_api="blas"):
            return matrix.numpy() @ matrix.numpy()

    if dtype == torch.bfloat16:
        return by_pytorch
    products = {"PyTorch": by_pytorch, "NumPy": by_numpy}
    # Other processes hardly change the CPU time of a single thread.
    clock = time.thread_time if threads == 1 else time.perf_counter
    times = time_in_turns(products, rounds=2, clock=clock)
    return products[min(times, key=times.__getitem__)]


@functools.cache
def get_yardsticks() -> dict[str, Call]:
    """To be timed in turns with a workload, for `find_limit`."""
    source, copy = np.ones(COPIED_BYTES, np.uint8), np.ones(COPIED_BYTES, np.uint8)
    return {"product": get_product(), "copy": lambda: np.copyto(copy, source)}


def find_limit(program: sphere.Program, times: Mapping[str, float]) -> float:
    """The seconds for its arithmetic, or for moving its inputs and outputs, whichever is longer."""
    amount, prefix = re.findall(r"total: ([\d.]+) (\w?)FLOP", program.explain())[0]
    operations = float(amount) * 1000.0 ** ["", "k", "M", "G", "T"].index(prefix)
    size = sum(int(np.prod(t.shape)) * t.dtype.itemsize for t in program.inputs + program.outputs)
    # A vector holds half as many doubles.
    operations *= program.inputs[0].dtype.itemsize / 4
    return float(
        max(
            times["product"] * operations / PRODUCT_OPERATIONS,
            times["copy"] * size / (2 * COPIED_BYTES),
        )
    )


def main() -> None:
    print(f"{describe_processor()}. PyTorch {torch.__version__}.")
    in_bf16 = {"bf16": get_product(torch.bfloat16)} if BF16_FEATURES else {}
    times = time_in_turns(get_yardsticks() | in_bf16)
    rates = [f"{PRODUCT_OPERATIONS / times['product'] / 1e9:.0f} GFLOP/s in f32"]
    if in_bf16:
        rates.append(f"{PRODUCT_OPERATIONS / times['bf16'] / 1e9:.0f} in bf16")
    bandwidth = 2 * COPIED_BYTES / times["copy"] / 1e9
    print(f"One core multiplies at {' and '.join(rates)}, and copies {bandwidth:.0f} GB/s.")


if __name__ == "__main__":
    main()
