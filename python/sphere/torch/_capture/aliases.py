"""Works around the cases in which AOTAutograd, which traces the gradients, mishandles views.

AOTAutograd replays a graph's writes into its inputs after the graph has run. If a written input
shares memory with another input, or if a result is one of several pieces of it, that replay can
raise, give wrong gradients, or return a copy in place of a view. Such a graph is therefore not
compiled, and runs op by op as Dynamo captured it.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C._autograd import CreationMeta, _get_creation_meta
from torch.fx import GraphModule, Node

from sphere.torch._capture.nodes import get_output

_SHARED = "it writes into a tensor that shares memory with another of its inputs"
_PIECE = "it writes into a tensor, and returns a piece of it from chunk, split or unbind"


def _find_storage(x: object) -> int | None:
    has_storage = isinstance(x, torch.Tensor) and torch._C._has_storage(x)
    return torch._C._storage_address(x) if has_storage else None


def _list_examples(nodes: Sequence[Node]) -> list[Any]:
    return [node.meta.get("example_value") for node in nodes]


def _is_shared(inputs: Sequence[object], written: Sequence[int]) -> bool:
    storages = list(map(_find_storage, inputs))
    counts = Counter(filter(None, storages))
    return any(counts[storages[i] or 0] > 1 for i in written)


def _returns_piece(module: GraphModule, written: Sequence[torch.Tensor]) -> bool:
    storages = set(map(_find_storage, written)) - {None}
    return any(
        _find_storage(y) in storages
        and y.requires_grad
        and y._is_view()
        and _get_creation_meta(y) == CreationMeta.MULTI_OUTPUT_NODE
        for y in _list_examples(get_output(module.graph).all_input_nodes)
    )


def _warn(reason: str) -> None:
    warnings.warn(f"sphere runs a part of the model op by op, because {reason}", stacklevel=1)


def guard_writes(
    module: GraphModule, examples: Sequence[object], trace: Callable[[], Any], report: list[str]
) -> Any:
    """Returns the function that `trace` compiles, guarded against the faults described above.

    A call in which that function could differ from eager code runs `module` op by op instead. If
    that is known already for `examples`, nothing is compiled, and `report` gets a line that says
    why.
    """
    inputs = _list_examples(module.graph.find_nodes(op="placeholder"))
    # Dynamo's example tensors start at version 0, and each write raises the version.
    written = [i for i, x in enumerate(inputs) if isinstance(x, torch.Tensor) and x._version]
    if not written:
        return trace()
    is_shared = _is_shared(examples, written)
    if is_shared or _returns_piece(module, [inputs[i] for i in written]):
        reason = _SHARED if is_shared else _PIECE
        _warn(reason)
        report.append(f"op by op: {reason}")
        return module.forward
    traced = trace()

    def run(*operands: object) -> Any:
        # No guard of Dynamo notices that inputs have begun to share memory.
        if _is_shared(operands, written):
            _warn(_SHARED)
            return module.forward(*operands)
        return traced(*operands)

    return run
