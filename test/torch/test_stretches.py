"""Which ops the back end takes, and the form in which they reach its graphs."""

import math
import random
import re

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import sphere
import sphere.torch as th
from sphere.torch._capture import costs, stretch
from weather import MODELS, build_model, draw_inputs

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs")
SHAPE, GAUSS = (6, 12), "legendre-gauss"


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def graphs(monkeypatch):
    """The text of each graph that the back end compiles."""
    seen, make = [], stretch.Compiled
    monkeypatch.setattr(stretch, "Compiled", lambda *c: seen.append(c[0].text()) or make(*c))
    return seen


@pytest.fixture
def _takes_all(monkeypatch):
    monkeypatch.setattr(costs, "DISPATCH", 1e9)


@pytest.fixture
def _runs_nothing(monkeypatch):
    """The report is all that matters then, and wide models cost no time."""

    def skip(self, operands):
        with stretch.faking():
            results = self._module.forward(*map(stretch.fake, operands))
        return [torch.empty_strided(y.shape, y.stride(), dtype=y.dtype) for y in results]

    monkeypatch.setattr(stretch.Stretch, "forward", lambda self, *operands: skip(self, operands))


def differentiate(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return y, *torch.autograd.grad(y.sin().sum(), [x, *model.parameters()])


def check_compiled(model, x):
    found, expected = (differentiate(m, x) for m in (torch.compile(model, backend="sphere"), model))
    assert_close(found, expected)
    assert found[0].stride() == expected[0].stride()
    return found


def list_transposes(text):
    orders = (re.findall(r"\d+", axes) for axes in re.findall(r"broadcast \S+ axes \[(.*?)]", text))
    return [order for order in orders if order != sorted(order)]


@pytest.mark.parametrize(
    ("model", "shape", "line"),
    [
        (nn.Linear(1024, 1024), (1, 1024), "addmm (it has too few rows for sphere)"),
        (nn.Conv2d(256, 256, 1), (64, 256, 1, 1), "convolution (it has too few rows for sphere)"),
        (nn.Conv2d(256, 256, 1), (8, 256, 7, 7), "convolution (its last axis is too short for "),
        (lambda x: (x * x).tanh(), (4, 4), "mul (compiling it with its neighbours would gain no"),
        (lambda x: torch.view_as_complex(x) * 2j, (512, 512, 2), "mul (PyTorch is faster at comp"),
    ],
)
def test_an_op_that_would_lose_stays_with_pytorch(model, shape, line, graphs):
    report = th.explain(model, torch.randn(shape, requires_grad=True))
    assert report.startswith(f"forward\n  PyTorch: {line}")
    assert "\nbackward\n  PyTorch: " in report
    assert "sphere:" not in report
    assert not graphs


def test_a_graph_that_gains_nothing_keeps_the_autograd_of_pytorch():
    y = torch.compile(torch.tanh, backend="sphere")(torch.randn(3, requires_grad=True))
    assert y.grad_fn.name() == "TanhBackward0"


@pytest.mark.usefixtures("_runs_nothing")
def test_a_stretch_is_cut_at_an_op_that_loses():
    linear = nn.Linear(2048, 2048)
    with torch.no_grad():
        report = th.explain(
            lambda x: linear((x * x + x).tanh().mean(0)[None]), torch.empty(512, 2048)
        )
    assert report.splitlines()[1:] == [
        "  sphere: mul, add, tanh, mean",
        "  PyTorch: addmm (it has too few rows for sphere)",
    ]


def test_other_shapes_are_judged_again(graphs):
    compiled = torch.compile(lambda x: (x * x + x).tanh(), backend="sphere", dynamic=True)
    for rows in (1000, 2, 999):
        x = torch.randn(rows, 512)
        assert_close(compiled(x), (x * x + x).tanh())
    assert len(graphs) == 2


def test_an_export_takes_every_op():
    assert "sphere.einsum" in th.export(nn.Linear(8, 8), torch.randn(1, 8)).text()


@pytest.mark.slow
@pytest.mark.usefixtures("_runs_nothing")
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("size", ["reduced", "wide"])
@pytest.mark.parametrize("name", MODELS)
def test_the_weather_models_stay_whole(name, size, autocast):
    with torch.device("meta"):
        model = build_model(name, size)
    model.to_empty(device="cpu")
    with torch.autocast("cpu", enabled=autocast):
        report = th.explain(model, *draw_inputs(model))
    kinds = re.findall(r"^ *(\w+)", report, re.MULTILINE)
    assert kinds == ["forward", "sphere", "backward", "sphere"], report


@pytest.mark.usefixtures("_takes_all")
def test_channels_last_is_not_transposed(graphs):
    model = nn.Sequential(nn.Conv2d(4, 6, 1), nn.GELU(), nn.Conv2d(6, 4, 1), nn.SiLU()).double()
    x = torch.randn(2, 4, *SHAPE).double().contiguous(memory_format=torch.channels_last)
    check_compiled(model, x)
    assert len(graphs) == 2
    # PyTorch 2.6 gives the backward pass a contiguous gradient, whatever the result's layout is.
    assert not list_transposes("".join(graphs[:1] if torch.__version__ < "2.7" else graphs))


class Mix(nn.Module):
    def __init__(self, equation, is_complex):
        super().__init__()
        self.sht, self.isht = (kind(*SHAPE, grid=GAUSS) for kind in (th.RealSHT, th.InverseRealSHT))
        weight = torch.randn(4, 5, 6, dtype=torch.complex128)
        self.weight = nn.Parameter(weight if is_complex else torch.view_as_real(weight))
        self.equation = equation

    def forward(self, x):
        weight = self.weight if self.weight.is_complex() else torch.view_as_complex(self.weight)
        operands = (self.sht(x), weight)[:: 1 if self.equation[0] == "b" else -1]
        return self.isht(torch.einsum(self.equation, *operands))


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("equation", ["bixy,iox->boxy", "iol,bilm->bolm"])
def test_a_spectral_mix_is_one_einsum_of_the_tensors_as_they_lie(
    equation, is_complex, batch, graphs
):
    model = Mix(equation, is_complex)
    gradient = check_compiled(model, torch.randn(batch, 4, *SHAPE, dtype=torch.float64))[-1]
    assert gradient.is_contiguous()
    forward, backward = graphs
    ops = [op for op in re.findall(r"= sphere\.(\w+)", forward) if op != "as_complex"]
    assert ops == ["sht", "einsum", "isht"]
    assert backward.count("sphere.einsum") == 2
    assert not re.search(r"sphere\.(slice|concat|reshape) .*<4x5x6x", backward)
    assert not re.search(r"mulf .*<4x5x6x2x", backward)
    assert not list_transposes(backward)


def test_a_grouped_mix_saves_no_copy_of_its_weight(graphs):
    class Grouped(Mix):
        def forward(self, x):
            coefficients = self.sht(x).unflatten(1, (2, 2))
            weight = self.weight.unflatten(0, (2, 2))
            return self.isht(torch.einsum("bgixy,giox->bgoxy", coefficients, weight).flatten(1, 2))

    check_compiled(Grouped("", True), torch.randn(3, 4, *SHAPE, dtype=torch.float64))
    assert not list_transposes("".join(graphs))


@pytest.mark.parametrize("seed", range(40))
def test_random_views_around_an_einsum(seed):
    rng = random.Random(seed)
    extents = {label: rng.choice([1, 2, 3, 4, 6]) for label in "abcdef"}
    first, second = ("".join(rng.sample("abcdef", rng.randint(2, 4))) for _ in range(2))
    labels = sorted({*first, *second})
    result = "".join(rng.sample(labels, rng.randint(0, len(labels))))
    dtype = rng.choice([torch.float64, torch.complex128])
    shapes = [[extents[label] for label in term] for term in (first, second)]
    conjugates = [rng.random() < 0.4 for _ in range(2)]
    order = rng.sample(range(len(first)), len(first))

    class Model(nn.Module):
        def forward(self, a, b):
            a = a.permute(order).reshape(shapes[0]) if seed % 2 else a
            a, b = (x.conj() if c else x for x, c in zip((a, b), conjugates, strict=True))
            y = torch.einsum(f"{first},{second}->{result}", a, b * 2)
            return y + 1 if seed % 3 else y.reshape(-1, math.gcd(y.numel(), 2)).mT

    inputs = [torch.randn(shape, dtype=dtype) for shape in shapes]
    program = sphere.compile(th.export(Model(), *inputs).text(), target="interpreter")
    assert_close(torch.from_numpy(program(*inputs)), Model()(*inputs))


def build_decoder(fine=(13, 24)):
    disco = th.DiscreteContinuousConvS2(6, 2, fine, fine, 3, groups=2, theta_cutoff=0.4)
    return nn.Sequential(th.ResampleS2(*SHAPE, *fine, GAUSS), disco).double()


@pytest.mark.parametrize("fine", [(13, 24), (9, 16)])
def test_the_fine_field_of_a_decoder_is_not_saved(fine, graphs):
    check_compiled(build_decoder(fine), torch.randn(2, 6, *SHAPE, dtype=torch.float64))
    for text in graphs:
        signature = text.splitlines()[1]
        assert f"2x6x{fine[0]}x{fine[1]}" not in signature
        assert text.count("sphere.resample") == text.count("sphere.disco_conv") == 1
    if fine == (13, 24):
        assert "6x13x24" not in sphere.compile(graphs[1]).explain()


def test_the_coarse_field_of_a_decoder_may_change_between_its_layers():
    class Decoder(nn.Sequential):
        def forward(self, x):
            x = x * 2
            fine = self[0](x)
            x.zero_()
            return self[1](fine)

    check_compiled(Decoder(*build_decoder()), torch.randn(2, 6, *SHAPE, dtype=torch.float64))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_spectral_convolution_saves_its_coefficients(dtype, graphs):
    layer, x = (
        th.SpectralConvS2(SHAPE, (9, 16), 4, 3, 1, GAUSS),
        torch.randn(2, 4, *SHAPE).to(dtype),
    )
    compiled = torch.compile(layer, backend="sphere")
    assert_close(
        differentiate(compiled, x),
        differentiate(layer, x),
        rtol=2e-2 if x.itemsize == 2 else 1e-4,
        atol=1e-4,
    )
    arguments = graphs[1].splitlines()[1].partition("->")[0]
    assert "2x4x5x5xcomplex" in arguments
    assert "2x4x6x12" not in arguments


def test_a_value_that_two_ops_save_is_saved_once(graphs):
    class Block(nn.Sequential):
        def forward(self, x):
            y = x.tanh()
            return self[0](y) * self[1](y)

    model = Block(th.DiscreteContinuousConvS2(4, 3, SHAPE, SHAPE, 3), nn.Conv2d(4, 3, 1)).double()
    check_compiled(model, torch.randn(2, 4, *SHAPE, dtype=torch.float64))
    assert graphs[0].splitlines()[1].partition("->")[2].count("<2x4x6x12x") == 1


@pytest.mark.parametrize("kind", ["disco", "decoder", "mix"])
def test_the_caller_may_change_the_input_before_the_backward_pass(kind):
    model = {
        "disco": lambda: th.DiscreteContinuousConvS2(4, 3, SHAPE, SHAPE, 3).double(),
        "decoder": build_decoder,
        "mix": lambda: Mix("bixy,iox->boxy", True),
    }[kind]()
    x = torch.randn(2, 6 if kind == "decoder" else 4, *SHAPE, dtype=torch.float64)
    expected = torch.autograd.grad(model(x).sum(), model.parameters())
    y = torch.compile(model, backend="sphere")(x)
    x.zero_()
    assert_close(torch.autograd.grad(y.sum(), model.parameters()), expected)


@pytest.mark.parametrize("mode", [None, "max-autotune", "reduce-overhead"])
def test_max_autotune_tunes(mode, monkeypatch):
    seen, make = [], sphere.Program
    target = "sphere.torch._compiled.Program"
    monkeypatch.setattr(target, lambda *c: seen.append(c[2].get("tune")) or make(*c))
    layer, x = th.QuadratureS2(SHAPE), torch.randn(2, 3, *SHAPE)
    y = torch.compile(layer, backend="sphere", mode=mode)(x)
    assert seen == ["true" if mode == "max-autotune" else None]
    assert_close(y, layer(x))


@pytest.mark.parametrize("activation", [nn.GELU(), nn.SiLU()])
def test_an_mlp_saves_its_hidden_layer_once(activation, graphs):
    layer = th.DiscreteContinuousConvS2(4, 4, SHAPE, SHAPE, 3)
    block = nn.Sequential(layer, nn.Conv2d(4, 7, 1), activation, nn.Conv2d(7, 4, 1)).double()
    check_compiled(block, torch.randn(2, 4, *SHAPE, dtype=torch.float64))
    assert graphs[1].splitlines()[1].partition("->")[0].count("2x7x6x12") == 1
