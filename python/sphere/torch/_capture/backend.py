"""The entry point of `torch.compile(model, backend="sphere")`, and `explain`, its report."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.utils._pytree import tree_leaves

from sphere.torch._capture.aliases import guard_writes
from sphere.torch._capture.autocast import trace_passes
from sphere.torch._capture.partition import partition
from sphere.torch._capture.regroup import regroup_layers
from sphere.torch._capture.saving import split_passes
from sphere.torch._capture.unit_strides import keep_unit_strides
from sphere.torch._versions import OLDEST_FOR_TRACING, require


def _trace(
    report: list[str] | None, module: GraphModule, examples: Sequence[object], tunes: bool
) -> Any:
    """Compiles both passes of `module`, unless its forward pass would gain nothing.

    It then runs as it is, since PyTorch's own autograd costs less than a traced backward pass.
    """
    is_used = True
    backward: list[GraphModule] = []

    def split(*arguments: Any, **options: Any) -> Any:
        halves = split_passes(examples, *arguments, **options)
        backward.append(halves[1])
        return halves

    def compile_half(title: str, half: GraphModule, _: object = None) -> Any:
        nonlocal is_used
        parted = partition(half, tunes)
        is_used &= title == "backward" or parted.is_worth_tracing
        if report is not None:
            report.append("\n  ".join([title, *parted.describe(is_used)]))
        return make_boxed_func(parted.module.forward)

    trace = aot_autograd(
        fw_compiler=functools.partial(compile_half, "forward"),
        bw_compiler=functools.partial(compile_half, "backward"),
        partition_fn=split,
    )
    traced = trace_passes(module, lambda: trace(module, examples))
    if not is_used and backward and report is not None:
        compile_half("backward", backward[-1])
    # Otherwise Dynamo's module would look for changes to its graph in each call.
    _LazyGraphModule.force_recompile(module)
    return traced if is_used else module.forward


def _compile_with(
    report: list[str] | None, module: GraphModule, examples: Sequence[object], tunes: bool = False
) -> Any:
    """Compiles the forward and backward passes of `module`, and describes them in `report`."""
    require(OLDEST_FOR_TRACING, 'the back end "sphere"')
    regroup_layers(module)
    trace = functools.partial(_trace, report, module, examples, tunes)
    lines = [] if report is None else report
    return keep_unit_strides(module, lambda: guard_writes(module, examples, trace, lines))


def compile_graph(
    module: GraphModule, examples: Sequence[object], *, mode: object = None, options: object = None
) -> Any:
    """Compiles a graph that Dynamo captured. This is the back end "sphere".

    The modes "max-autotune" and "max-autotune-no-cudagraphs" tune each stretch. The other modes and
    `options` are settings of Inductor, PyTorch's default back end. They are accepted so that a call
    of `torch.compile` need not change, and have no effect.
    """
    return _compile_with(None, module, examples, str(mode).startswith("max-autotune"))


def register() -> None:
    # If the package is installed, its entry point has taken the name, and Dynamo asserts.
    with contextlib.suppress(AssertionError):
        torch._dynamo.register_backend(compile_graph, name="sphere")


def explain(model: Callable[..., Any], /, *args: object, **kwargs: object) -> str:
    """Reports which ops of a model the back end "sphere" compiles, and why it leaves the others.

    Use it to find the ops that cut a model into many stretches, a stretch being a run of ops that
    sphere compiles as one graph. It compiles the model and runs it once, forwards and, if a result
    needs a gradient, backwards. No `grad` attribute changes.

    Args:
        model: A module, or any function that `torch.compile` takes.
        *args: The positional arguments with which to call the model.
        **kwargs: The keyword arguments with which to call it.

    Returns:
        Text with the headings `forward` and `backward`. Under each, a line that starts with
        `sphere:` lists the ops of one stretch. A line that starts with `PyTorch:` lists the ops
        that stay with PyTorch, each with the reason in brackets.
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
