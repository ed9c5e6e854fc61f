"""A graph whose unused ops are dropped at the end.

A rule can therefore translate one op without knowing which of its results will be needed.
Views cost nothing until they are read: each is made from its base, and not from the view before it.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from sphere import Graph, Value
from sphere.torch._capture.arrangement import Arrangement, Groups, Product

_Recipe = tuple[Callable[..., Value], Sequence[Value]]
# The library takes 16 axes, and a complex tensor needs one for its parts.
_MOST_AXES = 15
TOO_MANY_INDICES = "it has too many indices for sphere"


class UnsupportedError(Exception):
    """Raised for an op that must stay with PyTorch. The message can follow "because"."""

    # The op of the traced graph that it was raised for, once that is known.
    op: object = None


class Draft(Graph):
    """A graph that remembers how it made each value, so that `finish` can copy the needed ones."""

    def __init__(self, most_indices: int | None = None) -> None:
        super().__init__()
        self._most_indices = most_indices
        # Each recipe says how to make its value again in another graph, and from which operands.
        self._recipes: dict[Value, _Recipe] = {}
        self._inputs: list[Value] = []
        self._arrangements: dict[Value, Arrangement] = {}
        self._views: dict[Arrangement, Value] = {}
        self._reshaped: dict[Value, Value] = {}
        self._turned: dict[Value, Value] = {}
        self._conjugates: dict[Value, Value] = {}
        self._products: dict[Value, Product] = {}
        # The pieces of each value that `splice` made, by that value and the axis.
        self._pieces: dict[tuple[Value, int], Sequence[Value]] = {}

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = "float32") -> Value:
        self._inputs.append(self._add_by(lambda graph: Graph.input(graph, name, shape, dtype)))
        return self._inputs[-1]

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        return self._add_by(lambda graph: Graph.constant(graph, values, dtype))

    def op(self, name: str, *operands: Value, attributes: str = "") -> Value:
        return self._add_by(
            lambda graph, *given: Graph.op(graph, name, *given, attributes=attributes), *operands
        )

    def take(
        self, x: Value, axis: int, indices: Sequence[int], *, fill: float | None = None
    ) -> Value:
        if self._most_indices and len(indices) > self._most_indices:
            raise UnsupportedError(TOO_MANY_INDICES)
        return super().take(x, axis, indices, fill=fill)

    def view(self, x: Value, shape: Sequence[int]) -> Value:
        """Reshapes `x`, which may be complex.

        The result may be `x` itself or an earlier value. Call `reshape` where a new value is
        needed, as it is for the variable of a gradient.
        """
        if x.shape == tuple(shape):
            return x
        known = self._find_arrangement(x)
        regrouped = known.regroup(shape) if math.prod(shape) else None
        if regrouped and len(regrouped[0]) <= _MOST_AXES:
            return self._arrange(self._rebase(known.base, regrouped[0]), regrouped[1])
        return self._rebase(known.base if known.axes == sorted(known.axes) else x, shape)

    def permute(self, x: Value, order: Sequence[int]) -> Value:
        """Returns `x.permute(order)`. `x` may be complex."""
        base, groups = self._find_arrangement(x)
        return self._arrange(base, tuple(groups[axis] for axis in order))

    def splice(self, pieces: Sequence[Value], axis: int) -> Value:
        """Concatenates `pieces`, so that `cut` can take them apart again."""
        flat = (each for x in pieces for each in self._pieces.get((x, axis), [x]))
        filled = [x for x in flat if x.shape[axis]] or pieces[:1]
        if len(filled) == 1:
            return filled[0]
        y = self.concat(filled, axis)
        self._pieces[y, axis] = filled
        return y

    def cut(self, x: Value, axis: int, start: int, stop: int) -> Value:
        """Slices `x`, or else the pieces from which it was spliced.

        A chain of assignments to slices then becomes one concatenation.
        """
        if stop - start == x.shape[axis]:
            return x
        if start == stop or (x, axis) not in self._pieces:
            return self.slice(x, axis, start, stop)
        kept = []
        for piece in self._pieces[x, axis]:
            extent = piece.shape[axis]
            if start < extent and stop > 0:
                kept.append(self.cut(piece, axis, max(start, 0), min(stop, extent)))
            start, stop = start - extent, stop - extent
        return self.splice(kept, axis)

    def pick(self, x: Value, axis: int, indices: Sequence[int], fill: float | None = None) -> Value:
        """Returns `take`, as a slice where the indices rise evenly."""
        if not len(indices):
            return self.slice(x, axis, 0, 0)
        start, stop = indices[0], indices[-1] + 1
        step = indices[1] - start if len(indices) > 1 else 1
        if start < 0 or step < 1 or list(indices) != list(range(start, stop, step)):
            return self.take(x, axis, indices, fill=fill)
        return (
            self.slice(x, axis, start, stop, step) if step > 1 else self.cut(x, axis, start, stop)
        )

    def turn(self, x: Value) -> Value:
        """Returns `as_real` of a complex value, or `as_complex` of a real one, without a detour."""
        if x not in self._turned:
            y = self.as_real(x) if x.dtype.kind == "c" else self.as_complex(x)
            self._turned[x], self._turned[y] = y, x
        return self._turned[x]

    def conjugate(self, x: Value) -> Value:
        base, groups = self._find_arrangement(x)
        if base not in self._conjugates:
            y = self._add_by(_conjugate, base)
            self._conjugates[y] = base
            return self._arrange(y, groups)
        return self._arrange(self._conjugates[base], groups)

    def multiply(self, a: Value, b: Value) -> Value:
        """Returns `a @ b` for equal leading axes, as one `einsum` of their bases if possible."""
        plain = Product.of(Arrangement.of(a), Arrangement.of(b))
        product = Product.of(self._find_arrangement(a), self._find_arrangement(b)) or plain
        if not product or 0 in a.shape + b.shape:
            return self.einsum("...ij,...jk->...ik", a, b)
        apart = tuple((label,) for group in product.groups for label in group)
        y = self._add_by(functools.partial(product.build, apart), *product.operands)
        self._products[y] = product
        return self._arrange(y, product.groups)

    def find_order(self, x: Value) -> list[int]:
        """Returns the order of the axes of `x` in which an op reads it without a transpose."""
        known = self._find_arrangement(x)
        # A product writes any order at the same price.
        return list(range(len(x.shape))) if known.base in self._products else known.find_order()

    def finish(self, results: Mapping[str, Value]) -> Graph:
        """Returns a graph with all the inputs, but with only the ops that `results` depend on."""
        needed = self._list_needed(results.values())
        uses = Counter([*results.values(), *(x for y in needed for x in self._recipes[y][1])])
        for y in needed & self._arrangements.keys():
            base = self._arrangements[y].base
            if base in self._products and uses[base] == 1:
                is_result = {y, self._turned.get(y)} & {*results.values()}
                self._recipes[y] = self._merge(self._products[base], y, not is_result)
        needed = self._list_needed(results.values())
        graph, copies = Graph(), dict[Value, Any]()
        for value, (make, operands) in self._recipes.items():
            if value in needed:
                copies[value] = make(graph, *map(copies.get, operands))
        for name, value in results.items():
            graph.output(name, copies[value])
        return graph

    def _merge(self, product: Product, y: Value, is_read: bool) -> _Recipe:
        """Returns the recipe by which `product` writes its arrangement `y` at once.

        Conjugating an input would copy it. If an op reads `y`, the other factor and the result are
        conjugated instead, since that fuses into the ops on both sides.
        """
        sources = [self._conjugates.get(x) for x in product.operands]
        inputs = {*self._inputs, *map(self._turned.get, self._inputs)} - {None}
        is_input = [x in inputs for x in sources]
        moves = is_read and is_input.count(True) == 1 and not inputs & {*product.operands}
        spared = is_input.index(True) if moves else None
        groups = self._arrangements[y].groups

        def make(graph: Graph, *operands: Value) -> Value:
            if spared is not None:
                operands = tuple(
                    x if i == spared else _conjugate(graph, x) for i, x in enumerate(operands)
                )
            result = _reshape(graph, product.build(groups, graph, *operands), y.shape)
            return result if spared is None else _conjugate(graph, result)

        operands = product.operands
        return make, [self._conjugates[x] if i == spared else x for i, x in enumerate(operands)]

    def _list_needed(self, results: Iterable[Value]) -> set[Value]:
        needed = {*self._inputs, *results}
        for value, (_, operands) in reversed(self._recipes.items()):
            if value in needed:
                needed.update(operands)
        return needed

    def _find_arrangement(self, x: Value) -> Arrangement:
        return self._arrangements.get(x) or Arrangement.of(x)

    def _arrange(self, base: Value, groups: Groups) -> Value:
        wanted = Arrangement(base, groups)
        if wanted == Arrangement.of(base):
            return base
        source = self._reshaped.get(base) if wanted.axes == sorted(wanted.axes) else None
        if source and source.shape == wanted.shape:
            return source
        if wanted not in self._views:
            self._views[wanted] = (
                _reshape(self, source, wanted.shape) if source else self._add_by(wanted.build, base)
            )
            self._arrangements[self._views[wanted]] = wanted
        return self._views[wanted]

    def _rebase(self, x: Value, shape: Sequence[int]) -> Value:
        """Reshapes `x` into a value that later views take as their base."""
        if x.shape == tuple(shape):
            return x
        source = self._reshaped.get(x, x)
        y = _reshape(self, source, shape)
        if y is not source:
            self._reshaped[y] = source
        return y

    def _add_by(self, make: Callable[..., Value], *operands: Value) -> Value:
        value = make(self, *operands)
        self._recipes[value] = (make, operands)
        return value


def _reshape(graph: Graph, x: Value, shape: Sequence[int]) -> Value:
    if x.shape == tuple(shape):
        return x
    if x.dtype.kind != "c":
        return graph.reshape(x, shape)
    return graph.as_complex(graph.reshape(graph.as_real(x), (*shape, 2)))


def _conjugate(graph: Graph, x: Value) -> Value:
    pairs = graph.as_real(x)
    signs = graph.broadcast(graph.constant([1, -1], pairs.dtype), pairs.shape, [-1])
    return graph.as_complex(pairs * signs)
