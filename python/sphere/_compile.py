"""Compiles a graph into a program, at once or when a call has fixed its open extents."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from sphere._communicator import Communicator
from sphere._library import Error, check, library
from sphere._program import Program, _failing_together, _read, _spell_mesh, _spell_shapes

_KEPT_PROGRAMS = 8


def compile(
    source: str | os.PathLike[str],
    *,
    target: str = "cpu",
    threads: int | None = None,
    function: str | None = None,
    mesh: Mapping[str, int] | None = None,
    communicator: Communicator | None = None,
    precision: str = "full",
    device: int | None = None,
    transport: str = "best",
    derive: str | Sequence[str] | None = None,
    wrt: str | Sequence[str] | None = None,
    gradients: str = "summed",
    memory_budget: int | str | None = None,
    tune: bool = False,
    shapes: Mapping[str, int | Sequence[int]] | None = None,
) -> Program:
    """Compiles a graph into a program that you can call.

    What is doubtful but not wrong, such as a degree that the grid does not resolve, gives a
    `UserWarning`.

    Args:
        source: The graph as MLIR text, or the path of a file of text or bytecode. A string is taken
            as a path if it is a single line that ends in `.mlir` or `.mlirbc`.
        target: The kind of machine to run on: `"cpu"`, `"cuda"`, or `"interpreter"` for the slow
            reference implementation in `f64`.
        threads: The number of CPU threads. By default there is one for each core that this process
            may use, up to the job's CPU quota. The ranks on a machine share its cores.
        function: The name of the function to compile, which is needed if the source has several.
        mesh: Sizes that replace those of the graph's mesh, by axis, as in `{"polar": 4}`.
        communicator: This rank's communicator, which is needed if the mesh has several ranks. All
            of them must then make this call.
        precision: How exact products of `f32` tensors must be. `"full"` keeps all bits. `"high"`,
            `"tf32"` and `"bf16"` let matrix hardware round the factors to 16, 11 and 8 bits.
        device: For the target `"cuda"`, the number of the GPU. By default it is the GPU of the
            current CUDA context. Without a context, it is this rank's number on its machine, modulo
            the number of GPUs.
        transport: For the target `"cuda"`, how ranks exchange messages. `"nccl"` uses NCCL, and
            `"host"` goes through pinned host memory. `"best"` takes NCCL if every rank has it and a
            GPU of its own, and otherwise warns and goes through the host.
        derive: A derivative to compile in place of the graph. `"value_and_gradient"` also returns
            the gradients of the first result, a real scalar. `"vjp"` also takes a cotangent for
            each result, and also returns the gradients. `"jvp"` also takes a tangent for each of
            `wrt`, and also returns one for each result. `"forward"` and `"backward"` are the two
            halves of `"vjp"`: the first also returns saved values, and the second takes the
            arguments, those values and the cotangents. A sequence of these is applied in turn.
        wrt: The names of the arguments to differentiate by, in the order of their gradients. By
            default these are all the arguments.
        gradients: What the ranks get as the gradient of an argument that several of them hold. With
            `"summed"` each gets the whole gradient. With `"partial"` each gets its own term, and
            you add those up.
        memory_budget: The most memory that one rank's intermediate results may take, in bytes or as
            text such as `"2.5GB"`. Results that do not fit are dropped and computed again. By
            default there is no limit.
        tune: Whether to time other schedules for the CPU's kernels, and use the fastest. The first
            such compile may take two minutes, and later ones find the winners in the disk cache.
            Results may be rounded differently.
        shapes: The extents that arguments leave open as `?`, by the argument's name, as in
            `{"x": 8}`. Give the whole shape, or the extents up to the last `?`. Without this, the
            arrays of each call fix them. With a communicator it is needed.

    Returns:
        The program.

    Raises:
        Error: If the graph or an option is not valid, or the graph needs more memory than there is.
            For a fault in the graph, the message has its place in the source.
    """
    with _failing_together(communicator):
        sizes = _spell_mesh(mesh)
        text, name = _read(source)
        given = dict(shapes or {})
    options = {"target": target, "threads": threads, "function": function, "mesh": sizes}
    for_cuda = {"device": device, "transport": transport}
    derived = {"derive": derive, "wrt": wrt, "gradients": gradients}
    planning = {"memory_budget": memory_budget, "tune": tune, "precision": precision}
    chosen = {**options, **for_cuda, **derived, **planning}

    def compile_for(found: Mapping[str, Sequence[int]]) -> Program:
        spelt = _spell_shapes({**given, **found})
        return Program(text, name, {**chosen, "shapes": spelt})

    ranks = {} if communicator else _list_open_ranks(text, name, function)
    ranks |= {argument: 0 for argument in ranks if argument in given}
    if any(ranks.values()):
        return _OpenProgram(ranks, compile_for)
    return Program(text, name, {**chosen, "shapes": _spell_shapes(given)}, communicator)


def _list_open_ranks(source: bytes, name: str, function: str | None) -> dict[str, int]:
    """Returns the rank of each argument that has an open extent, and 0 for each other argument.

    The result may be empty if no argument has one.
    """
    ranks: dict[str, int] = {}

    def report(argument: bytes, rank: int) -> None:
        ranks[argument.decode(errors="replace")] = rank

    graph = (source, len(source), os.fsencode(name), (function or "").encode())
    callback = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int)(report)
    check(library.sphere_internal_list_open_inputs(*graph, callback))
    return ranks


class _OpenProgram(Program):
    """It compiles a `Program` for the shapes of each call, and keeps the latest few."""

    def __init__(
        self,
        ranks: Mapping[str, int],
        compile_for: Callable[[Mapping[str, Sequence[int]]], Program],
    ) -> None:
        self._ranks = ranks
        self._find = functools.lru_cache(_KEPT_PROGRAMS)(lambda pairs: compile_for(dict(pairs)))

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        # A derivative takes more arguments than the graph, after the graph's own.
        arrays = dict(zip(self._ranks, args, strict=False)) | kwargs
        given = {name: getattr(array, "shape", ()) for name, array in arrays.items()}
        return self._fix(given)(*args, **kwargs)

    def _fix(self, given: Mapping[str, Sequence[int]]) -> Program:
        """Returns the program for arguments of these shapes."""
        shapes = []
        for name, rank in self._ranks.items():
            if rank and name not in given:
                raise Error(f"the graph takes ({', '.join(self._ranks)}), but '{name}' is missing")
            shape = tuple(map(int, given.get(name, ())))
            if rank and len(shape) != rank:
                raise Error(f"input '{name}' must be an array of {rank} axes, but has {len(shape)}")
            if rank:
                shapes.append((name, shape))
        return self._find(tuple(shapes))

    def __getattr__(self, name: str) -> NoReturn:
        """All the rest of a `Program` needs one of the attributes that only fixed shapes give."""
        if name not in ("inputs", "outputs", "bytes_sent", "_handle", "_communicator"):
            raise AttributeError(name)
        raise Error(
            "the graph has extents '?', so this program can only be called; for anything else,"
            " compile it with the option shapes"
        )
