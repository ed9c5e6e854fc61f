"""Keeps the strides that a returned view has along its axes of extent 1.

AOTAutograd changes those strides. They address no element, but `cat`, `roll` and other ops look at
them to choose the layout of their results, which would then differ from eager code's.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from sphere.torch._capture.nodes import get_output
from sphere.torch._op import is_plain


def _list_unit_axes(result: object) -> list[int]:
    y = result.meta.get("example_value") if isinstance(result, Node) else None
    if not (isinstance(y, torch.Tensor) and y._is_view() and y.requires_grad):
        return []
    return [axis for axis, extent in enumerate(y.shape) if isinstance(extent, int) and extent == 1]


def keep_unit_strides(module: GraphModule, compile_module: Callable[[], Any]) -> Any:
    """Makes `module` return those strides too, and restores them on the results of each call."""
    output = get_output(module.graph)
    results: Any = output.args[0]
    places = [(i, axis) for i, y in enumerate(results) for axis in _list_unit_axes(y)]
    if not places:
        return compile_module()
    with module.graph.inserting_before(output):
        queries = [module.graph.call_method("stride", (results[i], axis)) for i, axis in places]
    output.args = ((*results, *queries),)
    module.recompile()
    compiled, count = compile_module(), len(results)

    def run(*operands: object) -> Any:
        values = compiled(*operands)
        for (i, axis), stride in zip(places, values[count:], strict=True):
            y = values[i]
            if y.stride(axis) != stride and is_plain([y]):
                strides = (*y.stride()[:axis], stride, *y.stride()[axis + 1 :])
                y.data = y.data.as_strided(y.shape, strides)
        return values[:count]

    return run
