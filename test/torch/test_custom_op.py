"""The layers behave as PyTorch's own do."""

import copy
import importlib.util
import os
import pickle
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

import sphere
import sphere.torch as th
from conftest import ROOT
from sphere.torch import _programs, s2cnn

SHAPE = (4, 6)
GAUSS = "legendre-gauss"


def make_disco():
    return th.DiscreteContinuousConvS2(2, 3, SHAPE, SHAPE, 2, "harmonic", theta_cutoff=1.2)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.disco = make_disco()
        self.spectral = th.SpectralConvS2(SHAPE, SHAPE, 3, 2, grid_in=GAUSS, grid_out=GAUSS)
        self.sht = th.RealSHT(*SHAPE, grid=GAUSS)

    def forward(self, x):
        x = th.pad(
            self.spectral(self.disco(x).tanh()), (1, -1, 0, 0), "geodesic", pole_rows=(False, False)
        )
        return s2cnn.S2_fft_real.apply(self.sht(x).abs()[..., :2, :2] + 1)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def differentiate(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return y, *torch.autograd.grad(y.square().sum(), [x, *model.parameters()])


@pytest.mark.parametrize("kind", ["disco", "spectral", "spherical"])
def test_first_and_second_derivatives_in_both_modes(kind):
    layer = {"spherical": th.ResampleS2(*SHAPE, 3, 5, mode="bilinear-spherical")}.get(
        kind
    ) or getattr(Model(), kind)
    names = [name for name, _ in layer.named_parameters()]
    leaves = [torch.randn(1, 2 + (kind == "spectral"), *SHAPE) / 2, *layer.parameters()]
    leaves = [
        x.detach().to(torch.promote_types(x.dtype, torch.float64)).requires_grad_() for x in leaves
    ]

    def call(x, *parameters):
        return torch.func.functional_call(layer, dict(zip(names, parameters, strict=True)), x)

    assert torch.autograd.gradcheck(call, leaves, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, leaves, check_fwd_over_rev=True, fast_mode=True)


def test_function_transforms():
    layer, x = make_disco(), torch.randn(3, 2, *SHAPE)
    parameters = dict(layer.named_parameters())

    def find_loss(parameters, x):
        return torch.func.functional_call(layer, parameters, x).square().sum()

    assert_close(torch.vmap(layer, in_dims=1)(x.transpose(0, 1)), layer(x))
    assert_close(torch.func.jvp(layer, (x,), (x.flip(0),))[1], layer(x.flip(0)))
    each = torch.vmap(torch.func.grad(find_loss), (None, 0))(parameters, x)
    expected = [torch.autograd.grad(find_loss(parameters, one), layer.weight)[0] for one in x]
    assert_close(each["weight"], torch.stack(expected))
    assert_close(torch.func.jacrev(layer)(x[0]), torch.func.jacfwd(layer)(x[0]))


def test_it_compiles_as_one_graph_for_any_batch():
    model = Model()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    for batch in (2, 3):
        x = torch.randn(batch, 2, *SHAPE)
        assert_close(differentiate(compiled, x), differentiate(model, x))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert compiled(torch.randn(4, 2, *SHAPE).requires_grad_()).shape[1] == 4


def test_the_op_keeps_its_contract():
    layer = make_disco()
    operands = [torch.randn(2, 2, *SHAPE).requires_grad_(), layer.weight, layer.bias]
    torch.library.opcheck(torch.ops.sphere.evaluate, (layer._formula, [2, 3, *SHAPE], operands))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_narrow_inputs_are_computed_in_f32(dtype):
    model, x = Model(), torch.randn(2, 2, *SHAPE).to(dtype).requires_grad_()
    y, coefficients = model.disco(x), model.sht(x)
    assert torch.equal(y, model.disco(x.float()).to(dtype))
    assert torch.equal(coefficients, model.sht(x.float()))
    y.sum().backward()
    assert (x.grad.dtype, model.disco.weight.grad.dtype) == (dtype, torch.float32)


def test_copies_and_conversions():
    model, x = Model(), torch.randn(2, 2, *SHAPE)
    y = model(x)
    assert torch.equal(copy.deepcopy(model)(x), y)
    assert torch.equal(pickle.loads(pickle.dumps(model))(x), y)
    assert_close(copy.deepcopy(model).double()(x.double()), y.double(), rtol=1e-5, atol=1e-5)
    assert model.to("meta")(x.to("meta")).shape == y.shape


def test_views_and_empty_batches():
    layer, x = make_disco(), torch.randn(*SHAPE, 2, 2).permute(2, 3, 0, 1)
    assert torch.equal(layer(x), layer(x.contiguous()))
    isht, c = th.InverseRealSHT(*SHAPE, grid=GAUSS), torch.randn(4, 4, dtype=torch.complex64)
    assert torch.equal(isht(c.conj()), isht(c.conj().resolve_conj()))
    y, _, by_weight, by_bias = differentiate(layer, x[:0])
    assert y.shape == (0, 3, *SHAPE)
    assert not by_weight.any()
    assert not by_bias.any()


def test_contiguous_tensors_are_not_copied():
    layer, x = make_disco(), torch.randn(2, 2, *SHAPE)
    with torch.no_grad(), torch.profiler.profile() as profile:
        layer(x)
    assert {event.name for event in profile.events() if "aten" in event.name} == {"aten::empty"}


def test_it_takes_the_thread_count_of_pytorch(monkeypatch):
    layer, x = th.ResampleS2(*SHAPE, 3, 11), torch.randn(2, *SHAPE)
    counts = []
    compiled = _programs.Compiled
    monkeypatch.setattr(
        _programs, "Compiled", lambda *given: counts.append(given[2].threads) or compiled(*given)
    )
    for threads in (3, torch.get_num_threads()):
        torch.set_num_threads(threads)
        layer(x)
    assert counts == [3, torch.get_num_threads()]


def test_forked_workers():
    resample, fields = th.ResampleS2(200, 400, 300, 500), torch.randn(2, 4, 200, 400)
    expected = resample(fields)
    loader = torch.utils.data.DataLoader(
        list(fields),
        1,
        num_workers=2,
        collate_fn=lambda xs: resample(xs[0]),
        multiprocessing_context="fork",
        timeout=60,
    )
    assert torch.equal(torch.stack(list(loader)), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: th.pad(torch.ones(3), (4, 0), "reflect"), "reflect"),
        (lambda: th.pad(torch.ones(3), (1, 0), "mirror"), "constant"),
        (lambda: th.pad(torch.ones(3, dtype=torch.int64), (1, 0)), "floating-point"),
        (lambda: make_disco()(torch.ones(2, *SHAPE).to_sparse()), "expected a dense tensor"),
        (lambda: make_disco()(torch.ones(2, *SHAPE) * 1j), "expected a real input"),
        (lambda: make_disco().to("meta")(torch.ones(2, *SHAPE)), "but got cpu and meta"),
        (lambda: make_disco()(torch.ones(2, *SHAPE, device="meta")), "but got cpu and meta"),
        (lambda: make_disco()(torch.ones(3, *SHAPE)), r"ends in \(2, 4, 6\)"),
    ],
)
def test_errors(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()


@pytest.mark.parametrize("leading", [(), (3,), (2, 3), (2, 1, 3), (1000, 3)])
def test_an_integral_can_be_changed_in_place(leading):
    layer, x = th.QuadratureS2(SHAPE, normalize=True), torch.ones(*leading, *SHAPE)
    with torch.no_grad():
        mean = layer(x)
    mean += torch.ones((), requires_grad=True)
    assert_close(mean.detach_(), torch.full_like(mean, 2))


def test_a_small_integral_is_exported_as_one_op():
    assert "sphere.integrate" in th.export(th.QuadratureS2(SHAPE), torch.ones(1, 1, *SHAPE)).text()


USES = {
    "sphere": """
import numpy, sphere
graph = sphere.Graph()
x = graph.input("x", (5, 8))
graph.output("y", graph.integrate(x + 1, sphere.Grid("equiangular", 5, 8), mean=True))
assert abs(graph.compile()(numpy.ones((5, 8), "f4")) - 2) < 1e-6
""",
    "torch": """
import torch
assert torch.ones(3, 3).mm(torch.ones(3, 3)).sum() == 27
""",
    # Without a GPU, this is as far as its own LLVM goes.
    "triton": """
from triton._C.libtriton import ir, llvm
llvm.init_targets()
ir.load_dialects(ir.context())
""",
}


def test_a_program_reads_a_lazily_negated_view():
    graph = sphere.Graph()
    graph.output("y", graph.input("x", (4,)) * 2)
    program, x = graph.compile(), torch.complex(torch.ones(4), torch.arange(4.0)).conj().imag
    assert program(x).tolist() == [0, -2, -4, -6]
    with pytest.raises(sphere.Error, match="input 0 is a lazily negated view"):
        program.launch([x], [x])


@pytest.mark.slow
@pytest.mark.parametrize("order", [("sphere", "torch", "triton"), ("triton", "torch", "sphere")])
def test_the_library_works_before_and_after_pytorch_and_triton(order):
    if not importlib.util.find_spec("triton"):
        order = [name for name in order if name != "triton"]
    code = 2 * "".join(USES[name] for name in order)
    code += "import sphere.torch as th\n"
    code += "print(th.QuadratureS2((5, 8), normalize=True)(torch.ones(5, 8)))"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "SPHERE_CACHE_DIR": ""}
    assert "[[1." in subprocess.check_output(
        [sys.executable, "-c", code], text=True, env=environment
    )
