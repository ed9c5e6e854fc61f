"""The factors and inverses of a 3 x 3 convolution in PyTorch."""

from typing import Any

import torch

from harmonic_peers import Layer

DAMPING = 0.03


def build_kfac_peers(x: Any, e: Any) -> dict[str, Layer]:
    """With the patches of the whole batch at once, and with those of one sample at a time."""
    samples, positions = len(e), e[0, 0].numel()

    def invert(factor: Any) -> Any:
        damped = factor + DAMPING * torch.eye(len(factor))
        return torch.cholesky_inverse(torch.linalg.cholesky(damped)).flatten()

    def sum_products(features: Any) -> Any:
        return torch.matmul(features, features.mT).sum(0)

    def run(at_once: int) -> Any:
        patches = (torch.nn.functional.unfold(part, 3, padding=1) for part in x.split(at_once))
        a = sum(map(sum_products, patches)) / samples
        g = sum_products(e.flatten(2)) * samples / positions
        return torch.cat([invert(a), invert(g)])

    return {"PyTorch": lambda: run(samples), "PyTorch by sample": lambda: run(1)}
