"""`torch.compile(model, backend="sphere")`, and the functions that show what it does."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from sphere import Graph
from sphere.torch._capture.decompositions import list_decompositions
from sphere.torch._capture.stretches import build_graph, find_obstacle, partition


def _trace(function: Callable[..., Any], arguments: Sequence[object]) -> GraphModule:
    trace = make_fx(function, list_decompositions(), "fake", _allow_non_fake_inputs=True)
    with (
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        module: GraphModule = trace(*arguments)
    module.graph.eliminate_dead_code()
    return module


class _Specialiser:
    """Sphere compiles for static shapes, so each set that the graph meets is traced anew."""

    def __init__(self, module: GraphModule, title: str, report: list[str]) -> None:
        self._module, self._title, self._report = module, title, report
        self._known: dict[object, GraphModule] = {}

    def run(self, *arguments: object) -> Any:
        key = tuple((x.shape, x.stride()) if isinstance(x, torch.Tensor) else x for x in arguments)
        tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
        if key not in self._known:

            def call(*traced: torch.Tensor) -> Any:
                given = iter(traced)
                return self._module(
                    *(next(given) if isinstance(x, torch.Tensor) else x for x in arguments)
                )

            self._known[key], lines = partition(_trace(call, [x.detach() for x in tensors]))
            self._report.append("\n  ".join([self._title, *lines.splitlines()]))
        return self._known[key](*tensors)


def _compile_with(report: list[str], module: GraphModule, examples: Sequence[object]) -> Any:
    def make_compiler(title: str) -> Callable[..., Any]:
        return lambda half, _: make_boxed_func(_Specialiser(half, title, report).run)

    return aot_autograd(
        fw_compiler=make_compiler("forward"), bw_compiler=make_compiler("backward")
    )(module, examples)


def compile_graph(module: GraphModule, examples: Sequence[object]) -> Any:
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


def export(model: torch.nn.Module, /, *inputs: torch.Tensor) -> Graph:
    """The forward pass for these shapes, as one graph; its `text()` is an `.mlir` file.

    The arguments are `input0`, `input1`, ..., then the parameters and buffers that it reads, under
    their names in the model. The results are `output0`, `output1`, and so on.
    """
    state = dict(model.named_parameters()) | dict(model.named_buffers())

    def call(*tensors: torch.Tensor) -> Any:
        given = dict(zip(state, tensors[len(inputs) :], strict=True))
        return tree_leaves(torch.func.functional_call(model, given, tensors[: len(inputs)]))

    # Two traces, since the layers' op takes part in only one of PyTorch's transforms at a time.
    tensors = [x.detach() for x in (*inputs, *state.values())]
    module = _trace(torch.func.functionalize(_trace(call, tensors)), tensors)
    for node in module.graph.nodes:
        if node.op == "get_attr":
            raise RuntimeError("the model reads a tensor that is no parameter, buffer or input")
        if node.op == "call_function" and (
            obstacle := find_obstacle(node, ("cpu", "cuda", "meta"))
        ):
            raise RuntimeError(f"cannot export {node.target}: {obstacle}")
    names = [f"input{i}" for i in range(len(inputs))]
    for name, node in zip(
        state, module.graph.find_nodes(op="placeholder")[len(inputs) :], strict=True
    ):
        if node.users:
            names.append(name)
        else:
            module.graph.erase_node(node)
    return build_graph(module, names)
