"""The four projections of an attention layer.

They are calls apart from the attention, so that autograd saves their results for the backward pass.
The compiler therefore cannot fold them into each other as it does in a graph, and this module does
so instead.
"""

from collections.abc import Sequence

import torch

from sphere.torch._formula import write_fan, write_op
from sphere.torch._op import evaluate_several
from sphere.torch._settings import find_autocast_type

# This is a weight and a bias. No weight means that the projection does nothing.
Projection = tuple[torch.Tensor | None, torch.Tensor | None]
_LINEAR = write_op("linear", axis=-3)


def project(
    fields: Sequence[torch.Tensor], projections: Sequence[Projection]
) -> list[torch.Tensor]:
    """Mixes the channels of each field by its projection.

    All projections of one tensor are a single call. That rounds and saves the tensor once, and adds
    up its gradients without storing them.
    """
    results = list(fields)
    given = [[each for each in projection if each is not None] for projection in projections]
    for first, x in enumerate(fields):
        group = [i for i, other in enumerate(fields) if other is x and given[i]]
        if not group or group[0] != first:
            continue
        projected = evaluate_several(
            write_fan(_LINEAR, [len(given[i]) for i in group]),
            (x.shape[0], len(given[first][0]), *x.shape[2:]),
            [x, *[each for i in group for each in given[i]]],
            cast=find_autocast_type(x),
            shields=False,
        )
        for i, y in zip(group, projected, strict=True):
            results[i] = y
    return results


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
