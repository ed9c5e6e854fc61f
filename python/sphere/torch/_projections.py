"""The four projections of an attention layer.

Each is a call of its own, so that autograd saves its result for the backward pass. The compiler
therefore cannot fold them into each other as it does in a graph, and this module does so instead.
"""

import torch

from sphere.torch._formula import write_op
from sphere.torch._op import evaluate
from sphere.torch._settings import find_autocast_type

# This is a weight and a bias. No weight means that the projection does nothing.
Projection = tuple[torch.Tensor | None, torch.Tensor | None]
_LINEAR = write_op("linear", axis=-3)


def project(x: torch.Tensor, projection: Projection) -> torch.Tensor:
    """Mixes the channels of `x`."""
    weight, bias = projection
    if weight is None:
        return x
    shape = (x.shape[0], len(weight), *x.shape[2:])
    given = (x, weight) if bias is None else (x, weight, bias)
    return evaluate(_LINEAR, shape, *given, cast=find_autocast_type(x), shields=False)


def fold_projections(
    projections: tuple[tuple[torch.Tensor, torch.Tensor | None], ...],
    heads: int,
    *,
    has_plain_scores: bool,
    gives_means: bool,
) -> list[Projection]:
    """Returns cheaper projections of the query, key, value and output that give the same layer.

    Args:
        projections: The layer's own four.
        heads: The number of its heads.
        has_plain_scores: Whether nothing comes between the projections and their product.
        gives_means: Whether the weights of each query add up to 1.
    """
    (wq, bq), (wk, bk), (wv, bv), (wo, bo) = [(w.flatten(1), b) for w, b in projections]
    folded: list[Projection] = [(wq, bq), (wk, bk), (wv, bv), (wo, bo)]
    # Products of 16 bits would round the folded weights once more than torch-harmonics does.
    if wq.dtype.itemsize == 2 or find_autocast_type(wq):
        return folded
    if has_plain_scores:
        if bq is not None and bk is not None:
            # The softmax ignores the keys' bias. This gives it a gradient of zeros, and not None.
            bq, bk = bq + 0 * bk, None
        folded[:2] = (wq, bq), (wk, bk)
        if heads == 1 and bk is None and wk.shape[1] <= wk.shape[0]:
            folded[:2] = (wk.mT @ wq, None if bq is None else _apply(wk.mT, bq)), (None, None)
    if gives_means and bv is not None and bo is not None:
        bv, bo = None, bo + _apply(wo, bv)
    folded[2:] = (wv, bv), (wo, bo)
    if heads == 1 and bv is None and wv.shape[1] <= wv.shape[0]:
        folded[2:] = (None, None), (wo @ wv, bo)
    return folded


def _apply(matrix: torch.Tensor, vector: torch.Tensor) -> torch.Tensor:
    return (matrix * vector).sum(1)
