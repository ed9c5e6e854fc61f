"""`torch.compile(backend="sphere")`, `explain` and `export`."""

import re
import subprocess

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import sphere
import sphere.torch as th
from conftest import BUILD, ROOT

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
            self.head(a.sigmoid() * (1 - b.transpose(0, 1)[1].unsqueeze(1) ** 2)).cumsum(-1).mean(2)
        )


@pytest.fixture(autouse=True)
def _fresh():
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
    assert "PyTorch: convolution (only 1 x 1 convolutions are faster in sphere), cumsum (" in report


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
    with pytest.raises(RuntimeError, match=r"cannot export aten\.convolution"):
        th.export(Mixed(), x.float())


def test_the_example_of_the_manual(capsys):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "torch.md").read_text(), re.DOTALL
    )
    exec(code, {})
    assert capsys.readouterr().out.startswith("forward\n  sphere: disco_conv")
