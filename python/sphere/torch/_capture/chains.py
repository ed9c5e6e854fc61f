"""Joins a resampling and the DISCO layer after it into one call, before PyTorch differentiates.

The compiler makes one filter of the two. If they were differentiated apart, the backward pass would
need the fine field and its gradient, which need not exist at all.
"""

import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node

from sphere.torch._formula import read, write_chain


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


def chain_layers(module: GraphModule) -> None:
    """Rewrites a graph that Dynamo captured."""
    graph = module.graph
    calls: list[Any] = [node for node in graph.nodes if _read_call(node).get("op") == "disco_conv"]
    for call in calls:
        if not (steps := _list_steps(call)):
            continue
        resample, result = steps[:2]
        call.update_arg(0, write_chain(resample.args[0], call.args[0]))
        # The coarse field may change in place before the DISCO layer, or before the backward pass.
        with graph.inserting_before(resample):
            options = {"memory_format": torch.contiguous_format}
            coarse = graph.call_method("clone", (resample.args[2][0],), options)
        coarse.meta = {key: x for key, x in resample.meta.items() if key != "example_value"}
        result.replace_all_uses_with(coarse)
        graph.erase_node(result)
        graph.erase_node(resample)
    module.recompile()
