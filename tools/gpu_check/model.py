"""Times a forward step of the full FourCastNet 3 under autocast, and checks it against f32."""

import functools
import importlib.util

from sphere._gpu_check.records import (
    SKIPPED,
    attempt,
    is_small,
    measure_error,
    record,
    record_error,
)

MUST_MILLISECONDS = 150


def main() -> None:
    if not importlib.util.find_spec("torch"):
        return record("FourCastNet 3", SKIPPED, "PyTorch is not installed")
    import torch

    import sphere.torch
    from fourcastnet3 import SIZES, FourCastNet3
    from sphere._gpu_check.torch_device import computing_in, find_device, time_calls

    device = find_device()
    if device is None:
        return record("FourCastNet 3", SKIPPED, "this PyTorch has no GPU")
    with device:
        model = FourCastNet3(sphere.torch, SIZES["tiny" if is_small() else "full"])
        inputs = [torch.randn(1, *shape) for shape in model.input_shapes]
    with torch.no_grad():
        with computing_in("full", device):
            expected = model(*inputs).cpu().numpy()
        ways = {"layers": model, "back end": torch.compile(model, backend="sphere")}
        for way, call in ways.items():
            with attempt(name := f"FourCastNet 3, {way}"), computing_in("bf16", device):
                milliseconds = time_calls(functools.partial(call, *inputs), device)
                error = measure_error(call(*inputs).float().cpu().numpy(), expected)
                text = f", {milliseconds:.1f} ms in bf16; an H100 must take {MUST_MILLISECONDS}"
                record_error(name, error, "bf16", text, ms=milliseconds)


if __name__ == "__main__":
    main()
