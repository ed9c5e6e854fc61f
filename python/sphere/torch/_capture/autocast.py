"""Traces the backward pass without autocast.

PyTorch would trace it under the forward pass's autocast. Eager code runs it without, so that a part
of the model that turned autocast off keeps its precision there too.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch import config
from torch.amp.autocast_mode import _enter_autocast, _exit_autocast
from torch.fx import GraphModule

from sphere.torch._capture.nodes import get_output


@contextlib.contextmanager
def _move_inside(module: GraphModule, device: str) -> Iterator[None]:
    """Turns autocast off, and makes `module` turn it on for its own ops."""
    graph = module.graph
    state = (device, torch.get_autocast_dtype(device), True, torch.is_autocast_cache_enabled())
    with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
        start = graph.call_function(_enter_autocast, state)
    with graph.inserting_before(get_output(graph)):
        end = graph.call_function(_exit_autocast, (start,))
    module.recompile()
    try:
        with torch.autocast(device, enabled=False):
            yield
    finally:
        graph.erase_node(end)
        graph.erase_node(start)
        module.recompile()


def trace_passes(module: GraphModule, trace: Callable[[], Any]) -> Any:
    """Returns the function that `trace` makes of `module`."""
    if setting := getattr(config, "backward_pass_autocast", None):
        with config.patch(
            backward_pass_autocast="off" if setting == "same_as_forward" else setting
        ):
            return trace()
    # Older releases of PyTorch lack that setting.
    devices = [device for device in ("cpu", "cuda") if torch.is_autocast_enabled(device)]
    with contextlib.ExitStack() as stack:
        for device in devices:
            stack.enter_context(_move_inside(module, device))
        traced = trace()

    def run(*operands: object) -> Any:
        # The traced graph has its conversions already.
        with torch._C._DisableAutocast():
            return traced(*operands)

    return run if devices else traced
