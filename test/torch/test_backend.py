"""`torch.compile(backend="sphere")`, `explain` and `export`."""

import subprocess
import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.nn import functional
from torch.testing import assert_close

import sphere
import sphere.torch as th
from conftest import BUILD
from sphere.torch import _programs
from sphere.torch._capture import costs, stretch

SHAPE, GAUSS = (4, 8), "legendre-gauss"


class LocalBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.disco = th.DiscreteContinuousConvS2(
            4, 4, SHAPE, SHAPE, 2, "harmonic", theta_cutoff=1.2
        )
        self.mlp = nn.Sequential(nn.Conv2d(4, 6, 1), nn.GELU(), nn.Conv2d(6, 3, 1))
        self.scale = nn.Parameter(torch.randn(3, 1, 1))

    def forward(self, x):
        update = self.scale * self.mlp(self.disco(torch.cat([x[:, :3], x[:, -1:] / 2], 1)))
        return x[:, :3] + update


class GlobalBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.sht, self.isht = (kind(*SHAPE, grid=GAUSS) for kind in (th.RealSHT, th.InverseRealSHT))
        self.weight = nn.Parameter(torch.randn(4, 4, 4, 2, dtype=torch.float64))
        self.norms = nn.Sequential(nn.InstanceNorm2d(4, affine=True), nn.SiLU(), nn.GroupNorm(2, 4))

    def forward(self, x):
        mixed = torch.einsum("bilm,iol->bolm", self.sht(x), torch.view_as_complex(self.weight))
        return self.norms(self.isht(mixed)).add_(x)


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(4, 4, 1, groups=2), nn.Conv2d(4, 4, 3, padding=1)
        self.head = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.LeakyReLU(0.2))

    def forward(self, x):
        a, b = self.second(functional.relu(self.first(x))).chunk(2, 1)
        return (
            self.head(a.sigmoid() * (1 - b.transpose(0, 1)[1].unsqueeze(1) ** 2))
            .cumprod(-1)
            .mean(2)
        )


@pytest.fixture(autouse=True)
def _fresh(monkeypatch):
    # These tensors are tiny, so the ops would otherwise stay with PyTorch.
    monkeypatch.setattr(costs, "DISPATCH", 1e9)
    torch.manual_seed(0)
    torch.compiler.reset()


def differentiate(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return y, *torch.autograd.grad(y.sin().sum(), [x, *model.parameters()])


@pytest.mark.parametrize("kind", [LocalBlock, GlobalBlock, Mixed])
def test_it_gives_the_eager_results(kind):
    model = kind().double()
    compiled = torch.compile(model, backend="sphere", fullgraph=True)
    for batch in (2, 3) if kind is LocalBlock else (2,):
        x = torch.randn(batch, 4, *SHAPE, dtype=torch.float64)
        assert_close(differentiate(compiled, x), differentiate(model, x), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("kind", [LocalBlock, GlobalBlock])
def test_a_block_is_one_graph_each_way(kind):
    model = kind().double()
    report = th.explain(model, torch.randn(2, 4, *SHAPE, dtype=torch.float64).requires_grad_())
    assert [line.split(":")[0].strip() for line in report.splitlines()] == [
        "forward",
        "sphere",
        "backward",
        "sphere",
    ], report
    assert all(parameter.grad is None for parameter in model.parameters())


def test_it_says_what_stays_and_why():
    with torch.no_grad():
        report = th.explain(Mixed(), torch.randn(2, 4, *SHAPE))
    assert report.endswith("\n  PyTorch: cumprod (sphere has no such op)")


def attend(x):
    q, k, v = (x[..., None] * x.new_ones(3)).view(2, 5, 3, 2, 4).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(2, 5, 8)


@pytest.mark.parametrize(
    "function",
    [
        attend,
        lambda x: functional.softplus(x.mT * 2).as_strided((2, 2), (1, 2)),
        lambda x: (x[x > 0] * 2).mean(),
        lambda x: torch.var_mean(x.sum(), 0, correction=0)[1],
        lambda x: (x * 2).view(torch.int32).add(1) * x,
        lambda x: x.double() * x + torch.tensor(2.0),
        lambda x: torch.div(x * 9, 2, rounding_mode="floor") + x,
        lambda x: functional.leaky_relu(x.where(x > 0, torch.nan) * x).nan_to_num(),
    ],
)
@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_ops_that_sphere_cannot_take_stay_with_pytorch(function):
    x, seen = torch.randn(2, 5, 8, requires_grad=True), []
    for each in (torch.compile(function, backend="sphere", fullgraph=True), function):
        y = each(x)
        seen.append((y, y.stride(), torch.autograd.grad(y.sum(), x)))
    assert_close(*seen, equal_nan=True)


@pytest.fixture
def compilations(monkeypatch):
    seen, compiled = [], stretch.Compiled
    monkeypatch.setattr(stretch, "Compiled", lambda *given: seen.append(1) or compiled(*given))
    return seen


@pytest.mark.parametrize(
    "function",
    [
        lambda x, step: (x * step).tanh(),
        lambda x, step: (step - x / (step + 1)).tanh() + 0.5**step,
        lambda x, step: x[step].tanh() * x[step : step + 2],
        lambda x, step: torch.add(x, x * x, alpha=step).tanh(),
    ],
)
def test_a_changing_number_compiles_nothing_new(function, compilations):
    compiled, x = torch.compile(function, backend="sphere"), torch.randn(12, 3)
    for step in range(2, 9):
        assert_close(compiled(x, step), function(x, step))
        if step == 4:
            assert compilations
            compilations.clear()
    assert not compilations


def test_shapes_that_never_come_back_stop_being_compiled(compilations, monkeypatch):
    monkeypatch.setattr(stretch, "_COMPILED_AT_ONCE", 2)
    compiled = torch.compile(lambda x: (x * x).tanh(), backend="sphere", dynamic=True)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for size in (2, 3, 4, 5, 6, 5, 5, 5, 5):
            x = torch.randn(size)
            assert_close(compiled(x), (x * x).tanh())
    assert len(compilations) == 3
    assert sum("PyTorch runs each new set" in str(each.message) for each in seen) == 5


@pytest.mark.parametrize("option", [{"mode": "max-autotune"}, {"options": {"epilogue_fusion": 1}}])
def test_the_settings_of_inductor_are_accepted(option):
    x = torch.randn(3)
    assert_close(torch.compile(lambda x: x * x, backend="sphere", **option)(x), x * x)


def test_the_first_call_is_compiled_too(monkeypatch):
    model, x = LocalBlock(), torch.randn(2, 4, *SHAPE)
    expected = model(x)
    monkeypatch.setattr(_programs, "run", lambda *_: pytest.fail("a layer ran on its own"))
    y = torch.compile(model, backend="sphere")(x)
    y.sum().backward()
    assert_close(y, expected)


def test_a_tangent_passes_through_a_compiled_function():
    compiled, x = torch.compile(lambda x: x * x, backend="sphere"), torch.randn(3)
    compiled(x)
    with forward_ad.dual_level():
        y = compiled(forward_ad.make_dual(x, torch.ones(3)))
        assert_close(forward_ad.unpack_dual(y).tangent, 2 * x)


def test_a_write_is_seen_through_an_input_that_shares_its_memory():
    def write_and_read(a, b):
        a.mul_(2)
        return a * b

    compiled, x = torch.compile(write_and_read, backend="sphere"), torch.randn(3, 3)
    assert_close(compiled(x.clone(), x.clone().T), 2 * x * x.T)
    shared = x.clone()
    with pytest.warns(UserWarning, match="op by op, because .* shares memory"):
        assert_close(compiled(shared, shared.T), 4 * x * x.T)


def test_a_chunk_of_a_written_input_is_a_view_of_it():
    x = torch.randn(4, requires_grad=True) * 1
    with pytest.warns(UserWarning, match="op by op, because .* piece"):
        y = torch.compile(lambda x: x.add_(1).chunk(2)[1], backend="sphere")(x)
    assert y.data_ptr() == x[2:].data_ptr()


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_returned_view_keeps_its_strides_along_axes_of_extent_1(dynamic):
    def last_row(x):
        return (1 - x.mT)[:, -1:]

    x = torch.randn(2, 3, 4, requires_grad=True)
    y = torch.compile(last_row, backend="sphere", dynamic=dynamic)(x)
    assert y.stride() == last_row(x).stride()
    assert_close(*[torch.autograd.grad(each.sin().sum(), x) for each in (y, last_row(x))])


def test_an_exported_graph_runs_without_pytorch(tmp_path):
    model, x = (
        nn.Sequential(GlobalBlock(), LocalBlock()).double(),
        torch.randn(2, 4, *SHAPE, dtype=torch.float64),
    )
    path = tmp_path / "model.mlir"
    path.write_text(th.export(model, x).text())
    assert_close(torch.from_numpy(sphere.compile(path)(x, **model.state_dict())), model(x).detach())
    words = ["--random-inputs", "0", "--output-dir", tmp_path]
    subprocess.check_call([BUILD / "bin" / "sphere-run", path, *words])
    assert np.load(tmp_path / "output0.npy").shape == (2, 3, *SHAPE)
    with pytest.raises(RuntimeError, match=r"cannot export aten\.cumprod"):
        th.export(Mixed(), x.float())
