"""Writes small graphs around NumPy arrays, and runs them."""

from dataclasses import dataclass

import numpy as np

import sphere

GRID_KINDS = [
    "equiangular",
    "legendre_gauss",
    "lobatto",
    "equiangular_trapezoidal",
    "cell_centred",
    "equiangular_north_pole",
]
VARIANTS = [f"algorithm {a} mix {m}" for a in ("direct", "fourier") for m in ("after", "before")]
# Vector bytes and registers of SSE, NEON, AVX2 and AVX-512. Any host can run the tiles of each.
VECTOR_SHAPES = [(16, 16), (16, 32), (32, 16), (64, 32)]


@dataclass(frozen=True)
class Grid:
    kind: str
    nlat: int
    nlon: int

    @property
    def shape(self):
        return (self.nlat, self.nlon)

    def __str__(self):
        return f"<{self.kind}, {self.nlat} x {self.nlon}>"


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        return "tensor<" + "".join(f"{n}x" for n in self.shape) + self.element + ">"


class Graph:
    def __init__(self, dtype=np.float64):
        self.dtype = np.dtype(dtype)
        self.element = f"f{8 * self.dtype.itemsize}"
        self.arguments, self.arrays, self.lines = [], [], []

    def input(self, array):
        self.arrays.append(np.asarray(array, self.dtype))
        self.arguments.append(Value(f"%a{len(self.arguments)}", np.shape(array), self.element))
        return self.arguments[-1]

    def add(self, text, shape, element=None):
        """Appends `%v = text`, with the type of the result in place of TYPE."""
        result = Value(f"%v{len(self.lines)}", tuple(shape), element or self.element)
        self.lines.append(f"  {result.name} = {text.replace('TYPE', result.type)}")
        return result

    def op(self, head, operands, clauses, shape):
        names = ", ".join(operand.name for operand in operands)
        types = ", ".join(operand.type for operand in operands)
        return self.add(f"sphere.{head} {names} {clauses} : {types} -> TYPE", shape)

    def map(self, name, *operands):
        names = ", ".join(operand.name for operand in operands)
        return self.add(f"{name} {names} : TYPE", operands[0].shape)

    def disco(self, x, weight, bias, source, target, clauses, transposed=False):
        return self.op(
            "disco_conv_transpose" if transposed else "disco_conv",
            [x, weight, bias] if bias else [x, weight],
            f"from {source} to {target} {clauses}",
            (*x.shape[:-3], weight.shape[0], *target.shape),
        )

    def resample(self, x, source, target, mode="bilinear"):
        clauses = f"from {source} to {target} mode {mode}"
        return self.op("resample", [x], clauses, (*x.shape[:-2], *target.shape))

    def text(self, *results):
        arguments = ", ".join(f"{a.name}: {a.type}" for a in self.arguments)
        types = ", ".join(result.type for result in results)
        returned = ", ".join(result.name for result in results)
        body = "\n".join([*self.lines, f"  return {returned} : {types}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}\n"

    def run(self, *results, vectors=None, **options):
        if vectors:
            options |= {"vector_bytes": vectors[0], "vector_registers": vectors[1]}
        return sphere.Program(self.text(*results).encode(), "<test>", options)(*self.arrays)

    def check(self, *results, tolerance=None, **options):
        """Holds the compiled graph to the interpreter, and returns its results."""
        tolerance = tolerance or (2e-5 if self.dtype == np.float32 else 1e-11)
        got = self.run(*results, **options)
        expected = self.run(*results, target="interpreter")
        for pair in zip(got, expected, strict=True) if len(results) > 1 else [(got, expected)]:
            assert_close(*pair, tolerance, self.text(*results))
        return got


def assert_close(got, expected, tolerance, context=""):
    """The largest error is at most `tolerance` times the largest expected value."""
    expected = np.asarray(expected)
    assert got.shape == expected.shape, context
    if expected.size:
        error = np.abs(got - expected).max()
        assert error <= tolerance * np.abs(expected).max(), f"error {error:.3g} in\n{context}"


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_grid(rng, nlon):
    return Grid(pick(rng, GRID_KINDS), int(rng.integers(2, 14)), nlon)


def random_options(rng):
    return {"vectors": pick(rng, VECTOR_SHAPES), "threads": int(rng.integers(1, 4))}
