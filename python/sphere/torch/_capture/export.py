"""Turns a model's forward pass into one graph, which runs without PyTorch."""

import contextlib
import functools
import operator
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from sphere import Graph
from sphere.torch._capture.constants import is_integer
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.nodes import works_in_place
from sphere.torch._capture.recorder import Recorder, faking
from sphere.torch._capture.rewrites import count_in_floats
from sphere.torch._capture.weights import save_weights
from sphere.torch._versions import OLDEST_FOR_TRACING, require


@contextlib.contextmanager
def _keeping_attributes(model: torch.nn.Module) -> Iterator[None]:
    """Undoes what a model stores on itself while it is traced, since those tensors are fake."""
    saved = [(vars(module), dict(vars(module))) for module in model.modules()]
    try:
        yield
    finally:
        for attributes, before in saved:
            attributes.clear()
            attributes.update(before)


def _list_slots(model: torch.nn.Module) -> dict[str, Tensor]:
    """Returns each place that holds a tensor once. `functional_call` fails to restore a repeat."""
    return {
        name: x
        for prefix, module in model.named_modules()
        for list_own in (module.named_parameters, module.named_buffers)
        for name, x in list_own(prefix, recurse=False, remove_duplicate=False)
    }


def _stand_in(x: Tensor) -> Tensor:
    """Returns a fake `x`. It leaves the meta device, on which indices would have no numbers."""
    device = "cpu" if x.is_meta else x.device
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=device)


def _trace(
    model: torch.nn.Module, inputs: Sequence[Tensor], state: Mapping[str, Tensor]
) -> GraphModule:
    def call(*tensors: Tensor) -> Any:
        traced = dict(zip(state.values(), tensors[len(inputs) :], strict=True))
        given = {name: traced[x] for name, x in _list_slots(model).items()}
        results = torch.func.functional_call(
            model, given, tensors[: len(inputs)], tie_weights=False
        )
        return tree_leaves(results)

    def note_detach(x: Tensor) -> Any:
        detached.append(x)
        return torch.ops.aten.alias(x)

    detached: list[Tensor] = []
    with FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True):
        tensors = list(map(_stand_in, (*inputs, *state.values())))
    trace = functools.partial(make_fx, tracing_mode="fake", _allow_non_fake_inputs=True)
    with (
        _keeping_attributes(model),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        try:
            # Only the first trace shows the writes inside composite ops, such as a circular pad.
            module = trace(call, {torch.ops.aten.detach.default: note_detach})(*tensors)
            if any(map(works_in_place, module.graph.nodes)):
                module = trace(torch.func.functionalize(module))(*tensors)
        except GuardOnDataDependentSymNode as error:
            raise RuntimeError(
                "cannot export a model whose shapes or branches depend on the numbers in a tensor"
            ) from error
    module.graph.eliminate_dead_code()
    if detached:
        warnings.warn(
            "the model detaches a tensor, but the gradients of its graph will pass through that",
            stacklevel=3,
        )
    count_in_floats(module.graph)
    return module


def _add_constant(recorder: Recorder, name: str, x: Tensor) -> Tensor:
    if x.is_meta:
        raise RuntimeError(
            f"cannot export {name} from the meta device, because the graph must hold its numbers"
        )
    return recorder.add_constant(x)


def _is_read_as_number(node: Node) -> bool:
    return any(user.target is torch.ops.aten._local_scalar_dense.default for user in node.users)


def _add_attribute(recorder: Recorder, module: GraphModule, node: Node) -> Tensor:
    x = operator.attrgetter(str(node.target))(module)
    if not isinstance(x, Tensor):
        raise RuntimeError("cannot export a model with control flow, such as torch.cond")
    if x.requires_grad:
        raise RuntimeError(
            "cannot export a model that reads a trainable tensor other than its inputs, parameters "
            "and buffers; make that tensor a parameter of the model"
        )
    return _add_constant(recorder, "a tensor that is neither a parameter nor a buffer", x)


def _record(
    module: GraphModule, inputs: Sequence[Tensor], state: Mapping[str, Tensor]
) -> tuple[Graph, dict[str, Tensor]]:
    """Returns the graph, and those of the model's tensors that are its arguments."""
    given = {f"input{i}": x for i, x in enumerate(inputs)}
    if clashes := given.keys() & state.keys():
        raise RuntimeError(f"cannot export {min(clashes)}, because an input has that name")
    recorder, weights, values = Recorder(is_exporting=True), {}, dict[Node, Any]()
    placeholders = module.graph.find_nodes(op="placeholder")
    for (name, x), node in zip((given | dict(state)).items(), placeholders, strict=True):
        if name in state and not node.users:
            continue
        if name in state and not x.requires_grad and (is_integer(x) or _is_read_as_number(node)):
            values[node] = _add_constant(recorder, f"the buffer {name}", x)
            continue
        values[node] = _stand_in(x)
        try:
            recorder.add_input(name, values[node])
        except UnsupportedError as reason:
            raise RuntimeError(f"cannot export {name}, because {reason}") from reason
        if name in state:
            weights[name] = x
    for node in module.graph.nodes:
        args, options = map_arg((node.args, node.kwargs), values.__getitem__)
        try:
            if node.op == "get_attr":
                values[node] = _add_attribute(recorder, module, node)
            elif node.op == "call_function":
                with recorder:
                    values[node] = node.target(*args, **options)
            elif node.op == "output":
                results = [recorder.read(y) for y in args[0] if isinstance(y, Tensor)]
        except UnsupportedError as reason:
            culprit = reason.op or "a result"
            raise RuntimeError(f"cannot export {culprit}, because {reason}") from reason
    return recorder.finish(results), weights


def export(
    model: torch.nn.Module, /, *inputs: Tensor, weights: str | os.PathLike[str] | None = None
) -> Graph:
    """Turns the forward pass of a model into one `sphere.Graph`, which runs without PyTorch.

    The graph can be compiled, sharded with its methods `mesh`, `shard_input` and `shard_output`, or
    saved as an `.mlir` file from its `text()`. The model is traced and not run, so the inputs, the
    parameters and the buffers of floats may be on the `meta` device.

    Args:
        model: The module to export. It may use every op that a graph can express, including those
            that the back end "sphere" leaves to PyTorch for speed.
        *inputs: Examples of the model's inputs. The graph is for their shapes and types only.
        weights: A file to which to save the graph's other arguments, in the safetensors format and
            under their names. It appears whole or not at all. This needs the package `safetensors`.

    Returns:
        The graph. Its arguments are `input0`, `input1` and so on, followed by the parameters and
        buffers that the model reads, under their names in the model. Their values are not in the
        graph. Buffers of integers, buffers that are read with `item`, and tensors that the model
        holds in other ways become constants instead. The results are `output0`, `output1` and so
        on. An argument or a result of booleans has zeros and ones of `float32`.

    Raises:
        RuntimeError: If a graph cannot express one of the ops, if an input or a result holds
            integers, or if numbers are needed of a tensor on the `meta` device.
        OSError: If the weights cannot be written.
    """
    require(OLDEST_FOR_TRACING, "export")
    state = dict(model.named_parameters()) | dict(model.named_buffers())
    module = _trace(model, inputs, state)
    with faking():
        graph, arguments = _record(module, inputs, state)
    if weights is not None:
        save_weights(arguments, Path(weights))
    return graph
