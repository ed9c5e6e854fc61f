"""Tensors of 16 bits, autocast, and PyTorch's switches for the precision of products."""

import copy
import functools
import re

import pytest
import torch
import torch_harmonics as peer
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import sphere.torch as th
from agreement import Case
from sphere.torch import _programs
from sphere.torch._capture import costs, stretch
from sphere.torch._capture.backend import _compile_with
from sphere.torch._settings import find_settings
from weather import MODELS

pytestmark = pytest.mark.filterwarnings("ignore", "error:.*PyTorch runs")
SHAPE, GAUSS = (8, 16), "legendre-gauss"
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32
DISCO = (2, 2, SHAPE, SHAPE, 3)
LAYERS = {
    "disco": lambda m: m.DiscreteContinuousConvS2(*DISCO, bias=False),
    "disco with a bias": lambda m: m.DiscreteContinuousConvS2(*DISCO),
    "transposed": lambda m: m.DiscreteContinuousConvTransposeS2(*DISCO, bias=False),
    "transposed with a bias": lambda m: m.DiscreteContinuousConvTransposeS2(*DISCO),
    "spectral": lambda m: m.SpectralConvS2(SHAPE, SHAPE, 2, 2, 1, GAUSS, GAUSS),
    "resample": lambda m: m.ResampleS2(*SHAPE, 9, 18),
    "quadrature": lambda m: m.QuadratureS2(SHAPE),
}


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def differentiate(model, x, autocast=None):
    x = x.clone().requires_grad_()
    with torch.autocast("cpu", autocast, enabled=bool(autocast)):
        y = model(x)
    seed = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y.dtype)
    return y.detach(), *torch.autograd.grad(y, [x, *model.parameters()], seed)


def measure_distance(x, exact):
    return float((x - exact).norm() / exact.norm())


def check_alike(found, expected):
    assert [x.dtype for x in found] == [x.dtype for x in expected]
    assert max(map(measure_distance, found, expected)) < 0.02


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    ("given", "module", "autocast"),
    [(F32, F32, BF16), (F32, F32, F16), (BF16, F32, BF16), (BF16, BF16, None), (F16, F16, None)],
)
def test_a_layer_gives_the_types_of_torch_harmonics(name, given, module, autocast):
    ours, theirs = LAYERS[name](th), LAYERS[name](peer)
    for bias in [x for key, x in theirs.named_parameters() if key == "bias"]:
        nn.init.normal_(bias)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(8, 2, *SHAPE).to(given)
    narrow = {BF16: nn.Module.bfloat16, F16: nn.Module.half, F32: lambda layer: layer}[module]
    check_alike(*(differentiate(narrow(layer), x, autocast) for layer in (ours, theirs)))


def test_autocast_leaves_f64_and_the_transforms_alone():
    disco, sht = LAYERS["disco"](th), th.RealSHT(*SHAPE, grid=GAUSS)
    x = torch.randn(1, 2, *SHAPE)
    with torch.autocast("cpu"):
        found = disco(x.double()), sht(x)
    assert_close(found, (disco(x.double()), sht(x)), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["disco", "spectral", "resample", "quadrature"])
def test_a_program_reads_a_tensor_of_16_bits_where_it_lies(name, monkeypatch):
    seen, run = [], _programs.run
    monkeypatch.setattr(_programs, "run", lambda *call: seen.append(call[1][0]) or run(*call))
    x = torch.randn(1, 2, *SHAPE).bfloat16()
    with torch.no_grad():
        LAYERS[name](th)(x)
    assert seen[0] is x


class Assorted(nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.mix, self.norm, self.linear = nn.Conv2d(4, 4, 1), norm, nn.Linear(16, 16)
        self.scale = nn.Parameter(torch.randn(4, 1, 1))

    def forward(self, x):
        y = self.linear(functional.silu(self.norm(self.mix(x)) * 1.001))
        joined = torch.cat([y.tanh() + y.mean(0), x], 1)
        return joined[:, 2:6] * self.scale + functional.gelu(y)


@pytest.mark.parametrize(
    "norm", [nn.InstanceNorm2d(4, affine=True), nn.GroupNorm(2, 4), nn.LayerNorm(16)], ids=str
)
@pytest.mark.parametrize(("dtype", "autocast"), [(F32, BF16), (F32, F16), (BF16, None)])
def test_the_back_end_takes_ops_of_mixed_types(norm, dtype, autocast, monkeypatch):
    monkeypatch.setattr(costs, "DISPATCH", 1e9)
    model, report = Assorted(copy.deepcopy(norm)).to(dtype), []
    model.mix.bias = None  # A norm may remove it, and its gradient is then only noise.
    x = torch.randn(8, 4, *SHAPE).to(dtype)
    compiled = torch.compile(model, backend=functools.partial(_compile_with, report))
    check_alike(differentiate(compiled, x, autocast), differentiate(model, x, autocast))
    assert "PyTorch:" not in "\n".join(report)


def test_a_part_without_autocast_has_exact_gradients(monkeypatch):
    monkeypatch.setattr(costs, "DISPATCH", 1e9)
    model, x = nn.Linear(16, 16), torch.randn(8, 16)
    model.forward = torch.autocast("cpu", enabled=False)(model.forward)
    compiled = torch.compile(model, backend="sphere")
    assert_close(differentiate(compiled, x, BF16), differentiate(model, x))


@pytest.mark.parametrize("name", MODELS)
def test_a_weather_model_is_whole_and_as_exact_as_on_torch_harmonics(name):
    case, report = Case.draw(name, "tiny", batch=2), []
    exact = case.differentiate(case.peer)
    compiled = torch.compile(case.model, backend=functools.partial(_compile_with, report))
    ours, theirs = (case.differentiate(model, BF16) for model in (compiled, case.peer))
    kinds = re.findall(r"^ *(\w+)", "\n".join(report), re.MULTILINE)
    assert kinds == ["forward", "sphere", "backward", "sphere"], report
    assert [x.dtype for x in ours.values()] == [x.dtype for x in theirs.values()]
    # A weight of five numbers is too small a sample, so the gradients are taken together.
    for keys in (["output0"], [key for key in exact if key != "output0"]):
        ours_off, theirs_off = (
            sum(measure_distance(results[key], exact[key]) for key in keys)
            for results in (ours, theirs)
        )
        assert ours_off <= 1.5 * theirs_off


def test_a_small_model_trains_to_the_loss_of_torch_harmonics():
    def build(library):
        disco = library.DiscreteContinuousConvS2(2, 8, SHAPE, SHAPE, (3, 3), theta_cutoff=0.8)
        spectral = library.SpectralConvS2(SHAPE, SHAPE, 8, 8, 1, GAUSS, GAUSS)
        return nn.Sequential(disco, nn.GELU(), nn.Conv2d(8, 8, 1), spectral, nn.Conv2d(8, 2, 1))

    def train(model):
        optimiser, losses = torch.optim.Adam(model.parameters(), 0.01), []
        for _ in range(60):
            with torch.autocast("cpu", BF16):
                loss = functional.mse_loss(model(x), x.roll(1, -1))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        return losses

    ours, theirs = build(th), build(peer)
    ours.load_state_dict(theirs.state_dict())
    x = th.InverseRealSHT(*SHAPE, 5, grid=GAUSS)(torch.randn(4, 2, 5, 5, dtype=torch.complex64))
    found, expected = train(torch.compile(ours, backend="sphere")), train(theirs)
    assert found[-1] < found[0] / 5
    assert found[-1] == pytest.approx(expected[-1], rel=0.03)


@pytest.fixture
def switches():
    """Puts PyTorch's switches back after the test."""
    names = [
        ("generic", "all"),
        *((b, op) for b in ("cuda", "mkldnn") for op in ("matmul", "conv")),
    ]
    before = [torch._C._get_fp32_precision_getter(*name) for name in names]
    yield torch.backends
    torch.set_float32_matmul_precision("highest")
    for name, value in zip(names, before, strict=True):
        torch._C._set_fp32_precision_setter(*name, value)


def list_precisions(*kinds):
    return [find_settings(torch.device(kind), kinds).precision for kind in ("cpu", "cuda")]


def test_the_old_and_the_new_switches_can_be_mixed(switches):
    assert list_precisions() == list_precisions("conv", "matmul") == ["full", "full"]
    assert list_precisions("conv") == ["full", "tf32"]
    torch.set_float32_matmul_precision("high")
    assert list_precisions() == list_precisions("conv", "matmul") == ["high", "tf32"]
    torch.set_float32_matmul_precision("medium")
    assert list_precisions() == ["bf16", "bf16"]
    switches.cuda.matmul.fp32_precision = "ieee"
    assert list_precisions() == ["bf16", "full"]
    switches.mkldnn.conv.fp32_precision = "ieee"
    assert list_precisions("conv", "matmul") == ["full", "full"]
    torch.set_float32_matmul_precision("highest")
    switches.cuda.matmul.fp32_precision = "tf32"
    switches.mkldnn.matmul.fp32_precision = "bf16"
    assert list_precisions() == ["bf16", "tf32"]


@pytest.mark.parametrize("compiles", [False, True])
def test_both_passes_follow_a_change_of_precision(compiles, switches, monkeypatch):
    seen, module = [], stretch if compiles else _programs
    make = module.Compiled
    monkeypatch.setattr(module, "Compiled", lambda *c: seen.append(c[2].precision) or make(*c))
    layer, x = th.DiscreteContinuousConvS2(2, 3, SHAPE, SHAPE, 4 + compiles), torch.randn(2, *SHAPE)
    model = torch.compile(layer, backend="sphere") if compiles else layer
    results = []
    for precision in ("highest", "high", "medium"):
        torch.set_float32_matmul_precision(precision)
        results.append(differentiate(model, x))
        check_alike(results[-1], results[0])
    assert seen == ["full", "full", "high", "high", "bf16", "bf16"]
