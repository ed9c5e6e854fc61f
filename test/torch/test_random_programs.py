"""The back end "sphere" is invisible. SPHERE_RANDOM_PROGRAMS asks for more seeds, as 1000."""

import os

import pytest
import torch
from random_program import draw, make_layers, observe

from sphere.torch._capture import costs


@pytest.fixture(scope="module")
def layers():
    return make_layers()


@pytest.mark.filterwarnings("error:.*PyTorch runs")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SPHERE_RANDOM_PROGRAMS", "8"))))
def test_a_random_program_behaves_as_in_eager_mode(seed, layers, monkeypatch):
    torch.compiler.reset()
    if seed % 4:
        # Sphere then takes every op that it can.
        monkeypatch.setattr(costs, "DISPATCH", 1e9)
    program, source, calls = draw(seed, layers)
    compiled = torch.compile(program, backend="sphere")
    for call in calls:
        got, expected = (observe(each, layers, *call) for each in (compiled, program))
        for key in ("strides", "aliases"):
            assert got.pop(key) == expected.pop(key), f"{key} in the call {call} of\n{source}"
        # The spectral layer's parameters, and so their gradients, are in f32.
        torch.testing.assert_close(
            got, expected, rtol=1e-6, atol=1e-7, msg=lambda m, c=call: f"{m}\nin {c} of\n{source}"
        )
