"""A run of ops that sphere executes as one program.

A program has static shapes, so a stretch compiles one for each set of shapes that it meets.
Indices are constants of a program too.
"""

import threading
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx import GraphModule, Interpreter, Node
from torch.utils._python_dispatch import _get_current_dispatch_mode, _pop_mode_temporarily

from sphere import Error
from sphere.torch._capture.costs import Costs
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.indices import IndexReader, pack
from sphere.torch._capture.layouts import find_memory_order, hides_layout
from sphere.torch._capture.nodes import (
    CONVOLUTIONS,
    MATRIX_PRODUCTS,
    get_output,
    get_packet,
    is_layer,
)
from sphere.torch._capture.recorder import STRETCH_MASK, Recorder, fake, faking
from sphere.torch._compiled import Compiled
from sphere.torch._formula import find_switch, list_ops
from sphere.torch._op import is_plain
from sphere.torch._programs import find_shelf
from sphere.torch._settings import Settings, find_settings

# After this many programs, a set of shapes must come back a few times before it gets one.
_COMPILED_AT_ONCE = 16
_CALLS_BEFORE_COMPILING = 4
_MOST_REMEMBERED = 64
# Indices that have had more contents than this are taken to change in every call.
_MOST_INDEX_SETS = 4
# PyTorch runs a graph's first call under this mode, to look for faulty custom ops. The mode need
# not see the ops of a stretch, so it is no reason to run them one by one.
_FIRST_CALL_MODE = "_AnalyzeCustomOpInputOutputMode"


def _find_switch(node: Node) -> str | None:
    """Returns which of PyTorch's switches for precision governs `node`, if any does."""
    # A product of 16 bits rounds its factors whatever the switches say.
    result = node.meta.get("val")
    if isinstance(result, Tensor) and result.dtype.itemsize == 2:
        return None
    if get_packet(node) in CONVOLUTIONS:
        return "conv"
    if is_layer(node):
        return find_switch(node.args[0])
    return "matmul" if get_packet(node) in MATRIX_PRODUCTS else None


class _Variant:
    """The program for one set of shapes and strides. Its results have eager code's strides."""

    def __init__(
        self,
        module: GraphModule,
        operands: Sequence[Any],
        indices: Mapping[int, Tensor],
        device: torch.device,
        settings: Settings,
        tunes: bool,
    ) -> None:
        # A transposed input is read in the order of its memory, and so needs no copy.
        self._orders: dict[int, list[int] | None] = {}
        with faking():
            recorder, examples = Recorder(), list(map(fake, operands))
            for i, x in enumerate(operands):
                if i in indices:
                    recorder.add_constant(indices[i], examples[i])
                elif isinstance(x, Tensor):
                    order = None if x.is_contiguous() else find_memory_order(examples[i])
                    recorder.add_input(f"x{i}", examples[i], order)
                    self._orders[i] = order
            with recorder:
                nodes: Any = get_output(module.graph).args[0]
                results = [
                    y.contiguous() if hides_layout(node) else y
                    for y, node in zip(module.forward(*examples), nodes, strict=True)
                ]
            orders = list(map(find_memory_order, results))
            if None in orders:
                raise UnsupportedError("a result has gaps between its elements")
            graph = recorder.finish(list(map(recorder.read, results, orders)))
        self._results = [
            (y.shape, y.stride(), STRETCH_MASK if y.dtype == torch.bool else y.dtype)
            for y in results
        ]
        self._mask_inputs = _list_masks([operands[i] for i in self._orders])
        self._mask_outputs = _list_masks(results)
        self._program = Compiled(graph, device, settings, None, False, tunes)
        layers = filter(is_layer, module.graph.nodes)
        self._program.ops = ["stretch", *(op for node in layers for op in list_ops(node.args[0]))]

    def run(self, operands: Sequence[Any]) -> list[Tensor]:
        inputs = [
            operands[i] if order is None else operands[i].permute(order)
            for i, order in self._orders.items()
        ]
        for i in self._mask_inputs:
            inputs[i] = inputs[i].view(torch.uint8).to(STRETCH_MASK)
        outputs = [
            torch.empty_strided(shape, strides, dtype=dtype, device=self._program.device)
            for shape, strides, dtype in self._results
        ]
        self._program.run_into(inputs, outputs)
        for i in self._mask_outputs:
            outputs[i] = outputs[i].view(torch.int16).bool()
        return outputs


def _list_masks(tensors: Sequence[Tensor]) -> list[int]:
    return [i for i, x in enumerate(tensors) if x.dtype == torch.bool]


class Stretch(torch.nn.Module):
    """Runs the ops of `module` as a program, or op by op where one is impossible or slower.

    `leave_indices` gives a form of `module` in which PyTorch runs the ops that read its integer
    operands. That takes over for good once those prove unfit to be constants.
    """

    def __init__(
        self,
        module: GraphModule,
        device: torch.device,
        tunes: bool,
        leave_indices: Callable[[], GraphModule],
    ) -> None:
        super().__init__()
        self._reader = IndexReader(module.graph.find_nodes(op="placeholder"))
        self._index_sets: set[object] = set()
        self._leave_indices = leave_indices
        self._without_indices: Callable[..., Any] | None = None
        self._module, self._device, self._tunes = module, device, tunes
        self._switches = set(filter(None, map(_find_switch, module.graph.nodes)))
        # The entries are in the order of their last use. Each is a program, the number of calls
        # so far without one, or None if PyTorch runs these shapes.
        self._variants = OrderedDict[object, _Variant | int | None]()
        self._compilations = 0
        self._lock = threading.Lock()
        self._watches: list[object] = []

    def forward(self, *operands: Any) -> Any:
        if type(_get_current_dispatch_mode()).__name__ == _FIRST_CALL_MODE:
            with _pop_mode_temporarily():
                return self.forward(*operands)
        tensors = [x for x in operands if isinstance(x, Tensor)]
        # A program would drop tangents, and hide its ops from whatever is watching them.
        is_visible = forward_ad._current_level >= 0 or not is_plain(tensors)
        variant = None if is_visible or self._without_indices else self._find_variant(operands)
        if variant:
            return variant.run(operands)
        return (self._without_indices or self._module.forward)(*operands)

    def _find_variant(self, operands: Sequence[Any]) -> _Variant | None:
        indices = self._reader.read(operands) if self._reader.places else {}
        if indices is None:
            return None
        contents = tuple(pack(x) for x in indices.values())
        settings = find_settings(self._device, self._switches)
        kinds = [(x.shape, x.stride(), x.dtype) if isinstance(x, Tensor) else x for x in operands]
        key = (settings, contents, *kinds)
        with self._lock:
            self._index_sets.add(contents)
            if len(self._index_sets) > _MOST_INDEX_SETS:
                self._give_up_indices()
                return None
            variant = self._variants.pop(key, 0)
            if isinstance(variant, int):
                variant = self._admit(variant + 1, operands, indices, settings)
            self._variants[key] = variant
            if len(self._variants) > _MOST_REMEMBERED:
                self._variants.popitem(last=False)
        return variant if isinstance(variant, _Variant) else None

    def _give_up_indices(self) -> None:
        self._without_indices = self._without_indices or self._leave_indices().forward
        self._variants.clear()

    def _admit(
        self, calls: int, operands: Sequence[Any], indices: Mapping[int, Tensor], settings: Settings
    ) -> _Variant | int | None:
        """Compiles a variant, or returns `calls` if it is not due yet, or None to go without."""
        if calls == 1 and not self._gains_on(operands):
            return None
        if self._compilations >= _COMPILED_AT_ONCE and calls < _CALLS_BEFORE_COMPILING:
            warnings.warn(
                f"sphere has compiled one part of the model for {_COMPILED_AT_ONCE} sets of "
                "shapes. From now on, PyTorch runs each new set until it has been seen "
                f"{_CALLS_BEFORE_COMPILING} times",
                stacklevel=1,
            )
            return calls
        self._compilations += 1
        self._follow_layers()
        try:
            return _Variant(self._module, operands, indices, self._device, settings, self._tunes)
        except (Error, UnsupportedError) as error:
            # The trial of each op had other indices. PyTorch raises its own error for bad ones.
            if indices and isinstance(error, UnsupportedError):
                self._give_up_indices()
                return None
            warnings.warn(
                f"PyTorch runs a part of the model that sphere could not compile: {error}",
                stacklevel=1,
            )
            return None

    def _gains_on(self, operands: Sequence[Any]) -> bool:
        """Asks the cost model again, since the graph may have been traced with other shapes."""
        graph = self._module.graph
        if any(map(is_layer, graph.nodes)):
            return True
        interpreter = Interpreter(self._module, garbage_collect_values=False)
        with faking():
            interpreter.run(*map(fake, operands))
        nodes = [node for node in graph.nodes if node.op == "call_function"]
        costs = Costs(interpreter.env.get)
        return costs.estimate_stretch(nodes, get_output(graph).all_input_nodes) > 0

    def _follow_layers(self) -> None:
        """Arranges for the programs to be dropped when a layer that they compute is freed.

        `torch.compile` keeps a graph after its model has gone, which would keep the layers' tables
        in memory.
        """
        variants = self._variants
        calls = self._module.graph.find_nodes(
            op="call_function", target=torch.ops.sphere.evaluate.default
        )
        shelves = {find_shelf(str(node.args[0])) for node in calls}
        self._watches = [weakref.ref(shelf, lambda _: variants.clear()) for shelf in shelves]
