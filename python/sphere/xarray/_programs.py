"""Applies a compiled program to labelled arrays."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sphere import Error, Program, TensorInfo
from sphere._compile import _OpenProgram
from sphere._program import Recipe, _bind, _to_array
from sphere._types import bfloat16, make_array, widen
from sphere.xarray._blocks import Task, as_tuple, map_blocks
from sphere.xarray._labels import Labels, Operand
from sphere.xarray._placement import MODES, Order, find_placement

_KEPT_PROGRAMS = 8
_follow = functools.lru_cache(_KEPT_PROGRAMS)(Recipe.follow)


@dataclasses.dataclass(eq=False)
class _Task(Task):
    """It is pickled without its program, which a worker makes again from the recipe."""

    program: Program | None
    recipe: Recipe
    plain: Mapping[str, NDArray[Any]]
    # For each labelled argument: how many axes a run takes, and where the points of its grid lie.
    sources: Mapping[str, tuple[int, Order | None]]
    targets: Sequence[tuple[tuple[int, ...], np.dtype[Any], Order | None]]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"program": None}

    def __call__(self, *blocks: NDArray[Any]) -> Any:
        program = self.program or _follow(self.recipe)
        infos = {info.name: info for info in program.inputs}
        given = list(zip(blocks, self.sources.items(), strict=True))
        leading = np.broadcast_shapes(*(x.shape[: x.ndim - rank] for x, (_, (rank, _)) in given))
        outputs = [np.empty(leading + shape, dtype) for shape, dtype, _ in self.targets]
        for index in np.ndindex(leading):
            arguments = dict(self.plain)
            for block, (name, (rank, order)) in given:
                x = np.broadcast_to(block, leading + block.shape[block.ndim - rank :])[index]
                x = np.reshape(order.arrange(x) if order else x, infos[name].shape)
                arguments[name] = make_array(x, infos[name].dtype)
            results = as_tuple(program(**arguments))
            for output, y, (shape, _, order) in zip(outputs, results, self.targets, strict=True):
                y = widen(y) if y.dtype == bfloat16 else y
                output[index] = (order.restore(y) if order else y).reshape(shape)
        return tuple(outputs) if len(outputs) > 1 else outputs[0]


def list_inputs(program: Program) -> list[str]:
    if isinstance(program, _OpenProgram):
        return list(program._ranks)
    if not isinstance(program, Program):
        raise Error(f"expected a sphere.Program, but got a {type(program).__name__}")
    return [info.name for info in program.inputs]


def _arrange(
    array: xr.DataArray, neighbours: Mapping[Hashable, xr.Variable], over: Sequence[str]
) -> Operand:
    """Returns an operand that takes all dimensions but those in `over`."""
    try:
        place, doubt = find_placement(array, neighbours), ""
    except Error as error:
        place, doubt = None, str(error)
    last = place.dims if place else MODES if {*MODES} <= {*array.dims} - {*over} else ()
    dims = [dim for dim in array.dims if dim not in last and dim not in over]
    return Operand(array, [*dims, *last], place, doubt)


def _fit(operand: Operand, info: TensorInfo) -> Operand:
    """Matches the dimensions with the axes from the last, and leaves the others to loop over."""
    left, extents, dims = list(operand.dims), list(operand.shape), []
    for extent in reversed(info.shape):
        # A dimension of one entry may lie between two that the program has.
        while extents and extents[-1] == 1 != extent:
            del left[-1], extents[-1]
        if extents and extents[-1] == extent:
            dims.append(left.pop())
            extents.pop()
        elif extent == 1:
            dims.append(None)
        else:
            break
    if len(dims) < len(info.shape) or (operand.place and {*left} & {*operand.place.dims}):
        has = ", ".join(f"{dim}: {n}" for dim, n in zip(operand.dims, operand.shape, strict=True))
        raise Error(f"input '{info.name}' has the shape {info.shape}, but the array has ({has})")
    if not np.can_cast(operand.array.dtype, np.result_type(_widen(info.dtype), "f4"), "same_kind"):
        raise Error(f"input '{info.name}' cannot hold the array's {operand.array.dtype}")
    return dataclasses.replace(operand, dims=dims[::-1])


def _widen(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype == bfloat16 else dtype


def _fix_shapes(
    program: _OpenProgram, operands: Mapping[str, Operand], inputs: Mapping[str, Any]
) -> Program:
    shapes = {name: getattr(value, "shape", ()) for name, value in inputs.items()}
    for name, operand in operands.items():
        rank = program._ranks.get(name, 0)
        shapes[name] = ((1,) * rank + operand.shape)[len(operand.shape) :]
    return program._fix(shapes)


def apply(
    program: Program,
    inputs: Mapping[str, Any],
    neighbours: Mapping[Hashable, xr.Variable],
    over: str | Sequence[str],
    units: str | Mapping[str, str] | None,
) -> dict[str, xr.DataArray]:
    over = [over] if isinstance(over, str) else list(over)
    arrays = {name: x for name, x in inputs.items() if isinstance(x, xr.DataArray)}
    if not arrays:
        raise Error(
            f"the graph takes ({', '.join(list_inputs(program))}), but none is labelled data"
        )
    operands = {name: _arrange(x, neighbours, over) for name, x in arrays.items()}
    if isinstance(program, _OpenProgram):
        program = _fix_shapes(program, operands, inputs)
    _bind(program.inputs, (), inputs)
    if program._communicator is not None:
        raise Error("a program with a communicator cannot be applied to labelled arrays")
    for dim in over:
        if not any(dim in x.array.dims and dim not in x.dims for x in operands.values()):
            raise Error(
                f"'{dim}' is no dimension to go through, since no input has it off its grid"
            )
    infos = {info.name: info for info in program.inputs}
    names = [info.name for info in program.outputs]
    stated = dict.fromkeys(names, units) if isinstance(units, str) else dict(units or {})
    if unknown := stated.keys() - names:
        raise Error(f"the graph has no result '{unknown.pop()}'; it has: {', '.join(names)}")

    labels = Labels(program, {name: _fit(x, infos[name]) for name, x in operands.items()})
    results = [labels.describe(info) for info in program.outputs]
    task = _Task(
        program,
        program._recipe,
        {k: _to_array(x, infos[k]) for k, x in inputs.items() if k not in operands},
        {k: (len(x.taken), x.place.order if x.place else None) for k, x in labels.operands.items()},
        [
            (y.shape, _widen(i.dtype), y.order)
            for y, i in zip(results, program.outputs, strict=True)
        ],
    )
    mapped = map_blocks(
        task,
        [(x.strip(), x.taken) for x in labels.operands.values()],
        [(y.dims, shape, t) for y, (shape, t, _) in zip(results, task.targets, strict=True)],
    )
    finished = {}
    for name, array, result in zip(names, mapped, results, strict=True):
        finished[name] = array.assign_coords(result.coords).assign_attrs(result.attrs).rename(name)
        if name in stated:
            finished[name].attrs["units"] = stated[name]
    return finished
