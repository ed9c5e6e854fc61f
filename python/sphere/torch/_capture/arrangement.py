"""Describes a chain of reshapes and transposes as one arrangement of the axes of a tensor.

PyTorch turns an `einsum` into a `bmm` between such chains. Knowing which axes of the original
tensors they merge, a `Product` reads those tensors where they lie, and writes the wanted order.
"""

import itertools
import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sphere import Graph, Value

# For each axis of a view, the axes of its base that it merges. Axes of extent 1 are left out.
Groups = tuple[tuple[int, ...], ...]


class Arrangement(NamedTuple):
    base: Value
    groups: Groups

    @staticmethod
    def of(x: Value) -> "Arrangement":
        return Arrangement(x, tuple((i,) * (extent != 1) for i, extent in enumerate(x.shape)))

    @property
    def axes(self) -> list[int]:
        return [axis for group in self.groups for axis in group]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(math.prod, self.list_extents()))

    def list_extents(self) -> list[list[int]]:
        return [[self.base.shape[axis] for axis in group] for group in self.groups]

    def regroup(self, shape: Sequence[int]) -> tuple[list[int], Groups] | None:
        """Returns a shape for the base that splits its axes as `shape` needs, and the new groups.

        Returns None if there is none, as for the reshape of 2 x 3 to 3 x 2.
        """
        pieces: list[list[int]] = [[1] * (extent == 1) for extent in self.base.shape]
        waiting, groups = self.axes, list[list[tuple[int, int]]]()
        for wanted in shape:
            groups.append([])
            while wanted > 1:
                axis = waiting[0]
                left = self.base.shape[axis] // math.prod(pieces[axis])
                taken = min(wanted, left)
                if max(wanted, left) % taken:
                    return None
                groups[-1].append((axis, len(pieces[axis])))
                pieces[axis].append(taken)
                wanted //= taken
                waiting = waiting[taken == left :]
        starts = [0, *itertools.accumulate(map(len, pieces))]
        return list(itertools.chain(*pieces)), tuple(
            tuple(starts[axis] + i for axis, i in group) for group in groups
        )

    def find_order(self) -> list[int]:
        """Returns the axes of the view in the order of the base. Those of extent 1 stay put."""
        moving = [i for i, group in enumerate(self.groups) if group]
        ordered = iter(sorted(moving, key=self.groups.__getitem__))
        return [next(ordered) if group else i for i, group in enumerate(self.groups)]

    def build(self, graph: Graph, base: Value) -> Value:
        """Adds the ops that arrange `base`: at most one transpose, and then at most one reshape."""
        y = graph.as_real(base) if base.dtype.kind == "c" else base
        parts, axes = y.shape[len(base.shape) :], self.axes
        if axes != sorted(axes):
            units = [axis for axis, extent in enumerate(base.shape) if extent == 1]
            order = [axis for group in self.groups for axis in group or _pop_first(units)]
            order = [*units, *order, *range(len(base.shape), len(y.shape))]
            places = sorted(range(len(order)), key=order.__getitem__)
            y = graph.broadcast(y, [y.shape[axis] for axis in order], places)
        if y.shape != self.shape + parts:
            y = graph.reshape(y, self.shape + parts)
        return graph.as_complex(y) if parts else y


def _pop_first(items: list[int]) -> list[int]:
    return [items.pop(0)] if items else []


@dataclass(frozen=True)
class Product:
    """An `einsum` of two tensors, whose result can still be given any order of axes."""

    operands: tuple[Value, Value]
    # Each operand has a label for each axis, or None where the extent is 1.
    labels: tuple[list[int | None], ...]
    # The labels of the result. Its axis `i` has the label `i`, so these are also an `Arrangement`'s
    # groups, which give the result of the matrix product.
    groups: Groups

    @staticmethod
    def of(a: Arrangement, b: Arrangement) -> "Product | None":
        """Returns `a @ b`, or None if the two merge their common axes from different extents."""
        (*batch, _, inner), (*other_batch, other_inner, _) = a.list_extents(), b.list_extents()
        if (batch, inner) != (other_batch, other_inner):
            return None
        count = itertools.count()
        *kept, rows, columns, summed = (
            tuple(next(count) for _ in group)
            for group in (*a.groups[:-1], b.groups[-1], a.groups[-1])
        )

        def label(x: Arrangement, *groups: tuple[int, ...]) -> list[int | None]:
            known = dict(zip(x.axes, itertools.chain(*groups), strict=True))
            return [known.get(axis) for axis in range(len(x.base.shape))]

        labels = (label(a, *kept, rows, summed), label(b, *kept, summed, columns))
        return Product((a.base, b.base), labels, (*kept, rows, columns))

    def build(self, groups: Groups, graph: Graph, *operands: Value) -> Value:
        """Adds the `einsum`, with one axis for each label of `groups`, in their order.

        An axis of extent 1 goes to an empty group, or is summed with one of the other operand. Only
        those that are left over cost a reshape.
        """
        counts = [labels.count(None) for labels in self.labels]
        units = [-1 - i for i in range(min(max(counts), max(min(counts), groups.count(()))))]
        free = list(units)
        result = [label for group in groups for label in group or _pop_first(free)]
        terms, factors = [], []
        for x, labels in zip(operands, self.labels, strict=True):
            free = list(units)
            named = [[label] if label is not None else _pop_first(free) for label in labels]
            kept = Arrangement(x, tuple(itertools.compress(Arrangement.of(x).groups, named)))
            factors.append(x if all(named) else kept.build(graph, x))
            terms.append(list(itertools.chain(*named)))
        names = dict(zip(dict.fromkeys(terms[0] + terms[1]), string.ascii_letters, strict=False))
        first, second, last = ("".join(map(names.__getitem__, each)) for each in (*terms, result))
        return graph.einsum(f"{first},{second}->{last}", *factors)
