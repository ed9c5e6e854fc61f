"""Reads PyTorch's switches for threads and precision. Sphere has no settings of its own here."""

import contextlib
import functools
from collections.abc import Collection
from typing import NamedTuple

import torch

_FROM_EXACT_TO_ROUGH = ("full", "high", "tf32", "bf16")
_NEW_NAMES = {"highest": "ieee", "high": "tf32", "medium": "bf16"}


def _read_old_switch(backend: str, kind: str) -> str:
    """Gives what `fp32_precision` would be, for PyTorch before 2.9, which lacks it."""
    if kind == "conv":
        return (
            "none" if backend != "cuda" else "tf32" if torch.backends.cudnn.allow_tf32 else "ieee"
        )
    return _NEW_NAMES[torch.get_float32_matmul_precision()]


# This is what the `fp32_precision` attributes call. The older switches set those too, but reading
# an older one raises an error once a newer one has been set.
_read_switch = getattr(torch._C, "_get_fp32_precision_getter", _read_old_switch)


class Settings(NamedTuple):
    threads: int
    precision: str


# Every call of a layer needs these, and a lookup in a cache costs less than reading a device's
# type or making a new tuple.
_is_gpu = functools.cache(lambda device: device.type == "cuda")
_make_settings = functools.cache(Settings)


def _find_precision(is_gpu: bool, kind: str) -> str:
    if kind == "autocast":
        # The ops that autocast rounds to 16 bits have that type. This is for those that stay f32.
        return max(_find_precision(is_gpu, "matmul"), "tf32", key=_FROM_EXACT_TO_ROUGH.index)
    backend = "cuda" if is_gpu else "mkldnn"
    switch = _read_switch(backend, kind)
    if switch == "none" and kind == "conv":
        # A 1 x 1 convolution is a matrix product too.
        return _find_precision(is_gpu, "matmul")
    if switch != "tf32":
        return "bf16" if switch == "bf16" else "full"
    if not is_gpu:
        return "high"
    # CUDA's switch has no value for "medium", which shows in the CPU's.
    if kind == "matmul" and _read_switch("mkldnn", kind) == "bf16":
        with contextlib.suppress(RuntimeError):
            return "bf16" if torch.get_float32_matmul_precision() == "medium" else "tf32"
    return "tf32"


def find_autocast_type(x: torch.Tensor) -> torch.dtype | None:
    """Returns the type to which autocast rounds `x`, if it does. It never rounds f64."""
    if not torch._C._is_any_autocast_enabled() or x.dtype == torch.float64:
        return None
    kind = x.device.type
    is_on = kind in ("cpu", "cuda") and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if is_on else None


def is_autocasting_on_gpu() -> bool:
    return bool(torch.is_autocast_enabled("cuda"))


def find_settings(device: torch.device, kinds: Collection[str] = ()) -> Settings:
    """Returns PyTorch's current number of threads, and its precision for products.

    `kinds` are the switches that govern a program: "matmul", "conv", or "autocast" for a layer that
    was called under autocast on a GPU. By default it is the one for a layer that is called now. A
    program has one precision, so it takes the most exact of theirs.
    """
    is_gpu = _is_gpu(device)
    if len(kinds) > 1:
        choices = [_find_precision(is_gpu, kind) for kind in kinds]
        precision = min(choices, key=_FROM_EXACT_TO_ROUGH.index)
    else:
        (kind,) = kinds or ("autocast" if is_gpu and is_autocasting_on_gpu() else "matmul",)
        precision = _find_precision(is_gpu, kind)
    return _make_settings(torch.get_num_threads(), precision)
