"""Tensors whose numbers are known while a graph is built, such as indices and `arange`.

A graph has no integers, so PyTorch computes with those beforehand. A known tensor enters the graph
only where an op uses it as an index, or as a constant.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from sphere import Value
from sphere.torch._capture.draft import Draft, UnsupportedError
from sphere.torch._capture.parts import Parts, expand, find_element

aten = torch.ops.aten
# A larger tensor of floats is computed by the graph where that is possible, and not written into
# its text. The back end also leaves an op with more indices than this to PyTorch.
MOST_CONSTANTS = 4096
UNINITIALISED = (
    aten.empty,
    aten.empty_like,
    aten.empty_strided,
    aten.new_empty,
    aten.new_empty_strided,
)
_INDEX_NAMES = ("index", "indices")


def is_integer(x: Tensor) -> bool:
    return not (x.dtype.is_floating_point or x.dtype.is_complex or x.dtype == torch.bool)


def is_random(op: object) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())


def can_fold(op: object) -> bool:
    """Returns whether the results of `op` depend on nothing but its operands."""
    if not isinstance(op, torch._ops.OpOverload) or op.namespace not in ("aten", "prims"):
        return False
    return not (op._schema.is_mutable or is_random(op) or op.overloadpacket in UNINITIALISED)


def list_index_places(op: Any) -> list[int]:
    """Returns the positions of the arguments that `op` uses as indices."""
    return [i for i, each in enumerate(op._schema.arguments) if each.name in _INDEX_NAMES]


def count_stored(x: Tensor) -> int:
    """Returns the number of elements in memory, of which an expanded tensor has fewer."""
    return math.prod(n for n, stride in zip(x.shape, x.stride(), strict=True) if stride)


def fold(op: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """Runs `op` on real tensors, on the CPU."""
    args, options = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, options))
    if any(each.name == "device" and each.kwarg_only for each in op._schema.arguments):
        options |= {"device": torch.device("cpu")}
    options.pop("pin_memory", None)
    try:
        with _disable_current_modes():
            return op(*args, **options)
    except (RuntimeError, IndexError) as error:
        raise UnsupportedError(f"PyTorch refuses its constants: {error}") from error


def round_number(number: Any, dtype: torch.dtype) -> Any:
    """Returns the element of the type `dtype` that is nearest to `number`."""
    wide = torch.complex128 if isinstance(number, complex) else torch.float64
    with _disable_current_modes():
        return torch.tensor(number, dtype=wide, device="cpu").to(dtype).item()


def to_element(number: Any, dtype: torch.dtype) -> Any:
    """Does what `round_number` does, for an op that raises an error if `number` is too large."""
    if dtype.is_floating_point and torch.finfo(dtype).max < abs(number) < math.inf:
        raise UnsupportedError(f"{number} does not fit into {dtype}")
    return round_number(number, dtype)


def add_constant(graph: Draft, x: Tensor) -> Parts:
    """Adds the real tensor `x` to the graph. Integers become floats that hold them exactly."""
    with _disable_current_modes():
        x = x.resolve_conj().resolve_neg()
        if is_integer(x):
            x = x.float() if x.float().to(x.dtype).equal(x) else x.double()
        parts = torch.view_as_real(x).unbind(-1) if x.is_complex() else (x,)
        return tuple(_add_real(graph, part) for part in parts)


def _add_real(graph: Draft, x: Tensor) -> Value:
    """Stores the numbers only once along each axis on which they repeat."""
    shape, element = x.shape, find_element(x.dtype)
    bits = x.double().view(torch.int64)
    for axis, extent in enumerate(shape):
        if extent > 1 and (bits == bits.narrow(axis, 0, 1)).all():
            bits = bits.narrow(axis, 0, 1)
    return expand(graph, graph.constant(bits.view(torch.float64).numpy(), element), shape)
