"""Finds out which integer tensors may serve as the indices of a program, and reads them.

Indices are constants of a program. A stretch therefore reads its integer operands in every call,
and looks its program up by their contents. A version counter would be cheaper on a GPU, but it
misses a write through `.data` or NumPy.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from sphere.torch._capture.constants import is_integer, is_random
from sphere.torch._capture.nodes import list_tensors

_MARK = "sphere_depends_on_data"
_CHANGED = "indices have changed since a CUDA graph captured a program of sphere that holds them"


def mark_data(graph: Graph) -> None:
    """Marks the tensors that depend on floats, masks or chance, and so differ in every call.

    The marks on a joint graph reach the tensors that its backward pass takes from the forward one.
    """
    for node in graph.nodes:
        tensors = list_tensors(node)
        is_data = node.op == "placeholder" and not all(map(is_integer, tensors))
        follows = any(map(depends_on_data, node.all_input_nodes))
        node.meta.setdefault(
            _MARK, bool(tensors) and (is_data or follows or is_random(node.target))
        )


def depends_on_data(node: Node) -> bool:
    return bool(node.meta.get(_MARK))


def pack(x: Tensor) -> bytes:
    """Returns the contents of a tensor on the host, without the repeats of an expanded one."""
    array = x.numpy()
    return array[tuple(slice(None if stride else 1) for stride in array.strides)].tobytes()


def _is_capturing(x: Tensor) -> bool:
    return x.is_cuda and torch.cuda.is_current_stream_capturing()


class IndexReader:
    """Reads the integer operands of one stretch."""

    def __init__(self, placeholders: Sequence[Node]) -> None:
        self.places = [
            i for i, node in enumerate(placeholders) if any(map(is_integer, list_tensors(node)))
        ]
        # For each operand on a GPU, its last contents on the host and on the GPU.
        self._last: dict[int, tuple[Tensor, Tensor]] = {}
        self._captured: list[Tensor] = []

    def read(self, operands: Sequence[Any]) -> dict[int, Tensor] | None:
        """Returns the contents of those operands on the host, by their positions.

        Returns None if they cannot be known.
        """
        contents = {i: self._read(i, operands[i]) for i in self.places}
        known = {i: x for i, x in contents.items() if x is not None}
        return known if len(known) == len(contents) else None

    def _read(self, place: int, x: Tensor) -> Tensor | None:
        if x.is_cpu:
            return x
        host, copy = self._last.get(place, (None, x))
        if not _is_capturing(x):
            contents = x.cpu()
            if host is None or not contents.equal(host):
                self._last[place] = contents, x.clone()
            return contents
        if host is None or copy.shape != x.shape:
            return None
        # Nothing can be read during a capture. Each replay checks what is assumed here instead.
        self._captured.append(copy)
        torch._assert_async((x == copy).all(), _CHANGED)
        return host
