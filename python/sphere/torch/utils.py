"""Small helpers of torch-harmonics, for layers of your own."""

from collections.abc import Callable
from typing import Any

import torch

__all__ = ["check", "compile_if_supported", "ensure_contiguous", "torch_compile_supported"]


class _Contiguous(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: torch.Tensor) -> torch.Tensor:
        return x.contiguous()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Saves nothing."""

    @staticmethod
    def backward(ctx: Any, cotangent: torch.Tensor) -> torch.Tensor:
        return cotangent.contiguous()


def ensure_contiguous(x: torch.Tensor) -> torch.Tensor:
    """Returns `x` as a contiguous tensor, and makes its gradient contiguous too."""
    return _Contiguous.apply(x)


def check(cond: bool, message: Callable[[], str]) -> None:
    """Raises `RuntimeError(message())` unless `cond` holds. `torch.compile` can trace it."""
    # The compiler cannot trace a message that depends on shapes.
    torch._check(cond, None if torch.compiler.is_compiling() else message)


def torch_compile_supported() -> bool:
    """Returns whether `torch.compile` accepts this version of Python."""
    return bool(torch._dynamo.is_dynamo_supported())


def compile_if_supported(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Returns `torch.compile(fn)` if `torch_compile_supported()`, and otherwise `fn`."""
    return torch.compile(fn) if torch_compile_supported() else fn
