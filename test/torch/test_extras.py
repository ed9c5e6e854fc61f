"""What torch-harmonics has beside its layers: functions, bases, random fields and helpers."""

import copy
import importlib
import inspect
import math
import pickle

import pytest
import torch
import torch_harmonics as peer
import torch_harmonics.distributed
from torch.testing import assert_close

import sphere.torch as th

pytestmark = pytest.mark.filterwarnings("ignore")
EXACT = {"rtol": 1e-11, "atol": 1e-11}
BASES = [
    ("piecewise linear", 4),
    ("piecewise linear", (3, 4)),
    ("piecewise linear", (4, 3)),
    ("harmonic", (2, 3)),
    ("morlet", 3),
    ("zernike", 4),
    ("fourier-bessel", (3, 2)),
]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def call_both(path, *arguments, **keywords):
    module, name = path.split(".")
    functions = [getattr(getattr(library, module), name) for library in (th, peer)]
    return [function(*arguments, **keywords) for function in functions]


@pytest.mark.parametrize(
    "module", ["cache", "fft", "filter_basis", "legendre", "quadrature", "random_fields", "utils"]
)
def test_every_public_name_has_its_signature(module):
    def describe(member):
        return [(p.name, p.default) for p in inspect.signature(member).parameters.values()]

    theirs = importlib.import_module(f"torch_harmonics.{module}")
    for name, member in vars(theirs).items():
        is_own = getattr(member, "__module__", "") == theirs.__name__
        if is_own and not name.startswith(("_", "load_mola")):
            assert describe(getattr(getattr(th, module), name)) == describe(member), name


@pytest.mark.parametrize("seed", range(12))
def test_legendre_functions(seed):
    torch.manual_seed(seed)
    mmax, lmax = torch.randint(1, 24, (2,)).tolist()
    norm = ["ortho", "four-pi", "schmidt"][seed % 3]
    options = {"norm": norm, "inverse": seed % 2 == 0, "csphase": seed % 4 < 2}
    options |= {"mmin": mmax // 3, "lmin": lmax // 2} if seed > 5 else {}
    t = torch.tensor([0, math.pi, *(3 * torch.rand(5)).tolist(), 4], dtype=torch.float64)
    assert_close(*call_both("legendre.legpoly", mmax, lmax, t.cos(), **options), **EXACT)
    assert_close(*call_both("legendre.dlegpoly", mmax, lmax, t, **options), **EXACT)
    for name in ("legendre._precompute_legpoly", "legendre._precompute_dlegpoly"):
        assert_close(*call_both(name, mmax, lmax, 9, "lobatto", kmin=2, **options), **EXACT)
    assert_close(*call_both("legendre.clm", lmax, seed % lmax - 1), rtol=1e-13, atol=0)


def test_legendre_functions_are_orthonormal_and_do_not_underflow():
    x, weights = th.quadrature.legendre_gauss_weights(200)
    table = th.legendre.legpoly(151, 200, x, mmin=150, lmin=150)[0]
    assert_close(2 * math.pi * table * weights @ table.T, torch.eye(50).double(), **EXACT)
    x = torch.tensor([0.45], dtype=torch.float64).cos()
    value = th.legendre.legpoly(1101, 3001, x, mmin=1100, lmin=3000).item()
    assert value == pytest.approx(-0.369, abs=1e-3)
    assert th.legendre.clm(100, 100) == pytest.approx(1.4e-187, rel=0.05, abs=0)


@pytest.mark.parametrize(("kind", "shape"), BASES)
def test_a_basis(kind, shape):
    ours, theirs = call_both("filter_basis.get_filter_basis", shape, kind)
    assert ours is th.filter_basis.get_filter_basis(shape, kind)
    assert th.filter_basis.get_filter_basis([2, 3], "harmonic").kernel_shape == [2, 3]
    assert (repr(ours), ours.isotropic_mask) == (repr(theirs), theirs.isotropic_mask)
    assert_close(ours.compute_l2_norms(0.7, 9, 31), theirs.compute_l2_norms(0.7, 9, 31), **EXACT)
    assert_close(ours.get_init_factors(), theirs.get_init_factors())
    options = {"width": 0.6} if kind == "harmonic" else {}
    for dtype in (torch.float32, torch.float64):
        points = torch.rand(5, 7, dtype=dtype), 2 * math.pi * torch.rand(5, 7, dtype=dtype)
        # torch-harmonics has the factorials of Zernike's polynomials in f32.
        tolerance = 1e-11 if dtype == torch.float64 and kind != "zernike" else 1e-5
        got, expected = (b.compute_support_vals(*points, 0.8, **options) for b in (ours, theirs))
        assert_close(got, expected, rtol=tolerance, atol=tolerance)
    assert pickle.loads(pickle.dumps(ours)).kernel_size == theirs.kernel_size


@pytest.mark.parametrize("shape", [(2, 4), (3, 4), (4, 3), (5, 6), 4])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_hat_functions_have_the_same_bits_on_their_edges(shape, dtype):
    """neuraloperator normalises functions whose values on its grid are mere rounding errors."""
    bases = call_both("filter_basis.get_filter_basis", shape, "piecewise linear")
    for radius, count in ((2 / 128, 3), (0.1, 5), (1 / 3, 7)):
        axis = torch.linspace(-radius, radius, count, dtype=dtype)
        x, y = torch.meshgrid(axis, axis, indexing="ij")
        for phi in (torch.atan2(y, x), torch.atan2(y, x) + math.pi):
            results = [b.compute_support_vals(torch.hypot(x, y), phi, radius) for b in bases]
            assert_close(*results, rtol=0, atol=0)


def test_the_parts_of_the_bases():
    r, phi = torch.rand(2, 6, dtype=torch.float64)
    n, position = torch.tensor([0, 1, 2, 3, 4, 4]), torch.tensor([0, 0, 1, 3, 1, 2])
    for kind, name, arguments in [
        ("harmonic", "hann_window", (r, 0.7)),
        ("harmonic", "gaussian_window", (r, 0.7)),
        ("zernike", "zernikepoly", (r, phi, n, position)),
        ("zernike", "zernikeradial", (r, n, (2 * position - n).abs())),
    ]:
        bases = call_both("filter_basis.get_filter_basis", 2, kind)
        assert_close(*[getattr(basis, name)(*arguments) for basis in bases], rtol=1e-5, atol=1e-5)


def test_a_layer_follows_a_subclass_of_a_built_in_basis():
    class Doubled(th.filter_basis.ZernikeFilterBasis):
        def compute_support_vals(self, r, phi, r_cutoff):
            indices, values = super().compute_support_vals(r, phi, r_cutoff)
            return indices, 2 * values

        def get_init_factors(self, device=None):
            return torch.tensor([1.0, 0, 0])

    class Windowed(th.filter_basis.HarmonicFilterBasis):
        def hann_window(self, r, width=1.0):
            return 1 - r

    def make(basis):
        return th.DiscreteContinuousConvS2(1, 1, (5, 8), (5, 8), 2, basis, "none")

    doubled = make(Doubled(2))
    assert_close(doubled.psi_vals, 2 * make("zernike").psi_vals)
    assert doubled.weight.flatten().bool().tolist() == [True, False, False]
    with pytest.raises(NotImplementedError, match="Windowed replaces hann_window"):
        make(Windowed(2))


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 0.5, "sigma": 2, "radius": 3, "grid": "legendre-gauss", "dtype": torch.float64}],
)
def test_random_fields(options):
    results = []
    for field in call_both("random_fields.GaussianRandomFieldS2", 9, **options):
        torch.manual_seed(1)
        drawn = field(3)
        xi = torch.randn(field.sqrt_eig.shape[1:], dtype=drawn.dtype.to_complex())
        results.append([drawn, field(7, xi), field.state_dict(), field.isht.norm == "backward"])
    assert_close(*results, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["RealSHT", "InverseRealSHT", "RealVectorSHT"])
def test_a_transform_shows_its_table_and_refuses_a_changed_one(name):
    ours, theirs = call_both(f"sht.{name}", 6, 9, grid="lobatto", norm="schmidt")
    ((table, expected),) = theirs.named_buffers()
    assert list(ours.float().buffers()) == []
    assert_close(getattr(ours, table), expected.float())
    x = torch.randn(ours._source, dtype=torch.complex64 if "Inverse" in name else torch.float32)
    assert_close(copy.deepcopy(ours).double()(x), theirs(x))
    assert ours.state_dict() == {}
    getattr(ours, table)[..., 1] *= 2
    for call in (ours, torch.compile(ours, backend="sphere")):
        with pytest.raises(RuntimeError, match=f"the table '{table}' of this {name} was changed"):
            call(x)


def test_a_subclass_may_have_other_weights():
    layer, x = th.RealSHT(6, 9, 3), torch.randn(6, 9)
    expected = layer(x)
    layer.weights = torch.nn.Parameter(torch.ones(2, 3, 3))
    assert torch.equal(layer(x), expected)


@pytest.mark.parametrize("vector", ["", "Vector"])
def test_an_exact_transform_resolves_all_rings_but_one(vector):
    analysis = getattr(th, f"Real{vector}SHT")(13, 24, exact=True)
    synthesis = getattr(th, f"InverseReal{vector}SHT")(13, 24, 12, 12)
    c = torch.randn(2, 12, 12, dtype=torch.complex128).tril()
    c[..., 0], c[:, 0] = c[..., 0].real.clone(), 0
    assert_close(analysis(synthesis(c)), c, **EXACT)
    x = torch.randn(2, 13, 24, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(analysis, x, fast_mode=True)


@pytest.mark.parametrize(("dim", "modes", "n"), [(-1, None, None), (0, 7, 8), (1, 2, 5), (1, 6, 6)])
def test_ffts(dim, modes, n):
    assert_close(*call_both("fft.rfft", torch.randn(6, 7, 8), modes, dim, norm="forward"))
    assert_close(*call_both("fft.irfft", torch.randn(5, 4, 3, dtype=torch.complex64), n, dim))


@pytest.mark.parametrize("cutoff", [0.01, 0.3, 0.6])
def test_bands_and_halos(cutoff):
    rings = [th.quadrature.precompute_latitudes(*grid)[0] for grid in ([17], [8, "legendre-gauss"])]
    assert_close(*call_both("quadrature.latitude_support_band", *rings, cutoff))
    assert_close(*call_both("quadrature.effective_theta_cutoff", cutoff))
    shards = ([6, 6, 5], [3, 3, 2])
    assert_close(*call_both("distributed.compute_polar_halo_radius", *rings, cutoff, *shards))
    with pytest.raises(ValueError, match="wider than the smallest shard"):
        th.distributed.compute_polar_halo_radius(*rings, 2, *shards)


def test_helpers():
    find = th.cache.lru_cache(copy=True)(lambda n: torch.rand(n))
    find(2).zero_()
    assert find(2).all()
    assert torch.equal(find(2), find(2))

    x = torch.rand(3, 2).T.requires_grad_()
    y = th.utils.ensure_contiguous(x)
    (gradient,) = torch.autograd.grad(y, x, x.detach())
    assert (y.is_contiguous(), gradient.is_contiguous(), torch.equal(x, y)) == (True,) * 3

    def double(x):
        th.utils.check(len(x) == 2, lambda: f"got {len(x)}")
        return 2 * x

    assert torch.equal(torch.compile(double, backend="eager", fullgraph=True)(x), 2 * x)
    with pytest.raises(RuntimeError, match="got 3"):
        double(x.T)
    assert th.utils.torch_compile_supported() == peer.utils.torch_compile_supported()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: th.legendre.legpoly(2, 2, torch.tensor([1.5])), "cosines from -1 to 1"),
        (lambda: th.legendre.legpoly(2, 2, torch.zeros(1), lmin=3), "0 <= lmin <= lmax"),
        (lambda: th.legendre.legpoly(10**6, 10**6, torch.zeros(9)), "at most 30000 degrees"),
        (lambda: th.legendre._precompute_legpoly(2, 2, 4, kmax=5), "kmax <= 4"),
        (lambda: th.legendre._precompute_legpoly(2, 2, torch.ones(4)), "before 0.9.3"),
        (lambda: th.legendre.clm(1, 2), "an order from -1 to 1"),
        (lambda: th.random_fields.GaussianRandomFieldS2(4, alpha=1), "an alpha above 1"),
        (lambda: th.fft.rfft(torch.ones(4), n=2), "nmodes"),
        (lambda: th.RealSHT(4, 8, grid="lobatto", exact=True), "only an equiangular grid"),
        (lambda: th.filter_basis.ZernikeFilterBasis(33), "32"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
