"""The internal FFT primitive, against NumPy."""

import numpy as np
import pytest

from graphs import VECTOR_SHAPES, Graph, assert_close

# Every radix, products of several, and primes past the largest butterfly.
LENGTHS = [*range(1, 27), 32, 34, 36, 38, 49, 58, 64, 77, 90, 97, 128, 243, 360, 720, 722, 1442]


@pytest.mark.parametrize("length", LENGTHS)
def test_transform_and_adjoint(length):
    rng = np.random.default_rng(length)
    aliases = int(rng.choice([s for s in (1, 1, 2, 3, 5) if length % s == 0]))
    orders = max(1, length // aliases // 2 + 1 - int(rng.choice([0, 0, 2])))
    modes = np.arange(aliases)[:, None] * (length // aliases) + np.arange(orders)
    x = rng.normal(size=(11, length))
    planes = rng.normal(size=(11, 2 * aliases, orders))
    spectrum = np.fft.fft(x)[:, modes]
    expected = np.stack([spectrum.real, spectrum.imag], axis=2).reshape(planes.shape)
    full = np.zeros(x.shape, complex)
    full[:, modes] = planes[:, 0::2] + 1j * planes[:, 1::2]

    graph = Graph(np.float32 if length % 3 == 1 else np.float64)
    forward = graph.op("fft", [graph.input(x)], "", planes.shape)
    adjoint = graph.op("fft adjoint", [graph.input(planes)], "", x.shape)
    got, back = graph.run(forward, adjoint, vectors=VECTOR_SHAPES[length // 2 % 4])
    tolerance = 10 * np.finfo(graph.dtype).eps
    assert_close(got, expected, tolerance)
    assert_close(back, length * np.fft.ifft(full).real, tolerance)
