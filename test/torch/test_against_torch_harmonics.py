"""Random layers, beside those of torch-harmonics with the same arguments and the same seed."""

import inspect
import os
import warnings

import numpy as np
import pytest
import torch
import torch_harmonics as peer

import sphere
import sphere.torch as th
from graphs import assert_close, pick

pytestmark = pytest.mark.filterwarnings("ignore")
GRIDS = ["equiangular", "legendre-gauss", "lobatto", "equiangular-trapezoidal"]
ATTRIBUTES = """nlat_in nlon_in nlat_out nlon_out kernel_shape kernel_size groups groupsize
    out_per_group theta_cutoff grid_in grid_out mode lats_in lons_in lats_out lons_out expand_poles
    skip_resampling nlat nlon lmax mmax grid norm csphase normalize quad_weight in_channels
    out_channels num_groups"""
KERNEL_SHAPES = {
    "piecewise linear": [(3, 4), 4],
    "harmonic": [(2, 3)],
    "zernike": [3],
    "morlet": [2],
    "fourier-bessel": [2],
}
RULES = [
    "clenshaw_curtiss_weights",
    "legendre_gauss_weights",
    "lobatto_weights",
    "trapezoidal_weights",
]


def random_shape(rng):
    return int(rng.integers(4, 12)), int(rng.integers(5, 14))


def leave_some_out(rng, options):
    """Each default is used as often as a value is given."""
    return {name: value for name, value in options.items() if rng.integers(2)}


def random_grids(rng):
    return {"grid_in": pick(rng, GRIDS), "grid_out": pick(rng, GRIDS)}


def random_disco(rng, transposed):
    small = random_shape(rng)
    shapes = [(int(rng.integers(5, 14)), small[1] * pick(rng, [1, 2])), small][
        :: -1 if transposed else 1
    ]
    options = random_grids(rng) | {
        "basis_type": pick(rng, list(KERNEL_SHAPES)),
        "basis_norm_mode": pick(rng, ["none", "nodal", "mean", "geometric", "support", "modal"]),
        "groups": 2,
        "bias": False,
        "theta_cutoff": rng.uniform(0.7, 1.1),
    }
    options = leave_some_out(rng, options)
    extents = pick(rng, KERNEL_SHAPES[options.get("basis_type", "piecewise linear")])
    if extents == (3, 4) and options.get("basis_norm_mode") in ("support", "modal"):
        # Rounding decides whether a point on the edge of a lobe belongs to it.
        extents = 3
    return (4, 6, *shapes, extents), options, (2, 4, *shapes[0])


def random_transform(rng, name):
    shape = random_shape(rng)
    options = {
        "lmax": pick(rng, [3, 4]),
        "mmax": pick(rng, [2, 3]),
        "grid": pick(rng, GRIDS),
        "norm": pick(rng, ["ortho", "four-pi", "schmidt"]),
        "csphase": False,
    }
    options = leave_some_out(rng, options)
    bounds = {key: options[key] for key in options.keys() & {"lmax", "mmax", "grid"}}
    trailing = peer.truncate_sht(*shape, **bounds) if "Inverse" in name else shape
    return shape, options, (3, 2, *trailing)


def random_layer(rng, name):
    """The arguments, the options and the shape of an input."""
    source, target = random_shape(rng), random_shape(rng)
    if "SHT" in name:
        return random_transform(rng, name)
    if name == "ResampleS2":
        options = random_grids(rng) | {"mode": "bilinear-spherical"}
        return (*source, *target), leave_some_out(rng, options), (2, *source)
    if name == "QuadratureS2":
        options = leave_some_out(rng, {"grid": pick(rng, GRIDS), "normalize": True})
        return (source,), options, (*pick(rng, [(), (3,), (2, 3)]), *source)
    if name == "SpectralConvS2":
        options = leave_some_out(rng, random_grids(rng) | {"num_groups": 2, "bias": True})
        return (source, target, 4, 6), options, (2, 4, *source)
    return random_disco(rng, "Transpose" in name)


def remove_turns_at_shared_nodes(got, expected, layer):
    """Rounding decides from which side the peer reaches a node of both grids, and so its turn."""
    rings, columns = ((t - t.round()).abs() < 1e-6 for t in (layer.lat_weights, layer.lon_weights))
    turns = ((got - expected) / (2 * np.pi)).round()
    return got - 2 * np.pi * turns * (rings | columns)


LAYERS = [name for name in th.__all__ if name.endswith(("S2", "SHT"))]
# test_attention_layers.py compares the others.
LAYERS_OF_ONE_INPUT = [name for name in LAYERS if "Attention" not in name]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPHERE_RANDOM_LAYERS", "5"))))
@pytest.mark.parametrize("name", LAYERS_OF_ONE_INPUT)
def test_layer(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    arguments, options, shape = random_layer(rng, name)
    layers = []
    for library in (th, peer):
        torch.manual_seed(seed)
        layers.append(getattr(library, name)(*arguments, **options))
    ours, theirs = layers
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    for attribute in ATTRIBUTES.split():
        if isinstance(expected := getattr(theirs, attribute, None), torch.Tensor):
            torch.testing.assert_close(getattr(ours, attribute), expected)
        elif isinstance(expected, float):
            assert getattr(ours, attribute) == pytest.approx(expected, 1e-13)
        elif expected is not None:
            assert getattr(ours, attribute) == expected

    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(shape, dtype=torch.complex64 if "Inverse" in name else torch.float32)
    if name == "QuadratureS2":
        # An integral that cancels to almost zero has no scale to compare its error with.
        x += 1
    x.requires_grad_()
    with torch.compiler.set_stance("force_eager"):
        results = [layer(x) for layer in layers]
        cotangent = torch.randn_like(results[1])
        gradients = [
            torch.autograd.grad(y, [x, *layer.parameters()], cotangent)
            for y, layer in zip(results, layers, strict=True)
        ]
    # A view refuses detach_(), and some changes in place.
    assert results[1]._is_view() or not results[0]._is_view()
    if options.get("mode") == "bilinear-spherical":
        results[0] = remove_turns_at_shared_nodes(*results, theirs)
    for got, expected in [results, *zip(*gradients, strict=True)]:
        assert got.dtype == expected.dtype
        context = f"{arguments} {options}"
        assert_close(got.detach().numpy(), expected.detach().resolve_conj().numpy(), 1e-5, context)


@pytest.mark.parametrize(
    "path",
    [
        *LAYERS,
        "truncate_sht",
        "disco.convolution.DiscreteContinuousConvS2",
        "quadrature.compute_theta_cutoff",
        *(f"quadrature.{name}" for name in RULES),
    ],
)
def test_signature(path):
    def describe(module):
        for name in path.split("."):
            module = getattr(module, name)
        parameters = inspect.signature(module).parameters.values()
        return [(p.name, p.default) for p in parameters if p.name != "exact"]

    assert describe(th) == describe(peer)


class Cones(th.filter_basis.FilterBasis):
    kernel_size = 1

    def compute_support_vals(self, r, phi, r_cutoff):
        return torch.argwhere((r <= r_cutoff)[None]), (1 - r / r_cutoff).flatten()


@pytest.mark.parametrize("name", LAYERS_OF_ONE_INPUT[:2])
def test_a_basis_of_the_users(name):
    """A subclass, and an object of torch-harmonics, give the numbers of the built-in bases."""
    lobes = peer.filter_basis.get_filter_basis((4, 3), "piecewise linear")
    for basis, shape, norm in ((Cones(1), 1, "mean"), (lobes, (4, 3), "nodal")):
        x, results = torch.randn(2, 2, 6, 9, dtype=torch.float64), []
        for basis_type in (basis, "piecewise linear"):
            torch.manual_seed(0)
            layer = getattr(th, name)(
                2, 3, (6, 9), (7, 9), shape, basis_type, norm, theta_cutoff=0.9
            )
            results.append(layer(x))
        torch.testing.assert_close(*results)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_default_cutoff_and_its_warning(grid):
    seen = []
    for library in (th, peer):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            cutoff = library.quadrature.compute_theta_cutoff(12, grid, 1.5)
        seen.append((cutoff, [warning.category for warning in caught]))
    assert seen[0] == (pytest.approx(seen[1][0], 1e-13), seen[1][1])


@pytest.mark.parametrize("name", RULES)
def test_rule(name):
    for arguments in [(2,), (7, 0.5, 3.0), *[(6, 0, 1, True)] * ("trap" in name)]:
        got, expected = (getattr(library.quadrature, name)(*arguments) for library in (th, peer))
        torch.testing.assert_close(got, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("name", LAYERS_OF_ONE_INPUT[:2])
def test_the_table_has_the_same_entries(name):
    arguments, options, _ = random_disco(np.random.default_rng(1), "Transpose" in name)
    ours, theirs = (getattr(library, name)(*arguments, **options) for library in (th, peer))
    order = np.lexsort(theirs.psi_idx.numpy()[::-1])
    assert torch.equal(ours.psi_idx, theirs.psi_idx[:, order])
    torch.testing.assert_close(ours.psi_vals, theirs.psi_vals[order], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda m: m.DiscreteContinuousConvS2(3, 4, (5, 8), (5, 8), 3, groups=2), ValueError),
        (lambda m: m.DiscreteContinuousConvS2(2, 2, (5, 8), (5, 3), 3), ValueError),
        (
            lambda m: m.DiscreteContinuousConvS2(2, 2, (5, 8), (5, 8), 3, theta_cutoff=0.0),
            ValueError,
        ),
        (lambda m: m.DiscreteContinuousConvS2(2, 2, (5, 8), (5, 8), 3, "gabor"), ValueError),
        (
            lambda m: m.DiscreteContinuousConvS2(2, 2, (5, 8), (5, 8), 3, basis_norm_mode="l2"),
            ValueError,
        ),
        (
            lambda m: m.DiscreteContinuousConvTransposeS2(2, 2, (5, 8), (5, 8), (3,), "harmonic"),
            ValueError,
        ),
        (
            lambda m: m.DiscreteContinuousConvTransposeS2(2, 2, (5, 8), (5, 8), (3, 3, 3)),
            ValueError,
        ),
        (lambda m: m.ResampleS2(5, 8, 5, 9, mode="cubic"), NotImplementedError),
        (lambda m: m.ResampleS2(5, 8, 5, 9, "healpix"), ValueError),
        (lambda m: m.RealSHT(5, 8, grid="healpix"), ValueError),
        (lambda m: m.RealSHT(5, 8)(torch.ones(5, 9)), RuntimeError),
        (lambda m: m.RealVectorSHT(5, 8)(torch.ones(3, 5, 8)), RuntimeError),
        (lambda m: m.SpectralConvS2((5, 8), (5, 8), 3, 4, 2), ValueError),
    ],
)
def test_exception(make, error):
    for library in (th, peer):
        with pytest.raises(error):
            make(library)


@pytest.mark.parametrize("name", ["legendre-gauss", "equiangular"])
def test_winds_follow_its_vector_transforms(name):
    """The peer rounds its factors 1 / (l (l + 1)) to f32."""
    grid, radius = sphere.Grid(name.replace("-", "_"), 21, 24), 2.5
    wind = np.random.default_rng(0).normal(size=(2, 21, 24))
    graph = sphere.Graph()
    given = graph.input("wind", wind.shape, np.float64)
    c = graph.vorticity_divergence(given, grid, radius=radius, lmax=10)
    graph.output("c", c)
    graph.output("smooth", graph.winds(c, grid, radius=radius))
    got, smooth = graph.compile()(wind)

    size = (21, 24, 10, 10, name)
    potentials = peer.RealVectorSHT(*size)(torch.from_numpy(np.stack([-wind[1], wind[0]])))
    south, east = peer.InverseRealVectorSHT(*size)(potentials).numpy()
    factors = (grid.degrees() * (grid.degrees() + 1))[:10, None] / radius
    assert_close(got, factors * np.stack([potentials[1], -potentials[0]]), 1e-7)
    assert_close(smooth, np.stack([east, -south]), 1e-7)
