"""What a layer computes, as text.

A formula is JSON, so that it can be an argument of a custom op, in a compiled or exported model as
well. It names a method of `Graph`, or is a derivative of another formula. It has no shapes.
"""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

import torch

from sphere import Graph, Value
from sphere.torch._layout import find_layouts, find_placement

Description = tuple[Sequence[int], torch.dtype]


def write_op(
    method: str,
    /,
    *,
    result: str = "same",
    batched: bool = True,
    placement: object = None,
    **arguments: object,
) -> str:
    """`result` is "real" or "complex" if the first operand is the other.

    `batched` says that leading axes of the first operand are those of the result.
    On a mesh, `placement` is from `write_placement`.
    """
    return json.dumps(
        {
            "op": method,
            "arguments": arguments,
            "result": result,
            "batched": batched,
            "placement": placement,
        }
    )


@functools.lru_cache(4096)
def write_derivative(
    kind: str, formula: str, count: int, variables: tuple[int, ...], unread: tuple[int, ...] = ()
) -> str:
    """Of a formula of `count` operands, which the derivative takes too.

    "pull" also takes a cotangent for each result, and gives the gradients by the operands
    `variables`. "push" takes a tangent for each of those, and gives one for each result.
    The operands `unread` are empty stand-ins, which have an axis of 0 before their real shape.
    """
    return json.dumps(
        {kind: read(formula), "count": count, "variables": variables, "unread": unread}
    )


@functools.lru_cache(4096)
def read(formula: str) -> Any:
    return json.loads(formula)


@functools.lru_cache(4096)
def find_root(formula: str) -> str:
    """The formula of the op at the bottom."""
    node = read(formula)
    return formula if "op" in node else find_root(json.dumps(node.get("pull") or node["push"]))


def describe_results(
    node: Any, operands: Sequence[torch.Tensor], shape: Sequence[int]
) -> list[Description]:
    """`shape` is that of the result of the op at the bottom."""
    if "pull" in node:
        unread = node.get("unread", ())
        return [(operands[i].shape[i in unread :], operands[i].dtype) for i in node["variables"]]
    if "push" in node:
        return describe_results(node["push"], operands, shape)
    dtype = operands[0].dtype
    if node["result"] != "same":
        dtype = dtype.to_real() if node["result"] == "real" else dtype.to_complex()
    return [(shape, dtype)]


def build(graph: Graph, node: Any, operands: Sequence[Value]) -> list[Value]:
    if "op" in node:
        return [getattr(graph, node["op"])(*operands, **node["arguments"])]
    own, seeds = list(operands[: node["count"]]), operands[node["count"] :]
    for i in node.get("unread", ()):
        own[i] = _widen_stand_in(graph, own[i])
        if find_placement(node) and own[i].dtype.kind != "c":
            # A DISCO op chooses its schedule by the sharding of its operands, which are real.
            own[i] = graph.reshard(own[i], find_layouts(node)[0][i].spell(len(own[i].shape)))
    variables = [own[i] for i in node["variables"]]
    if "pull" in node:
        return _pull_back(graph, build(graph, node["pull"], own), seeds, variables)
    # A pull-back is linear in its cotangents, and its own pull-back to them is the push-forward.
    results = build(graph, node["push"], own)
    cotangents = [graph.fill(0, result) for result in results]
    return _pull_back(graph, _pull_back(graph, results, cotangents, variables), seeds, cotangents)


def _widen_stand_in(graph: Graph, x: Value) -> Value:
    """Zeros of the shape that it stands for."""
    return graph.fill(0, dataclasses.replace(x, shape=x.shape[1:]))


def _pull_back(
    graph: Graph, results: Sequence[Value], seeds: Sequence[Value], variables: Sequence[Value]
) -> list[Value]:
    def flatten(x: Value) -> Value:
        return graph.as_real(x) if x.dtype.kind == "c" else x

    products = [flatten(y) * flatten(seed) for y, seed in zip(results, seeds, strict=True)]
    first, *others = (graph.reduce("sum", x, range(len(x.shape))) for x in products)
    total = sum(others, first)
    return [graph.gradient(total, variable) for variable in variables]
