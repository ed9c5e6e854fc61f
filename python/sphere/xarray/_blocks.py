"""Runs a graph on each field of some arrays, at once or chunk by chunk under Dask."""

import dataclasses
import functools
import math
import pickle
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sphere import Error, Graph, Program, Value
from sphere.xarray._placement import Order, Placement, place_modes

# A run takes about this many values of each input, which bounds the memory for its work.
_VALUES_A_RUN = 1 << 24
_KEPT_PROGRAMS = 16
# Dask's threads all start with the same graph, and one of them should compile it.
_compiling = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Kernel:
    """A graph on a batch of fields. It holds no program, so that Dask can send it to a worker."""

    # It takes a graph, a batch for each input, and `arguments`. It returns the results.
    build: Callable[..., Sequence[Value]]
    arguments: tuple[Hashable, ...]
    shapes: tuple[tuple[int, ...], ...]
    dtype: np.dtype[Any]

    def trace(self, batch: int) -> tuple[Graph, Sequence[Value]]:
        graph = Graph()
        inputs = [graph.input(f"x{i}", (batch, *s), self.dtype) for i, s in enumerate(self.shapes)]
        return graph, self.build(graph, *inputs, *self.arguments)


@functools.lru_cache(_KEPT_PROGRAMS)
def _compile(kernel: Kernel, batch: int, threads: int | None) -> Program:
    graph, results = kernel.trace(batch)
    for position, result in enumerate(results):
        graph.output(f"y{position}", result)
    return graph.compile(threads=threads)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


class Task:
    """A function of blocks. Dask takes two tasks with equal tokens and inputs to be one."""

    def __dask_tokenize__(self) -> bytes:
        # Its own token would see a `Grid` as a tuple, without the first longitude.
        return pickle.dumps(self)


@dataclasses.dataclass(frozen=True, eq=False)
class _Task(Task):
    kernel: Kernel
    sources: Sequence[Order]
    target: Order
    results: Sequence[np.dtype[Any]]
    threads: int | None

    def __call__(self, *blocks: NDArray[Any]) -> Any:
        pairs = list(zip(blocks, self.sources, strict=True))
        leading = np.broadcast_shapes(*(x.shape[: x.ndim - len(o.shape)] for x, o in pairs))
        count = math.prod(leading)
        fields = [np.broadcast_to(x, leading + o.shape).reshape(count, *o.shape) for x, o in pairs]
        outputs = [np.empty((count, *self.target.shape), dtype) for dtype in self.results]
        largest = max(math.prod(order.shape) for order in (*self.sources, self.target))
        runs = max(1, math.ceil(count / max(1, _VALUES_A_RUN // largest)))
        batch = max(1, math.ceil(count / runs))
        for start in range(0, count, batch):
            with _compiling:
                program = _compile(self.kernel, batch, self.threads)
            # The last run overlaps the one before, so that one program serves all.
            part = slice(min(start, count - batch), start + batch)
            inputs = [
                np.asarray(order.arrange(x[part]), self.kernel.dtype)
                for x, order in zip(fields, self.sources, strict=True)
            ]
            for output, result in zip(outputs, as_tuple(program(*inputs)), strict=True):
                output[part] = self.target.restore(result)
        shaped = tuple(output.reshape(leading + self.target.shape) for output in outputs)
        return shaped if len(shaped) > 1 else shaped[0]


def map_blocks(
    task: Callable[..., Any],
    arrays: Sequence[tuple[xr.DataArray, Sequence[Hashable]]],
    results: Sequence[tuple[Sequence[Hashable], Sequence[int], np.dtype[Any]]],
) -> list[xr.DataArray]:
    """Applies `task` to blocks, which have all of the listed dimensions of each array at their end.

    Each result has the other dimensions, and then those listed with its shape and its type.
    """
    operands, taken = [], []
    for position, (array, dims) in enumerate(arrays):
        # Names of their own keep xarray from pairing them.
        taken.append([f"input {position} axis {axis}" for axis in range(len(dims))])
        whole = array.chunk(dict.fromkeys(dims, -1)) if array.chunks else array
        operands.append(whole.rename(dict(zip(dims, taken[-1], strict=True))))
    made = [[f"result {i} axis {j}" for j in range(len(r[0]))] for i, r in enumerate(results)]
    sizes = {
        k: n for own, r in zip(made, results, strict=True) for k, n in zip(own, r[1], strict=True)
    }
    try:
        operands = list(xr.align(*operands, join="exact", copy=False))
    except ValueError as error:
        raise Error(f"the arrays have different labels; select the same ones: {error}") from None
    kinds = tuple(np.empty(0, dtype) for _, _, dtype in results)
    mapped = xr.apply_ufunc(
        task,
        *operands,
        input_core_dims=taken,
        output_core_dims=made,
        keep_attrs=True,
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": sizes, "meta": kinds if len(kinds) > 1 else kinds[0]},
    )
    finished = []
    for array, own, (dims, _, _) in zip(as_tuple(mapped), made, results, strict=True):
        if taken_twice := {*dims} & {*array.dims}:
            raise Error(f"the result needs the dimension '{taken_twice.pop()}', which is in use")
        array = array.drop_vars([dim for dim in dims if dim in array.coords])
        finished.append(array.rename(dict(zip(own, dims, strict=True))))
        finished[-1].attrs = {}
    return finished


def choose_type(arrays: Sequence[xr.DataArray], is_complex: bool = False) -> np.dtype[Any]:
    for array in arrays:
        if array.dtype.kind not in "biuf" + "c" * is_complex:
            raise Error(f"expected real numbers, but '{array.name}' holds {array.dtype}")
    narrow, wide = (np.complex64, np.complex128) if is_complex else (np.float32, np.float64)
    return np.dtype(narrow if all(np.can_cast(x.dtype, narrow) for x in arrays) else wide)


def run(
    build: Callable[..., Sequence[Value]],
    arguments: tuple[Hashable, ...],
    inputs: Sequence[tuple[xr.DataArray, Placement]],
    target: Placement | None = None,
) -> list[xr.DataArray]:
    """Returns the results of a `Kernel`. Without a `target`, their axes are degrees and orders."""
    arrays, places = zip(*inputs, strict=True)
    shapes = tuple(place.grid.shape if place.grid else place.order.shape for place in places)
    kernel = Kernel(build, arguments, shapes, choose_type(arrays, places[0].grid is None))
    results = kernel.trace(1)[1]
    target = target or place_modes(*results[0].shape[1:])
    # Dask keeps the cores busy by itself.
    threads = 1 if any(array.chunks for array in arrays) else None
    types = [result.dtype for result in results]
    task = _Task(kernel, [place.order for place in places], target.order, types, threads)
    operands = [(place.strip(array), place.dims) for array, place in inputs]
    mapped = map_blocks(task, operands, [(target.dims, target.order.shape, t) for t in types])
    return [y.assign_coords(target.coords).assign_attrs(target.attrs) for y in mapped]
