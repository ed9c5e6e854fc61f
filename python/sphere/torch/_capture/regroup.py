"""Regroups the calls of layers before PyTorch differentiates them, which decides what is saved.

A resampling and the DISCO layer after it become one call, of which the compiler makes one filter.
Apart, their backward pass would need the fine field and its gradient. A spectral convolution
becomes two calls, so that it saves its coefficients, and need not analyse its input again.
"""

import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node

from sphere._grids import to_grid
from sphere.torch._formula import read, write_chain, write_halves


def _read_call(node: Node) -> Any:
    """Returns the formula that `node` evaluates on one rank, or an empty one."""
    is_call = node.target is torch.ops.sphere.evaluate.default and len(node.args) == 3
    formula = read(str(node.args[0])) if is_call else {}
    return {} if formula.get("placement") else formula


def _is_conversion(node: Node) -> bool:
    is_copy = node.op == "call_method" and node.target in ("clone", "to")
    return is_copy and len(node.all_input_nodes) == 1


def _list_steps(call: Any) -> list[Any]:
    """Returns the nodes from the resampling to the input of `call`, if only `call` needs them."""
    steps = [call.args[2][0]]
    while _is_conversion(steps[0]):
        steps.insert(0, steps[0].args[0])
    if steps[0].target is not operator.getitem:
        return []
    steps.insert(0, steps[0].args[0])
    formula = _read_call(steps[0])
    is_linear = formula.get("op") == "resample" and formula["arguments"]["mode"] == "bilinear"
    return steps if is_linear and all(len(step.users) == 1 for step in steps) else []


def _join(call: Any) -> None:
    if not (steps := _list_steps(call)):
        return
    graph, (resample, result) = call.graph, steps[:2]
    call.update_arg(0, write_chain(resample.args[0], call.args[0]))
    # The coarse field may change in place before the DISCO layer, or before the backward pass.
    with graph.inserting_before(resample):
        options = {"memory_format": torch.contiguous_format}
        coarse = graph.call_method("clone", (resample.args[2][0],), options)
    result.replace_all_uses_with(coarse)
    graph.erase_node(result)
    graph.erase_node(resample)


def _halve(call: Any) -> None:
    formula, shape, (x, weight, *bias) = call.args
    example, (y,) = weight.meta["example_value"], call.meta["example_value"]
    groups, channels, _, degrees = example.shape
    is_fixed = all(isinstance(extent, int) for extent in example.shape)
    if bias or not (is_fixed and groups == 1 and example.requires_grad and y.requires_grad):
        return
    first, second = write_halves(formula, degrees)
    with call.graph.inserting_before(call):
        points = to_grid(read(formula)["arguments"]["target"]).shape
        modes = [*shape[: -1 - len(points)], channels, degrees, degrees]
        results = call.graph.call_function(call.target, (first, modes, [x]))
        coefficients = call.graph.call_function(operator.getitem, (results, 0))
    call.args = (second, shape, [coefficients, weight])
    # From coefficients, the result has at least 32 bits.
    for result in list(call.users) if y.dtype.itemsize == 2 else ():
        users = list(result.users)
        with call.graph.inserting_after(result):
            rounded = call.graph.call_method("to", (result, y.dtype))
        for user in users:
            user.replace_input_with(result, rounded)


def regroup_layers(module: GraphModule) -> None:
    """Rewrites a graph that Dynamo captured."""
    for call in list(module.graph.nodes):
        if rewrite := {"disco_conv": _join, "spectral_conv": _halve}.get(
            _read_call(call).get("op")
        ):
            rewrite(call)
    module.recompile()
