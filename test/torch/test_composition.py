"""What works with a layer of torch-harmonics, or with PyTorch's own ops, works with ours."""

import io

import pytest
import torch
import torch_harmonics as peer
from torch.autograd import forward_ad
from torch.testing import assert_close

import sphere.torch as th
from sphere.torch import s2cnn

pytestmark = pytest.mark.filterwarnings("ignore")
SHAPE, GAUSS = (4, 6), "legendre-gauss"
DISCO = (2, 2, SHAPE, SHAPE, 3)
LAYERS = {
    "disco": lambda m: m.DiscreteContinuousConvS2(*DISCO, theta_cutoff=1.2),
    "transposed": lambda m: m.DiscreteContinuousConvTransposeS2(*DISCO, theta_cutoff=1.2),
    "spectral": lambda m: m.SpectralConvS2(SHAPE, SHAPE, 2, 2, 1, GAUSS, GAUSS, True),
    "resample": lambda m: m.ResampleS2(*SHAPE, 5, 7, GAUSS),
    "angles": lambda m: m.ResampleS2(*SHAPE, 5, 7, GAUSS, mode="bilinear-spherical"),
    "sht": lambda m: m.RealSHT(*SHAPE, grid=GAUSS),
    "quadrature": lambda m: m.QuadratureS2(SHAPE),
}


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture(params=LAYERS)
def pair(request):
    """Our layer, and the peer's with the same weights."""
    ours, theirs = (LAYERS[request.param](library) for library in (th, peer))
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    with torch.compiler.set_stance("force_eager"):
        yield ours, theirs


def draw(batch=1):
    return torch.randn(batch, 2, *SHAPE)


def real(y):
    return torch.view_as_real(y) if y.is_complex() else y


def loss_of(f):
    return lambda x: f(x).sin().sum()


TRANSFORMS = {
    "jvp": lambda f, x: torch.func.jvp(f, (x,), (x.cos(),)),
    "grad": lambda f, x: torch.func.grad(loss_of(f))(x),
    "vjp": lambda f, x: torch.func.vjp(f, x)[1](x.cos()),
    "vmap": lambda f, x: torch.vmap(f, 2)(torch.stack([x, x.cos()], 2)),
    "vmap of grad": lambda f, x: torch.vmap(torch.func.grad(loss_of(f)))(torch.stack([x, -x])),
    "jacrev": lambda f, x: torch.func.jacrev(f)(x),
    "jacfwd": lambda f, x: torch.func.jacfwd(f)(x),
    "hessian": lambda f, x: torch.func.hessian(loss_of(f))(x),
    "jvp of jvp": lambda f, x: torch.func.jvp(
        lambda x: torch.func.jvp(f, (x * x,), (x,))[1], (x,), (x.cos(),)
    ),
}
EAGER_TRANSFORMS = {
    "functionalize": lambda f, x: torch.func.functionalize(lambda x: f(x).add_(1))(x),
    "linearize": lambda f, x: torch.func.linearize(f, x)[1](x.cos()),
    "empty vmap": lambda f, x: torch.vmap(torch.func.grad(loss_of(f)))(x[None][:0]),
    "jacobian": lambda f, x: torch.autograd.functional.jacobian(f, x, vectorize=True),
    "forward jacobian": lambda f, x: torch.autograd.functional.jacobian(
        f, x, vectorize=True, strategy="forward-mode"
    ),
    "vectorised hessian": lambda f, x: torch.autograd.functional.hessian(
        loss_of(f), x, vectorize=True
    ),
}


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        *((name, "sphere") for name in TRANSFORMS if name not in ("hessian", "jacrev", "jacfwd")),
        *((name, "aot_eager") for name in ("jvp", "hessian")),
        *((name, None) for name in TRANSFORMS | EAGER_TRANSFORMS),
    ],
)
def test_a_transform_sees_the_matrix_of_the_layer(name, backend):
    layer, x = LAYERS["disco"](th), draw()
    with torch.no_grad():
        matrix = layer(torch.eye(x.numel()).view(-1, *x.shape[1:])).flatten(1)
    transform = (TRANSFORMS | EAGER_TRANSFORMS)[name]
    expected = transform(lambda x: (x.flatten(1) @ matrix).view(x.shape), x)
    if backend:
        transform = torch.compile(transform, backend=backend, fullgraph=True)
    assert_close(transform(layer, x), expected, rtol=1e-4, atol=1e-5)


def test_the_input_and_the_bias_may_change_after_the_call(pair):
    x, seen = draw().requires_grad_(), []
    for layer in pair:
        h = x * 2
        y = real(layer(h if layer is pair[0] else h.clone()))
        h.relu_()
        if getattr(layer, "bias", None) is not None:
            layer.bias.detach().add_(1)
        seen.append(torch.autograd.grad(y.sin().sum() + h.sum(), [x, *layer.parameters()]))
    assert_close(*seen, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "make",
    [LAYERS["transposed"], lambda m: m.SpectralConvS2(SHAPE, SHAPE, 4, 4, 2, GAUSS, GAUSS)],
    ids=["transposed", "grouped spectral"],
)
def test_a_weight_may_change_after_the_call_where_the_peer_allows_it(make):
    ours, theirs = make(th), make(peer)
    ours.load_state_dict(theirs.state_dict())
    x, seen = torch.randn(2, getattr(ours, "in_channels", 2), *SHAPE, requires_grad=True), []
    for layer in (ours, theirs):
        with torch.compiler.set_stance("force_eager"):
            y = layer(x)
        layer.weight.detach().mul_(2)
        seen.append(torch.autograd.grad(y.sin().sum(), [x, layer.weight]))
    assert_close(*seen, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: s2cnn.s2_mm(x, w),
        lambda x, w: s2cnn.s2_ifft(x) * w.sum(),
        lambda x, w: th.pad(x, (1, 1), value=2.0) * w.sum(),
    ],
)
def test_functions_save_what_their_gradients_read(function):
    x, w = (torch.randn(4, 2, 2, 2, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(lambda x: function(x, w.detach()), x, fast_mode=True)
    assert torch.autograd.gradcheck(lambda w: function(x.detach(), w), w, fast_mode=True)


@pytest.mark.parametrize("name", ["disco", "transposed", "spectral"])
def test_each_gradient_alone_is_that_of_all_together(name):
    layer = LAYERS[name](th)
    leaves = [draw().requires_grad_(), *map(torch.nn.init.normal_, layer.parameters())]
    together = torch.autograd.grad(layer(leaves[0]).sin().sum(), leaves)
    for leaf, expected in zip(leaves, together, strict=True):
        for other in leaves:
            other.requires_grad_(other is leaf)
        assert_close(torch.autograd.grad(layer(leaves[0]).sin().sum(), leaf)[0], expected)


def test_traces_serve_other_batches(pair):
    (layer, theirs), x = pair, draw(3).requires_grad_()
    stored = io.BytesIO()
    torch.jit.save(torch.jit.trace(layer, draw()), stored)
    batch = {0: torch.export.Dim("batch")}
    for traced in (
        torch.jit.load(io.BytesIO(stored.getvalue())),
        torch.fx.symbolic_trace(layer),
        torch.export.export(layer, (draw(2),), dynamic_shapes=[batch]).module(),
    ):
        seen = [(y := real(f(x)), torch.autograd.grad(y.sin().sum(), x)) for f in (traced, theirs)]
        assert_close(*seen, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, torch.complex64) for name in ("resample", "quadrature", "spectral")),
        *((name, torch.int64) for name in ("sht", "quadrature")),
    ],
)
def test_other_types_where_the_peer_takes_them(name, dtype):
    ours, theirs = (LAYERS[name](library) for library in (th, peer))
    ours.load_state_dict(theirs.state_dict())
    x = (3 * draw() + 1j * draw()).to(dtype)
    with torch.compiler.set_stance("force_eager"):
        assert_close(ours(x), theirs(x), rtol=1e-4, atol=1e-4)


def test_the_copy_of_a_large_input_has_its_derivatives():
    layer, x = LAYERS["disco"](th), draw(25_000).requires_grad_()
    with forward_ad.dual_level():
        y, tangent = forward_ad.unpack_dual(layer(forward_ad.make_dual(x, x.detach())))
    assert_close(tangent, y)
    x.detach().add_(1)
    whole, part = (torch.autograd.grad(each.sum(), x)[0][0] for each in (y, layer(x[:1])))
    assert_close(whole, part)


def test_a_lazily_negated_view(pair):
    x = torch.complex(draw(), draw()).conj().imag
    assert_close(pair[0](x), pair[0](x.resolve_neg()))
