"""Transforms and products. A spectrum is [length, ..., 2], and the library checks every shape."""

from typing import Any

import torch
from torch import Tensor

from sphere._attributes import Points
from sphere.torch._formula import write_op
from sphere.torch._op import evaluate


@torch.compiler.assume_constant_result
def _write(method: str, **arguments: Any) -> str:
    if "points" in arguments:
        arguments["points"] = [[float(angle) for angle in point] for point in arguments["points"]]
    return write_op(method, batched=False, **arguments)


def _count_entries(angles: int, b: int) -> int:
    return b * b if angles == 2 else b * (4 * b * b - 1) // 3


def _find_bandwidth(angles: int, spectrum: Tensor) -> int:
    b = 1
    while _count_entries(angles, b) < spectrum.shape[0]:
        b += 1
    return b


def _analyse(angles: int, x: Tensor, real: bool, for_grad: bool, b_out: int | None) -> Tensor:
    batch = x.shape[: x.dim() - angles - (not real)]
    b = int(x.shape[-2] // 2 if b_out is None else b_out)
    formula = _write(
        "s2_fft" if angles == 2 else "so3_fft", bandwidth=b, real=real, for_grad=bool(for_grad)
    )
    return evaluate(formula, (_count_entries(angles, b), *batch, 2), x)


def _synthesise(angles: int, x: Tensor, real: bool, for_grad: bool, b_out: int | None) -> Tensor:
    b = _find_bandwidth(angles, x) if b_out is None else int(b_out)
    formula = _write(
        "s2_ifft" if angles == 2 else "so3_ifft", bandwidth=b, real=real, for_grad=bool(for_grad)
    )
    return evaluate(formula, (*x.shape[1:-1], *[2 * b] * angles, *([] if real else [2])), x)


def s2_fft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _analyse(2, x, False, for_grad, b_out)


def s2_ifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _synthesise(2, x, False, for_grad, b_out)


def so3_fft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _analyse(3, x, False, for_grad, b_out)


def so3_ifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _synthesise(3, x, False, for_grad, b_out)


def so3_rfft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _analyse(3, x, True, for_grad, b_out)


def so3_rifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    return _synthesise(3, x, True, for_grad, b_out)


class S2_fft_real:
    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        return _analyse(2, x, True, False, b_out)


class S2_ifft_real:
    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        return _synthesise(2, x, True, False, b_out)


class SO3_fft_real:
    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        return so3_rfft(x, b_out=b_out)


class SO3_ifft_real:
    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        return so3_rifft(x, b_out=b_out)


def s2_mm(x: Tensor, y: Tensor) -> Tensor:
    length = _count_entries(3, _find_bandwidth(2, x))
    return evaluate(_write("s2_mm"), (length, x.shape[1], y.shape[2], 2), x, y)


def so3_mm(x: Tensor, y: Tensor) -> Tensor:
    return evaluate(_write("so3_mm"), (*x.shape[:2], y.shape[2], 2), x, y)


def s2_rft(x: Tensor, b: int, grid: Points) -> Tensor:
    formula = _write("s2_rft", bandwidth=int(b), points=grid)
    return evaluate(formula, (_count_entries(2, b), *x.shape[:-1], 2), x)


def so3_rft(x: Tensor, b: int, grid: Points) -> Tensor:
    formula = _write("so3_rft", bandwidth=int(b), points=grid)
    return evaluate(formula, (_count_entries(3, b), *x.shape[:-1], 2), x)


def so3_rotation(x: Tensor, alpha: float, beta: float, gamma: float) -> Tensor:
    """Each set of angles is a program of its own."""
    formula = _write("so3_rotation", alpha=float(alpha), beta=float(beta), gamma=float(gamma))
    return evaluate(formula, x.shape, x)


def so3_integrate(x: Tensor) -> Tensor:
    return evaluate(_write("so3_integrate"), x.shape[:-3], x)
