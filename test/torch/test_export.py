"""The arguments and constants of an exported graph, the file of its weights, and the refusals."""

import os
import sys

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.testing import assert_close

import sphere
import sphere.torch as th


class Apply(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, x in buffers.items():
            self.register_buffer(name, x)

    def forward(self, x):
        return self.function(self, x)


class Model(nn.Module):
    """Has a tensor of each kind."""

    def __init__(self):
        super().__init__()
        self.convolve = nn.Conv2d(3, 3, 3, padding=1).to(memory_format=torch.channels_last)
        self.norm = nn.BatchNorm2d(3).eval()
        self.tied, self.unused = self.convolve, nn.Linear(2, 2)
        self.filter = nn.Parameter(torch.randn(4, dtype=torch.complex64))
        self.narrow = nn.Parameter(torch.randn(6, dtype=torch.bfloat16))
        self.register_buffer("land", torch.rand(5, 6) < 0.5, persistent=False)
        self.register_buffer("order", torch.tensor([2, 0, 1]))
        self.register_buffer("cap", torch.tensor(1.5))
        self.register_buffer("row", self.norm.running_var.uniform_(1, 2)[:1])
        self.offset = torch.randn(5, 1)

    def forward(self, x):
        y = self.tied(self.norm(self.convolve(x[:, self.order]))).clamp(max=self.cap.item())
        y = torch.fft.irfft(torch.fft.rfft(y) * self.filter) * self.narrow
        return y.where(self.land, self.offset * self.row) + x[:, self.order[:1]]


def test_the_file_holds_exactly_the_other_arguments(tmp_path):
    model, x, path = Model(), torch.randn(2, 3, 5, 6), tmp_path / "model.safetensors"
    program = th.export(model, x, weights=path).compile()
    weights = safetensors.torch.load_file(path)
    assert sorted(weights) == sorted(info.name for info in program.inputs[1:])
    assert {"land", "row", "norm.running_mean"} <= weights.keys()
    assert not {"order", "cap", "unused.weight", "tied.weight"} & weights.keys()
    assert [weights[name].dtype for name in ("filter", "narrow", "land")] == [
        torch.complex64,
        torch.bfloat16,
        torch.float32,
    ]
    assert_close(torch.from_numpy(program(x, **weights)), model(x).detach())
    assert os.listdir(tmp_path) == [path.name]
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_complex_numbers_of_128_bits_are_saved_as_pairs(tmp_path):
    z = torch.randn(3, dtype=torch.complex128).conj()
    th.export(Apply(lambda self, x: x * self.z, z=z), torch.ones(3), weights=str(tmp_path / "z"))
    assert_close(safetensors.torch.load_file(tmp_path / "z")["z"], torch.stack([z.real, z.imag], 1))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(tensors, path):
        path.write_text("half")
        raise safetensors.SafetensorError("No space left on device")

    (path := tmp_path / "weights").write_text("old")
    monkeypatch.setattr(safetensors.torch, "save_file", fail)
    with pytest.raises(OSError, match=r"cannot save the weights to .*No space left"):
        th.export(nn.Linear(2, 2), torch.ones(2), weights=path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("weights", "old")]


def test_a_save_that_is_impossible_says_why(tmp_path, monkeypatch):
    model, x = nn.Linear(2, 2), torch.ones(2)
    with pytest.raises(FileNotFoundError, match=r"cannot save the weights.*missing/weights'"):
        th.export(model, x, weights=tmp_path / "missing" / "weights")
    with pytest.raises(RuntimeError, match="because weight is on the meta device"):
        th.export(nn.Linear(2, 2, device="meta"), x.to("meta"), weights=tmp_path / "weights")
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ImportError, match="pip install safetensors"):
        th.export(model, x, weights=tmp_path / "weights")
    assert not os.listdir(tmp_path)


OUTSIDE = torch.ones(3, requires_grad=True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda self, x: x.sort()[0], r"aten\.sort.*, because sphere has no such op"),
        (lambda self, x: x[x.argmax(0, True)], r"aten\.argmax.*, because"),
        (lambda self, x: x.long(), "sphere has no tensors of torch.int64"),
        (lambda self, x: self.far + 1, "a result, because sphere has no tensors of torch.int64"),
        (lambda self, x: x[x > 0], "depend"),
        (lambda self, x: x if x.sum() > 0 else -x, "depend"),
        (lambda self, x: x[self.far], "the index 3 is outside an axis of 3 entries"),
        (lambda self, x: x.mul_(2), "it works in place"),
        (lambda self, x: x * OUTSIDE, "reads a trainable tensor other than"),
        (lambda self, x: nn.functional.dropout(x), "cannot export aten"),
    ],
)
def test_what_a_graph_cannot_say_is_refused(function, message):
    with pytest.raises(RuntimeError, match=message):
        th.export(Apply(function, far=torch.tensor([3])), torch.ones(3))


def test_integers_must_have_numbers_and_be_no_input():
    model = Apply(
        lambda self, x: x[[0, 1]].index_select(0, self.picked), picked=torch.tensor([1, 0])
    )
    assert "at [1, 0]" in th.export(model, torch.ones(2, device="meta")).text()
    with pytest.raises(RuntimeError, match="input0, because sphere has no tensors of"):
        th.export(model, torch.arange(2))
    with pytest.raises(RuntimeError, match="the buffer picked from the meta device"):
        th.export(model.to("meta"), torch.ones(2, device="meta"))


def test_the_model_keeps_no_fake_tensor():
    def scale(self, x):
        if not hasattr(self, "ramp"):
            self.ramp = torch.arange(3.0)
        return x * self.ramp

    model = Apply(scale)
    th.export(model, torch.ones(3))
    assert model(torch.ones(3)).tolist() == [0, 1, 2]


def test_a_detached_tensor_gives_a_warning():
    with pytest.warns(UserWarning, match="detaches a tensor"):
        th.export(Apply(lambda self, x: x * x.detach()), torch.ones(2))


def test_assignments_to_each_channel_become_one_concatenation():
    def stack(self, x):
        y = torch.empty_like(x)
        for channel in range(len(x)):
            y[channel] = x[-1 - channel] * channel
        return y

    x = torch.randn(6, 5)
    text = th.export(Apply(stack), x).text()
    assert text.count("sphere.concat") == 1
    assert_close(torch.from_numpy(sphere.compile(text)(x)), stack(None, x))
