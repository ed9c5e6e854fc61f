"""The rule for sphere's own layers."""

from collections.abc import Sequence

import torch

from sphere.torch import _op  # noqa: F401  Importing it defines `torch.ops.sphere.evaluate`.
from sphere.torch._capture.draft import UnsupportedError
from sphere.torch._capture.parts import Parts, copy, join, split
from sphere.torch._capture.translation import Translation, rule
from sphere.torch._formula import build, read
from sphere.torch._layout import find_placement


@rule(torch.ops.sphere.evaluate)
def _evaluate(
    call: Translation, formula: str, shape: object, operands: Sequence[Parts]
) -> list[Parts]:
    if find_placement(read(formula)):
        raise UnsupportedError("it runs on several ranks")
    values = [join(call.graph, x) for x in operands]
    if "op" not in read(formula):
        # One operand may depend on another, and the derivative must not follow that path.
        # Copies make the operands independent variables.
        values = [copy(call.graph, value) for value in values]
    return [split(call.graph, y) for y in build(call.graph, read(formula), values)]
