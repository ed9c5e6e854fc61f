"""Programs that are compiled ahead of time, into a file."""

import ctypes
import os
from collections.abc import Mapping, Sequence

import numpy as np

from sphere._communicator import Communicator
from sphere._fields import _encode
from sphere._library import check, library
from sphere._program import (
    Array,
    Program,
    _describe,
    _failing_together,
    _list_options,
    _read,
    _spell_mesh,
    _spell_shapes,
    _view_as_array,
)


def save(
    source: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    weights: Mapping[str, object] | None = None,
    target: str = "cpu",
    cpu: str | None = None,
    arch: str | None = None,
    function: str | None = None,
    mesh: Mapping[str, int] | None = None,
    precision: str = "full",
    derive: str | Sequence[str] | None = None,
    wrt: str | Sequence[str] | None = None,
    gradients: str = "summed",
    memory_budget: int | str | None = None,
    tune: bool = False,
    shapes: Mapping[str, int | Sequence[int]] | None = None,
) -> None:
    """Compiles a graph for all ranks of its mesh, and writes the program to a file.

    One process does this, on any machine. `load`, `sphere-run` and the small libsphere-runtime run
    the file. The options that are not listed here are those of `compile`.

    Args:
        source: The graph, as for `compile`.
        path: The file to write, such as `model.so`. It appears whole or not at all.
        weights: Values to keep in the file, by the names of the graph's arguments. Each is a NumPy
            array or a CPU tensor that holds the whole argument, even if the graph shards it. The
            loaded program takes only the other arguments.
        target: `"cpu"` or `"cuda"`.
        cpu: The processor to compile for, such as `"x86-64-v3"`, `"znver4"` or `"neoverse-v2"`. By
            default it is that of this machine.
        arch: The GPU to compile for, such as `"sm_80"`. By default it is that of this machine, or
            `"sm_90"` if it has none.

    Raises:
        Error: If the graph, an option or a weight is not valid, or the file cannot be written.
    """
    text, name = _read(source)
    machine = {"target": target, "cpu": cpu, "arch": arch, "mesh": _spell_mesh(mesh)}
    chosen = {"function": function, "shapes": _spell_shapes(shapes)}
    derived = {"derive": derive, "wrt": wrt, "gradients": gradients}
    planning = {"memory_budget": memory_budget, "tune": tune, "precision": precision}
    options = _list_options({**machine, **chosen, **derived, **planning})
    arrays = {key: _to_weight(key, value) for key, value in dict(weights or {}).items()}
    names = (ctypes.c_char_p * len(arrays))(*map(_encode, arrays))
    held = (names, _describe(list(arrays.values())), len(arrays))
    graph = (text, len(text), os.fsencode(name), options)
    check(library.sphere_save(*graph, *held, _encode(path)))


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    communicator: Communicator | None = None,
    device: int | None = None,
    transport: str = "best",
    recompile: bool = False,
    target: str | None = None,
    mesh: Mapping[str, int] | None = None,
) -> Program:
    """Returns the program in a file that `save` or `sphere-run --save` has written.

    Load only files that you trust, since they hold machine code. If another version of sphere saved
    the file, its graph is compiled again, with a `UserWarning`. The options that are not listed
    here are those of `compile`.

    Args:
        path: The file.
        communicator: This rank's communicator, which is needed if the program has several ranks.
            All of them must then make this call.
        recompile: Whether to compile the file's graph for this machine, instead of using its
            machine code. The weights are kept.
        target: With `recompile`, a target to use instead of the saved one.
        mesh: With `recompile`, sizes to use instead of the saved ones.

    Returns:
        The program.

    Raises:
        Error: If the file is damaged, or is for another processor or number of ranks.
    """
    with _failing_together(communicator):
        name = os.fsdecode(_encode(path))
        again = {"recompile": recompile, "target": target, "mesh": _spell_mesh(mesh) or None}
    options = {"threads": threads, "device": device, "transport": transport, **again}
    return Program(None, name, options, communicator)


def _to_weight(name: str, value: object) -> Array:
    array = _view_as_array(value, f"weight '{name}'")
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A", "E"])
