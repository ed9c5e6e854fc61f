"""`sphere.torch.rings`. The ops themselves are compared with ducc0 and healpy in test/python."""

import math
import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sphere
import sphere.torch as th
from sphere.torch import rings

REDUCED = sphere.RingGrid("octahedral", 4)
LISTED = sphere.RingGrid("reduced_gauss", [20, 24, 28, 32, 32, 28, 24, 20])
NESTED = sphere.RingGrid("healpix_nested", 2)
GAUSS = sphere.Grid("legendre_gauss", 8, 16)


def sample(grid, function):
    north, east = grid.latitudes(), grid.longitudes()
    north = north[:, None] if isinstance(grid, sphere.Grid) else north
    return torch.tensor(function(north, east))


def wave(north, east):
    return 2 + np.sin(north) + np.cos(north) ** 2 * np.sin(2 * east)


@pytest.mark.parametrize("grid", [REDUCED, LISTED])
def test_coefficients_are_those_on_a_rectangular_grid(grid):
    options = {"norm": "schmidt", "csphase": False}
    expected = th.RealSHT(8, 16, 4, grid="legendre-gauss", **options)(sample(GAUSS, wave))
    assert_close(rings.RealSHT(grid, **options)(sample(grid, wave)), expected)
    assert_close(rings.InverseRealSHT(grid, **options)(expected), sample(grid, wave))


def test_vector_round_trip():
    modes = rings.RealVectorSHT(GAUSS, 4)(torch.randn(3, 2, 8, 16, dtype=torch.float64))
    assert_close(rings.RealVectorSHT(REDUCED)(rings.InverseRealVectorSHT(REDUCED)(modes)), modes)


def test_iterations_correct_healpix():
    grid = sphere.RingGrid("healpix", 4)
    x, synthesis = sample(grid, wave), rings.InverseRealSHT(grid, 4)
    rough, fine = (synthesis(rings.RealSHT(grid, 4, iterations=n)(x)) - x for n in (0, 3))
    assert fine.abs().max() < 1e-3 * rough.abs().max()


def test_a_convolution_has_the_parameters_and_numbers_of_the_rectangular_one():
    torch.manual_seed(0)
    plain = th.SpectralConvS2((4, 8), (4, 8), 2, 4, 2, "legendre-gauss", "legendre-gauss", True)
    torch.nn.init.normal_(plain.spectral_bias)
    coarse = sphere.Grid("legendre_gauss", 4, 8)
    layer = rings.SpectralConvS2(REDUCED, coarse, 2, 4, 2, True)
    layer.load_state_dict(plain.state_dict())
    x, same = (torch.stack([sample(g, wave), 3 - sample(g, wave)]) for g in (REDUCED, coarse))
    assert_close(layer(x), plain(same))


def test_integral_loss_and_resampling():
    x = sample(REDUCED, wave)
    assert_close(rings.QuadratureS2(REDUCED)(x).item(), 8 * math.pi)
    assert_close(rings.SquaredErrorS2(REDUCED)(x, x - 3).item(), 9.0)
    fine = sphere.RingGrid("healpix_nested", 32)
    moved = rings.ResampleS2(fine, REDUCED)(sample(fine, wave))
    assert_close(moved, x, rtol=0, atol=3e-3)
    assert rings.QuadratureS2(REDUCED)(x.bfloat16()).dtype == torch.float32


@pytest.mark.parametrize(
    "layer",
    [
        rings.RealSHT(NESTED, iterations=1),
        rings.ResampleS2(NESTED, GAUSS),
        rings.SpectralConvS2(NESTED, sphere.RingGrid("healpix", 1), 1, 1),
        lambda x, loss=rings.SquaredErrorS2(NESTED): loss(x, x.flip(-1)),  # noqa: B008
    ],
)
def test_derivatives(layer):
    x = torch.randn(1, 48, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(layer, x, check_forward_ad=True, fast_mode=True)


def test_a_model_compiles_and_pickles():
    model = torch.nn.Sequential(
        rings.SpectralConvS2(REDUCED, NESTED, 2, 3),
        torch.nn.GELU(),
        rings.ResampleS2(NESTED, GAUSS),
    )
    x, results = torch.randn(2, 2, 208), []
    for run in (model, torch.compile(model, backend="sphere", fullgraph=True)):
        y = run(x)
        results.append((y, torch.autograd.grad(y.square().sum(), list(model.parameters()))))
    assert_close(*results, rtol=1e-4, atol=1e-4)
    assert_close(pickle.loads(pickle.dumps(model))(x), results[0][0])


def test_kfac_finds_the_direction_of_the_rectangular_layer():
    modes, directions = torch.randn(5, 2, 4, 4, dtype=torch.complex64), []
    for grid in (REDUCED, GAUSS):
        torch.manual_seed(0)
        layer = rings.SpectralConvS2(grid, grid, 2, 3, lmax=4)
        kfac = th.KFAC(layer, torch.optim.SGD(layer.parameters(), 0.1))
        y = layer(rings.InverseRealSHT(grid, 4)(modes))
        rings.SquaredErrorS2(grid)(y, torch.zeros_like(y)).backward()
        kfac.step()
        assert not kfac.skipped
        directions.append(layer.weight.grad)
    assert_close(*directions, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rings.RealSHT("healpix"), "expected a sphere.Grid or a sphere.RingGrid"),
        (lambda: rings.RealSHT(sphere.RingGrid("healpix_nested", 3)), "power of two"),
        (lambda: rings.RealSHT(NESTED, 0), "positive lmax"),
        (lambda: rings.RealSHT(NESTED, iterations=33), "0 to 32 iterations"),
        (lambda: rings.InverseRealSHT(NESTED, iterations=1), "a synthesis none"),
        (lambda: rings.SpectralConvS2(NESTED, NESTED, 1, 1, lmax=0), "positive lmax"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_loss_does_not_broadcast():
    with pytest.raises(RuntimeError, match="two inputs of one shape"):
        rings.SquaredErrorS2(NESTED)(torch.ones(2, 48), torch.ones(48))
