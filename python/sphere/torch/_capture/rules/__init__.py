"""The rules that translate ATen ops, with a module for each family. Importing one registers it."""

from sphere.torch._capture.rules import (
    arithmetic,
    complex_numbers,
    creation,
    fourier,
    indexing,
    layers,
    masks,
    products,
    reductions,
    views,
    windows,
)

__all__ = [
    "arithmetic",
    "complex_numbers",
    "creation",
    "fourier",
    "indexing",
    "layers",
    "masks",
    "products",
    "reductions",
    "views",
    "windows",
]
