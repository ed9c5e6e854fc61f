"""`torch.compile(model, backend="sphere")`, and the function that shows what it does."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves

from sphere.torch._capture.aliases import guard_writes
from sphere.torch._capture.partition import partition
from sphere.torch._capture.unit_strides import keep_unit_strides


def _compile_with(report: list[str], module: GraphModule, examples: Sequence[object]) -> Any:
    def compile_half(title: str, half: GraphModule, _: object) -> Any:
        parted, lines = partition(half)
        report.append("\n  ".join([title, *lines]))
        return make_boxed_func(parted.forward)

    trace = aot_autograd(
        fw_compiler=functools.partial(compile_half, "forward"),
        bw_compiler=functools.partial(compile_half, "backward"),
    )
    return keep_unit_strides(
        module, lambda: guard_writes(module, examples, lambda: trace(module, examples), report)
    )


def compile_graph(
    module: GraphModule, examples: Sequence[object], *, mode: object = None, options: object = None
) -> Any:
    """`mode` and `options` are settings of Inductor, and change nothing here."""
    return _compile_with([], module, examples)


def register() -> None:
    # An installed package has an entry point of that name already.
    with contextlib.suppress(AssertionError):
        torch._dynamo.register_backend(compile_graph, name="sphere")


def explain(model: Callable[..., Any], /, *args: object, **kwargs: object) -> str:
    """Says which ops the back end "sphere" runs as one graph, and why the others stay with PyTorch.

    It runs the model once, forwards and backwards, but leaves every `grad` alone.
    """
    report: list[str] = []
    results = torch.compile(model, backend=functools.partial(_compile_with, report))(
        *args, **kwargs
    )
    parameters = list(model.parameters()) if isinstance(model, torch.nn.Module) else []
    outputs, inputs = (
        [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]
        for tree in (results, (args, kwargs, parameters))
    )
    if outputs and inputs:
        torch.autograd.grad(outputs, inputs, list(map(torch.ones_like, outputs)), allow_unused=True)
    return "\n".join(report)
