"""The short suite for every version of PyTorch. It needs no torch-harmonics."""

import copy

import pytest
import torch
from torch.testing import assert_close

import sphere.torch as th
from sphere.torch import _settings, s2cnn

pytestmark = pytest.mark.filterwarnings("ignore")
SHAPE, GAUSS = (6, 8), "legendre-gauss"
HAS_COMPILER = torch.__version__ >= "2.6"
needs_compiler = pytest.mark.skipif(not HAS_COMPILER, reason="this PyTorch has only eager layers")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.disco = th.DiscreteContinuousConvS2(2, 4, SHAPE, SHAPE, 2, "harmonic", theta_cutoff=1)
        self.norm = torch.nn.InstanceNorm2d(4, affine=True)
        self.mix = torch.nn.Conv2d(4, 4, 1)
        self.attention = th.NeighborhoodAttentionS2(4, SHAPE, SHAPE, num_heads=2)
        self.sht, self.isht = th.RealSHT(*SHAPE, grid=GAUSS), th.InverseRealSHT(*SHAPE, grid=GAUSS)
        self.weight = torch.nn.Parameter(torch.randn(4, 2, 5, dtype=torch.complex64))

    def forward(self, x):
        y = self.attention(self.mix(torch.nn.functional.gelu(self.norm(self.disco(x)))))
        return x + self.isht(torch.einsum("bilm,iol->bolm", self.sht(y), self.weight))


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
    torch.compiler.reset()


def differentiate(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return y, *torch.autograd.grad(y.square().mean(), [x, *model.parameters()])


def test_derivatives_of_eager_layers():
    layer = th.DiscreteContinuousConvS2(2, 3, SHAPE, SHAPE, 2, theta_cutoff=1).double()
    x = torch.randn(1, 2, *SHAPE, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(layer, x, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(layer, x, fast_mode=True)
    assert_close(
        torch.func.grad(lambda x: layer(x).sum())(x), torch.autograd.grad(layer(x).sum(), x)[0]
    )
    signal = torch.randn(2, 4, 4, 4)
    assert_close(s2cnn.so3_integrate(signal + 1), s2cnn.so3_integrate(signal) + 1)


def test_autocast_and_the_switch_for_precision():
    layer = th.DiscreteContinuousConvS2(2, 3, SHAPE, SHAPE, 2, bias=False)
    x = torch.randn(1, 2, *SHAPE)
    assert_close(torch.autocast("cpu")(layer)(x), layer(x).bfloat16(), rtol=0.02, atol=0.02)
    found = []
    for switch in ("medium", "high", "highest"):
        torch.set_float32_matmul_precision(switch)
        found += [_settings.find_settings(torch.device(d)).precision for d in ("cpu", "cuda")]
    assert found == ["bf16", "bf16", "high", "tf32", "full", "full"]


@needs_compiler
@pytest.mark.parametrize("backend", ["sphere", "aot_eager"])
def test_a_compiled_model(backend):
    model = Model()
    compiled = torch.compile(model, backend=backend, fullgraph=True)
    for batch in (2, 3):
        x = torch.randn(batch, 2, *SHAPE)
        assert_close(differentiate(compiled, x), differentiate(model, x), rtol=1e-4, atol=1e-4)


@needs_compiler
def test_vmap_and_export():
    model, x = Model(), torch.randn(2, 2, *SHAPE)
    assert_close(torch.vmap(model.disco)(x), model.disco(x))
    assert "sphere.disco_conv" in th.export(model, x).text()


@pytest.mark.skipif(HAS_COMPILER, reason="this PyTorch is new enough")
def test_an_older_pytorch_is_refused_a_compiled_model():
    model, x = Model(), torch.randn(2, 2, *SHAPE)
    for call in (th.export, th.explain, lambda m, x: torch.compile(m, backend="sphere")(x)):
        with pytest.raises(RuntimeError, match=r"needs PyTorch 2\.6"):
            call(model, x)


def test_kfac_takes_a_step_downhill():
    model, x = Model(), torch.randn(2, 2, *SHAPE)
    before = copy.deepcopy(model)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
    preconditioner = th.KFAC(model, optimiser)
    model(x).square().mean().backward()
    preconditioner.step()
    optimiser.step()
    assert model(x).square().mean() < before(x).square().mean()
