"""Formulas, which say as text what a layer computes.

A formula is JSON, so that it can be an argument of a custom op, even in a compiled or exported
model. It either names a method of `Graph` with its arguments, or is a derivative of another
formula. It holds no shapes of tensors, so one formula serves every batch size.
"""

import dataclasses
import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from sphere import Graph, Value
from sphere import _attributes as spell
from sphere.torch._layout import find_layouts, find_placement

_T = TypeVar("_T")
Description = tuple[Sequence[int], torch.dtype]
# These ops take tensors of 16 bits as they are, if all have one type. The others compute in f32.
_NARROW_OPS = ("disco_conv", "linear", "pad", "resample")
_MIX_AND_SYNTHESISE = "mix_and_synthesise"


def write_op(
    method: str,
    /,
    *,
    result: str = "same",
    batched: bool = True,
    placement: object = None,
    **arguments: object,
) -> str:
    """Returns the formula that calls a method of `Graph`.

    Args:
        method: The name of the method.
        result: "same" if the result has the type of the first operand, "real" if it is real and
            that operand is complex, and "complex" for the reverse. "wide" is like "same", but gives
            f32 for a narrower operand.
        batched: Whether any leading axes of the first operand simply carry over to the result.
        placement: On a mesh, the shardings that `write_placement` returns.
        **arguments: The method's arguments, other than its operands.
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


def write_under_autocast(formula: str) -> str:
    """Marks an op as called under autocast on a GPU, which lets tensor cores take its products.

    Its derivatives keep the mark, although they run after the autocast region has ended.
    """
    # This is plain text, so that `torch.compile` can follow it.
    return formula[:-1] + ', "autocast": true}'


def write_shared_keys(formula: str) -> str:
    """Marks an attention op whose second operand is both its key and its value."""
    return formula[:-1] + ', "shares_keys": true}'


def write_stage(formula: str, stage: str) -> str:
    """Returns the stage "pack" or "unpack" of an attention op, as _attention_core.py has them."""
    return f'{formula[:-1]}, "stage": "{stage}"}}'


@functools.lru_cache(4096)
def find_switch(formula: str) -> str:
    """Returns which of PyTorch's switches for precision governs `formula`."""
    node = read(formula)
    while "op" not in node:
        node = node.get("pull") or node["push"]
    return "autocast" if node.get("layer", node).get("autocast") else "matmul"


def write_chain(first: str, second: str) -> str:
    """Returns the formula that applies the op `first` to the first operand of the op `second`."""
    return json.dumps(read(second) | {"first": read(first)})


def write_fan(formula: str, counts: Sequence[int]) -> str:
    """Returns the formula that applies the op `linear` several times to one input.

    Its operands are that input and then `counts[i]` parameters for result `i`.
    """
    return f'{formula[:-1]}, "fan": [{", ".join([str(count) for count in counts])}]}}'


def _split_fan(node: Any, operands: Sequence[_T]) -> list[Sequence[_T]]:
    """Returns the parameters of each result of a fan."""
    ends = itertools.accumulate(node["fan"], initial=1)
    return [operands[begin:end] for begin, end in itertools.pairwise(ends)]


def write_halves(formula: str, degrees: int) -> tuple[str, str]:
    """Cuts a `spectral_conv` of one group and no bias in two, after its analysis."""
    layer = read(formula)
    source, target = layer["arguments"]["source"], layer["arguments"]["target"]
    halves = (
        write_op("sht", result="complex", grid=source, lmax=degrees, mmax=degrees),
        write_op(_MIX_AND_SYNTHESISE, result="real", grid=target),
    )
    first, second = (json.dumps(read(half) | {"layer": layer}) for half in halves)
    return first, second


def list_ops(formula: str) -> list[str]:
    """Returns the names of the layers' ops that `formula` computes, for a report."""
    node, is_gradient = read(formula), False
    while "op" not in node:
        is_gradient |= "pull" in node
        node = node.get("pull") or node["push"]
    if "layer" in node:
        names = [node["layer"]["op"]] * (node["op"] == _MIX_AND_SYNTHESISE)
    elif node.get("stage") == "unpack" and not is_gradient:
        names = []
    else:
        names = [each["op"] for each in (node.get("first"), node) if each]
        names *= len(node.get("fan", [1]))
    return [f"{name} gradient" for name in reversed(names)] if is_gradient else names


@functools.lru_cache(4096)
def write_derivative(
    kind: str, formula: str, count: int, variables: tuple[int, ...], unread: tuple[int, ...] = ()
) -> str:
    """Returns the formula of a derivative of `formula`.

    Args:
        kind: "pull" for the backward pass, which takes a cotangent for each result and gives the
            gradients by `variables`. "push" for forward mode, which takes a tangent for each of
            `variables` and gives one for each result.
        formula: The formula to differentiate.
        count: Its number of operands. The derivative takes those first.
        variables: The positions of the operands to differentiate by.
        unread: The positions of the operands whose values are not needed. Each is passed as an
            empty stand-in, which has an axis of extent 0 in front of its real shape.
    """
    return json.dumps(
        {kind: read(formula), "count": count, "variables": variables, "unread": unread}
    )


@functools.lru_cache(4096)
def read(formula: str) -> Any:
    return json.loads(formula)


@functools.lru_cache(4096)
def find_root(formula: str) -> str:
    """Returns the formula of the layer that `formula` belongs to, which may be itself."""
    node = read(formula)
    if "op" not in node:
        return find_root(json.dumps(node.get("pull") or node["push"]))
    node = node.get("layer", node)
    marks = ("first", "autocast", "stage", "shares_keys", "fan")
    return json.dumps({key: node[key] for key in node if key not in marks})


def describe_results(
    node: Any, operands: Sequence[torch.Tensor], shape: Sequence[int]
) -> list[Description]:
    """Returns the shape and type of each result. `shape` is that of the root op's result."""
    if "pull" in node:
        unread = node.get("unread", ())
        return [(operands[i].shape[i in unread :], operands[i].dtype) for i in node["variables"]]
    if "push" in node:
        return describe_results(node["push"], operands, shape)
    dtype = operands[0].dtype
    if not _keeps_type(node) and dtype.itemsize == 2:
        dtype = torch.float32
    if node["result"] in ("real", "complex"):
        dtype = dtype.to_real() if node["result"] == "real" else dtype.to_complex()
    if "fan" in node:
        weights = [parameters[0] for parameters in _split_fan(node, operands)]
        return [((*shape[:-3], each.shape[-2], *shape[-2:]), dtype) for each in weights]
    return [(shape, dtype)]


def build(graph: Graph, node: Any, operands: Sequence[Value]) -> list[Value]:
    """Adds the ops of a parsed formula to `graph`, and returns its results."""
    if "fan" in node:
        return [_apply(graph, node, [operands[0], *own]) for own in _split_fan(node, operands)]
    if "op" in node:
        return [_apply(graph, node, operands)]
    own, seeds = list(operands[: node["count"]]), operands[node["count"] :]
    for i in node.get("unread", ()):
        own[i] = _widen_stand_in(graph, own[i])
        if find_placement(node) and own[i].dtype.kind != "c":
            # A DISCO op chooses its schedule by the sharding of its operands, so the zeros must
            # keep that sharding. Its operands are real, so complex ones need not.
            own[i] = graph.reshard(own[i], find_layouts(node)[0][i].spell(len(own[i].shape)))
    variables = [own[i] for i in node["variables"]]
    if "pull" in node:
        return _pull_back(graph, build(graph, node["pull"], own), seeds, variables)
    # The backward pass is linear in its cotangents, so its own backward pass by them is the
    # forward-mode derivative.
    results = build(graph, node["push"], own)
    cotangents = [graph.fill(0, result) for result in results]
    return _pull_back(graph, _pull_back(graph, results, cotangents, variables), seeds, cotangents)


def _apply(graph: Graph, node: Any, operands: Sequence[Value]) -> Value:
    dtype = operands[0].dtype
    if node["op"] not in _NARROW_OPS or any(x.dtype != dtype for x in operands):
        operands = [x.astype(np.float32) if x.dtype.itemsize == 2 else x for x in operands]
    if "first" in node:
        operands = [_apply(graph, node["first"], operands[:1]), *operands[1:]]
    if node["op"] == _MIX_AND_SYNTHESISE:
        pairs = graph.as_real(operands[1])
        weight = graph.as_complex(graph.reshape(pairs, pairs.shape[1:]))
        mixed = graph.einsum("iol,...ilm->...olm", weight, operands[0])
        return graph.isht(mixed, **node["arguments"])
    if node.get("shares_keys"):
        operands = [*operands[:2], *operands[1:]]
    if "stage" in node:
        y = _apply_stage(graph, node, operands)
    else:
        y = getattr(graph, node["op"])(*operands, **node["arguments"])
    return y.astype(dtype) if dtype.itemsize == 2 and _keeps_type(node) else y


def _keeps_type(node: Any) -> bool:
    return bool(node["result"] == "same" and node.get("stage") != "pack")


def _apply_stage(graph: Graph, node: Any, operands: Sequence[Value]) -> Value:
    arguments, is_packing = node["arguments"], node["stage"] == "pack"
    packed = graph._model_op(
        node["op"],
        *(operands if is_packing else operands[:-1]),
        from_=spell.grid(arguments["source"]),
        to=spell.grid(arguments["target"]),
        heads=spell.integer(arguments["heads"]),
        scale=spell.number(arguments["scale"]),
        cutoff=spell.number(arguments.get("cutoff")),
        log_sums=spell.flag(True),
    )
    if is_packing:
        return packed
    batch, heads, channels, *points = packed.shape
    means = graph.slice(graph._model_op("known", packed, operands[-1]), 2, 0, channels - 1)
    return graph.reshape(means, (batch, heads * (channels - 1), *points))


def _widen_stand_in(graph: Graph, x: Value) -> Value:
    """Returns zeros of the shape for which the empty tensor `x` stands in."""
    return graph.fill(0, dataclasses.replace(x, shape=x.shape[1:]))


def _pull_back(
    graph: Graph, results: Sequence[Value], seeds: Sequence[Value], variables: Sequence[Value]
) -> list[Value]:
    """Returns the gradients by `variables`, given `seeds` as the cotangents of `results`."""

    def flatten(x: Value) -> Value:
        return graph.as_real(x) if x.dtype.kind == "c" else x

    products = [flatten(y) * flatten(seed) for y, seed in zip(results, seeds, strict=True)]
    first, *others = (graph.reduce("sum", x, range(len(x.shape))) for x in products)
    total = sum(others, first)
    return [graph.gradient(total, variable) for variable in variables]
