"""What all layers share."""

import torch

from sphere.torch._op import evaluate


class Layer(torch.nn.Module):
    """One formula, which maps the last axes of its input and keeps those before."""

    _takes_complex = False

    def _define(self, formula: str, source: tuple[int, ...], target: tuple[int, ...]) -> None:
        """Ends the constructor. `source` and `target` are the extents of those last axes."""
        self._formula, self._source, self._target = formula, tuple(source), tuple(target)
        self._finish()

    def _finish(self) -> None:
        """A distributed layer takes its share here."""

    def _evaluate(self, x: torch.Tensor, *parameters: torch.Tensor | None) -> torch.Tensor:
        leading = x.dim() - len(self._source)
        if leading < 0 or x.shape[leading:] != self._source:
            raise RuntimeError(
                f"expected an input that ends in {self._source}, but got {tuple(x.shape)}"
            )
        if x.is_complex() != self._takes_complex:
            kind = "complex" if self._takes_complex else "real"
            raise RuntimeError(f"expected a {kind} input, but got {x.dtype}")
        given = [parameter for parameter in parameters if parameter is not None]
        return evaluate(self._formula, (*x.shape[:leading], *self._target), x, *given)
