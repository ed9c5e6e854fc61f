"""Describes how the operands and the results of a formula are sharded on a mesh."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Layout(NamedTuple):
    """The sharding of one tensor. It is stored as JSON, which turns its tuples into lists."""

    # Each split has an axis counted from the end, the mesh axes that split it, and the extent of
    # each shard.
    splits: Sequence[tuple[int, Sequence[str], Sequence[int]]] = ()
    # The tensor is a partial sum along these mesh axes.
    partial: Sequence[str] = ()

    def widen(self, local: Sequence[int]) -> list[int]:
        """Returns the shape of the whole tensor, given the shape of one rank's shard."""
        shape = list(local)
        for axis, _, extents in self.splits:
            shape[axis] = sum(extents)
        return shape

    def spell(self, rank: int) -> str:
        """Returns the sharding of a tensor of `rank` axes, as `Graph.shard_input` takes it."""
        axes = [""] * rank
        for axis, names, extents in self.splits:
            axes[axis] = f"{', '.join(names)} at {[0, *itertools.accumulate(extents)]}"
        terms = f", partial {{{', '.join(self.partial)}}}" if self.partial else ""
        return "[" + ", ".join(f"{{{axis}}}" for axis in axes) + "]" + terms


def write_placement(
    mesh: Mapping[str, int],
    ranks: Sequence[int],
    operands: Sequence[Layout],
    result: Layout,
    sums_gradients: bool = True,
) -> dict[str, object] | None:
    """Returns the `placement` argument of `write_op`, which is None for a single rank.

    `ranks` are the numbers of the mesh's ranks in the default process group, in the mesh's order.
    Without `sums_gradients`, each rank gets only its term of a replicated operand's gradient.
    """
    if len(ranks) == 1:
        return None
    return {
        "mesh": mesh,
        "ranks": ranks,
        "operands": operands,
        "result": result,
        "summed": sums_gradients,
    }


def find_placement(node: Any) -> Any:
    """Returns the placement of a formula's root op, or None if it runs on one rank."""
    return node["placement"] if "op" in node else find_placement(node.get("pull") or node["push"])


def find_layouts(node: Any) -> tuple[list[Layout], list[Layout]]:
    """Returns the layouts of a formula's operands, and those of its results."""
    placement = find_placement(node)
    if "op" in node:
        layouts = [Layout(*layout) for layout in placement["operands"]]
        if node.get("shares_keys"):
            del layouts[2]
        return layouts, [Layout(*placement["result"])]
    operands, results = find_layouts(node.get("pull") or node["push"])
    operands = operands[: node["count"]]
    variables = [operands[i] for i in node["variables"]]
    if "push" in node:
        return operands + variables, results

    def find_gradient(layout: Layout) -> Layout:
        used = [*layout.partial, *(name for _, names, _ in layout.splits for name in names)]
        idle = [name for name in placement["mesh"] if name not in used]
        return Layout(layout.splits, () if placement["summed"] else idle)

    return operands + [Layout(layout.splits) for layout in results], list(
        map(find_gradient, variables)
    )
