"""Compiles a formula for each set of shapes, and keeps the programs while its layers live."""

import functools
import weakref
from collections.abc import Sequence

import torch

from sphere import Error, Graph
from sphere.torch._compiled import NUMPY_TYPES, Compiled
from sphere.torch._formula import build, find_root, find_switch, list_ops, read
from sphere.torch._layout import find_layouts, find_placement
from sphere.torch._settings import Settings, find_settings
from sphere.torch._transport import connect

# Programs share their tables and their workspace, so each cached one costs only its kernels.
_MOST_FOR_A_FORMULA = 64
_MOST_WITHOUT_A_LAYER = 128

Signature = tuple[tuple[torch.Size, torch.dtype, torch.device], ...]

# The ranks of a mesh compile a graph together once. After that, each may drop its program and
# compile it again alone, provided that it uses the settings that are recorded here.
_agreed: dict[tuple[str, Signature, object, str], Settings] = {}


def _build_graph(formula: str, signature: Signature) -> Graph:
    graph, node = Graph(), read(formula)
    placement = find_placement(node)
    sources, targets = find_layouts(node) if placement else ([], [])
    if placement:
        graph.mesh(placement["mesh"])
    operands = []
    for i, (shape, dtype, _) in enumerate(signature):
        operands.append(
            graph.input(
                f"x{i}", sources[i].widen(shape) if placement else shape, NUMPY_TYPES[dtype]
            )
        )
        if placement:
            graph.shard_input(f"x{i}", sources[i].spell(len(shape)))
    for i, result in enumerate(build(graph, node, operands)):
        graph.output(f"y{i}", result)
        if placement:
            graph.shard_output(f"y{i}", targets[i].spell(len(result.shape)))
    return graph


def check_devices(devices: Sequence[torch.device]) -> None:
    if any(device != devices[0] for device in devices):
        names = " and ".join(sorted(set(map(str, devices))))
        raise RuntimeError(f"expected the input and the weights on one device, but got {names}")


def _compile(
    formula: str, signature: Signature, settings: Settings, world: object = None
) -> Compiled:
    device = signature[0][2]
    check_devices([each for _, _, each in signature])
    if device.type not in ("cpu", "cuda"):
        raise RuntimeError(f"expected tensors on the CPU or on a GPU, but got {device}")
    placement, key = find_placement(read(formula)), (formula, signature, world, settings.precision)
    try:
        communicator = connect(placement["ranks"]) if placement else None
        graph = _build_graph(formula, signature)
        compiled = Compiled(graph, device, settings, communicator, key in _agreed)
    except Error as error:
        raise RuntimeError(str(error)) from None
    compiled.ops = list_ops(formula) or list_ops(find_root(formula))
    if placement:
        _agreed[key] = settings
    for info, (shape, _, _) in zip(compiled.program.inputs, signature, strict=True):
        if info.shape != shape:
            raise RuntimeError(
                f"expected this rank's shard to have the shape {info.shape}, but got {tuple(shape)}"
            )
    return compiled


class Shelf:
    """A cache of the most recently used programs of one formula and of its derivatives."""

    def __init__(self, size: int) -> None:
        self.find = functools.lru_cache(size)(_compile)


_shelves = weakref.WeakValueDictionary[str, Shelf]()
_without_a_layer = Shelf(_MOST_WITHOUT_A_LAYER)


def keep_programs(formula: str, owner: object) -> None:
    """Keeps the programs of `formula` for as long as `owner`, or any other owner of it, lives."""
    shelf = _shelves.setdefault(formula, Shelf(_MOST_FOR_A_FORMULA))
    weakref.finalize(owner, lambda _: None, shelf)


def find_shelf(formula: str) -> Shelf:
    return _shelves.get(find_root(formula), _without_a_layer)


def _find_program(formula: str, signature: Signature) -> tuple[Compiled, Sequence[Shelf]]:
    """Returns the program, and references that the caller must hold while it runs."""
    settings = find_settings(signature[0][2], (find_switch(formula),))
    if not find_placement(read(formula)):
        return find_shelf(formula).find(formula, signature, settings), ()
    world = torch.distributed.group.WORLD
    settings = _agreed.get((formula, signature, world, settings.precision), settings)
    # Sending a message calls back into Python, whose garbage collector could then destroy another
    # program of this mesh in the middle of the run. These references prevent that.
    alive = list(_shelves.values())
    return find_shelf(formula).find(formula, signature, settings, world), alive


def run(formula: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    signature = tuple([(x.shape, x.dtype, x.device) for x in operands])
    program, _alive = _find_program(formula, signature)
    return program.run(operands)


def count_operations(formula: str, operands: Sequence[torch.Tensor]) -> int:
    """Returns the floating-point operations of `run`. Meta tensors count as if on the CPU."""
    device = torch.device("cpu") if operands[0].is_meta else operands[0].device
    signature = tuple([(torch.Size(map(int, x.shape)), x.dtype, device) for x in operands])
    return _find_program(formula, signature)[0].count_operations()
