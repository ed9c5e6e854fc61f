"""Ring grids against ducc0 and healpy. Both are under the GPL, so only tests may import them."""

import ducc0
import healpy
import numpy as np
import pytest

from graphs import Graph, Grid, RingGrid, assert_close, random_complex

pytestmark = pytest.mark.filterwarnings("ignore:.*(analysis goes up|lie elsewhere)")
# The classic grid N16, whose lengths follow no formula.
N16 = [20, 27, 32, 40, 45, 48, 60, 60, *[64] * 8]
GRIDS = [
    RingGrid("octahedral", 24),
    RingGrid("healpix", 12),
    RingGrid("reduced_gauss", N16 + N16[::-1]),
]


def describe_rings(grid):
    """Gives ducc0's arguments and the weight of each point, without asking sphere."""
    if grid.kind == "healpix":
        return ducc0.healpix.Healpix_Base(grid.size, "RING").sht_info(), np.pi / (3 * grid.size**2)
    lengths = np.array(grid.size)
    if grid.kind == "octahedral":
        lengths = 20 + 4 * np.r_[0 : grid.size, grid.size - 1 : -1 : -1]
    rings = {
        "theta": ducc0.misc.GL_thetas(len(lengths)),
        "nphi": lengths.astype(np.uint64),
        "phi0": np.zeros(len(lengths)),
        "ringstart": (np.cumsum(lengths) - lengths).astype(np.uint64),
    }
    return rings, (ducc0.misc.GL_weights(len(lengths), 1) / lengths).repeat(lengths)


def pack(c):
    """Both peers list the coefficients order by order."""
    orders, degrees = np.triu_indices(c.shape[-1])
    return c[..., degrees, orders]


def draw_coefficients(rng, *shape):
    c = np.tril(random_complex(rng, *shape))
    c[..., 0] = c[..., 0].real
    return c


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("spin", [0, 1])
@pytest.mark.parametrize("grid", GRIDS, ids=lambda grid: grid.kind)
@pytest.mark.usefixtures("without_real_nvrtc")
def test_transforms_equal_ducc0s(grid, spin, target):
    rng, graph, degrees = np.random.default_rng(spin), Graph(), 30
    x = rng.normal(size=(1 + spin, *grid.shape))
    c = draw_coefficients(rng, 1 + spin, degrees, degrees)
    clauses = "vector" * spin
    analysis = graph.sht(graph.input(x), grid, degrees, degrees, clauses)
    got = graph.run(analysis, graph.isht(graph.input(c), grid, clauses), target=target)

    rings, weights = describe_rings(grid)
    options = {"lmax": degrees - 1, "spin": spin, **rings}
    # ducc0 has vector harmonics of unit norm, and the other sign for the toroidal ones.
    norms = np.sqrt(np.arange(degrees) * np.arange(1, degrees + 1))[:, None] ** spin
    scales = norms * np.array([1, -1])[: 1 + spin, None, None]
    analysed = ducc0.sht.adjoint_synthesis(map=x * weights, **options)
    assert_close(pack(got[0] * scales), analysed, 1e-11)
    assert_close(got[1], ducc0.sht.synthesis(alm=pack(c * scales), **options), 1e-11)


@pytest.mark.parametrize("nside", [1, 2, 16, 128])
def test_the_nested_order_is_healpys(nside):
    ring, nested, graph = RingGrid("healpix", nside), RingGrid("healpix_nested", nside), Graph()
    numbers = np.arange(12 * nside**2)
    x = graph.input(numbers)
    got = graph.run(graph.resample(x, nested, ring), graph.resample(x, ring, nested))
    assert np.array_equal(got[0], healpy.ring2nest(nside, numbers))
    assert np.array_equal(got[1], healpy.nest2ring(nside, numbers))
    theta, phi = healpy.pix2ang(nside, numbers, nest=True)
    assert_close(
        np.stack([nested.latitudes(), nested.longitudes()]), [np.pi / 2 - theta, phi], 1e-14
    )


@pytest.mark.parametrize("iterations", [0, 3])
def test_the_analysis_is_healpys(iterations):
    grid, graph = RingGrid("healpix_nested", 8), Graph()
    x = np.random.default_rng(0).normal(size=grid.shape)
    c = graph.run(graph.sht(graph.input(x), grid, 24, 24, f"iterations {iterations}"))
    assert_close(pack(c), healpy.map2alm(healpy.reorder(x, n2r=True), iter=iterations), 1e-11)


@pytest.mark.parametrize("source", [RingGrid("healpix", 6), RingGrid("healpix_nested", 8)], ids=str)
@pytest.mark.parametrize(
    "target", [RingGrid("healpix_nested", 32), GRIDS[0], Grid("equiangular", 46, 72, 2.5)], ids=str
)
def test_resampling_is_healpys(source, target):
    graph, x = Graph(), np.random.default_rng(0).normal(size=source.shape)
    listed = [
        graph.add(f"sphere.{name} on {target} : TYPE", [target.shape[axis]])
        for name, axis in [("latitudes", 0), ("longitudes", -1)]
    ]
    got, latitudes, longitudes = graph.run(graph.resample(graph.input(x), source, target), *listed)
    if len(target.shape) == 2:
        latitudes, longitudes = np.meshgrid(latitudes, longitudes, indexing="ij")
    nest = "nested" in source.kind
    assert_close(got, healpy.get_interp_val(x, np.pi / 2 - latitudes, longitudes, nest), 1e-11)
