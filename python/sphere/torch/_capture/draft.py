"""A graph whose unused ops are dropped at the end.

A rule can therefore translate one op without knowing which of its results will be needed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from sphere import Graph, Value

_Recipe = tuple[Callable[..., Value], Sequence[Value]]


class Draft(Graph):
    """A graph that remembers how it made each value, so that `finish` can copy the needed ones."""

    def __init__(self) -> None:
        super().__init__()
        # Each recipe says how to make its value again in another graph, and from which operands.
        self._recipes: dict[Value, _Recipe] = {}
        self._inputs: list[Value] = []
        self._viewed: dict[Value, Value] = {}

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = "float32") -> Value:
        self._inputs.append(self._add_by(lambda graph: Graph.input(graph, name, shape, dtype)))
        return self._inputs[-1]

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        return self._add_by(lambda graph: Graph.constant(graph, values, dtype))

    def op(self, name: str, *operands: Value, attributes: str = "") -> Value:
        return self._add_by(
            lambda graph, *given: Graph.op(graph, name, *given, attributes=attributes), *operands
        )

    def view(self, x: Value, shape: Sequence[int]) -> Value:
        """Reshapes `x`, so that a chain of views costs at most one `reshape` op.

        The result may be `x` itself or an earlier value. Call `reshape` where a new value is
        needed, as it is for the variable of a gradient.
        """
        source = self._viewed.get(x, x)
        if source.shape == tuple(shape):
            return source
        result = self.reshape(source, shape)
        self._viewed[result] = source
        return result

    def finish(self, results: Mapping[str, Value]) -> Graph:
        """Returns a graph with all the inputs, but with only the ops that `results` depend on."""
        needed = {*self._inputs, *results.values()}
        for value, (_, operands) in reversed(self._recipes.items()):
            if value in needed:
                needed.update(operands)
        graph, copies = Graph(), dict[Value, Any]()
        for value, (make, operands) in self._recipes.items():
            if value in needed:
                copies[value] = make(graph, *map(copies.get, operands))
        for name, value in results.items():
            graph.output(name, copies[value])
        return graph

    def _add_by(self, make: Callable[..., Value], *operands: Value) -> Value:
        value = make(self, *operands)
        self._recipes[value] = (make, operands)
        return value
