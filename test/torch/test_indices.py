"""Indices are constants of a program, yet the back end never computes with old ones."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from sphere.torch._capture import costs, indices, stretch

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs")


class Picker(nn.Module):
    def __init__(self, *picked):
        super().__init__()
        self.register_buffer("picked", torch.tensor(picked))
        self.register_buffer("mask", torch.tensor([True, False, True]))

    def forward(self, x):
        y = torch.zeros_like(x)
        y[self.picked.flip(0)] = x[self.picked].tanh().where(self.mask, 2)
        return y * x


@pytest.fixture(autouse=True)
def graphs(monkeypatch):
    monkeypatch.setattr(costs, "DISPATCH", 1e9)
    torch.manual_seed(0)
    torch.compiler.reset()
    seen, make = [], stretch.Compiled
    monkeypatch.setattr(stretch, "Compiled", lambda *c: seen.append(c[0].text()) or make(*c))
    return seen


def check(compiled, model):
    x = torch.randn(7, 3, requires_grad=True)
    assert_close(*((y := each(x), *torch.autograd.grad(y.sum(), x)) for each in (compiled, model)))


CHANGES = {
    "in place": lambda model: model.picked.add_(1),
    "through data": lambda model: model.picked.data.copy_(torch.tensor([6, 1, 3])),
    "through NumPy": lambda model: model.picked.numpy().put(0, 5),
    "by a state": lambda model: model.load_state_dict(Picker(3, 2, 6).state_dict()),
    "by a new buffer": lambda model: setattr(model, "picked", torch.tensor([1, 5, 0])),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_buffer_may_change(change, graphs):
    model = Picker(4, 0, 2)
    compiled = torch.compile(model, backend="sphere", fullgraph=True)
    check(compiled, model)
    assert len(graphs) == 2
    assert "at [4, 0, 2]" in graphs[0]
    CHANGES[change](model)
    model.mask.logical_not_()
    check(compiled, model)
    assert len(graphs) == 4


def test_modules_that_share_their_code_keep_their_own_indices(graphs):
    models = [Picker(4, 0, 2), Picker(1, 6, 3)]
    for model in models * 2:
        check(torch.compile(model, backend="sphere"), model)
    assert len(graphs) == 4


def test_indices_that_keep_changing_go_to_pytorch(graphs):
    def pick(x, order):
        return (x[order] * 2).tanh()

    compiled, x, counts = torch.compile(pick, backend="sphere"), torch.randn(9, 3), []
    for _ in range(9):
        order = torch.randperm(9)
        assert_close(compiled(x, order), pick(x, order))
        counts.append(len(graphs))
    assert counts == [1, 2, 3, 4, 5, 5, 5, 5, 5]
    assert "math.tanh" in graphs[-1]
    assert "sphere.take" not in graphs[-1]


def test_indices_that_the_forward_pass_finds_are_no_constants_of_the_backward_pass(graphs):
    def pick(x):
        return (x[x[:, 0].argsort()] * x).tanh()

    compiled = torch.compile(pick, backend="sphere")
    for _ in range(3):
        check(compiled, pick)
    assert graphs
    assert "sphere.take" not in "".join(graphs)


def test_an_index_outside_its_axis_raises_the_error_of_pytorch():
    model = Picker(4, 0, 2)
    compiled = torch.compile(model, backend="sphere")
    check(compiled, model)
    model.picked[0] = 7
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        compiled(torch.randn(7, 3, requires_grad=True))
    model.picked[0] = -1
    check(compiled, model)


def test_a_counter_is_no_constant(graphs):
    def scale(x, count):
        return (x * count).tanh() * x

    compiled, x = torch.compile(scale, backend="sphere"), torch.randn(5)
    for count in torch.arange(4):
        assert_close(compiled(x, count), scale(x, count))
    assert len(graphs) == 1


def test_a_capture_checks_the_indices_that_it_cannot_read(monkeypatch):
    class OnGpu(torch.Tensor):
        is_cpu = False

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

    node = torch.fx.Graph().placeholder("x")
    node.meta["val"] = x = torch.tensor([2, 0]).as_subclass(OnGpu)
    reader, unprepared = indices.IndexReader([node]), indices.IndexReader([node])
    assert reader.read([x])[0].tolist() == [2, 0]
    monkeypatch.setattr(indices, "_is_capturing", lambda _: True)
    assert reader.read([x])[0].tolist() == [2, 0]
    assert unprepared.read([x]) is None
    with pytest.raises(RuntimeError, match="indices have changed since a CUDA graph captured"):
        reader.read([x.add_(1)])


def test_indices_on_a_gpu_are_worth_fetching_only_for_large_tensors(monkeypatch):
    monkeypatch.undo()

    def find_cause(points):
        graph = torch.fx.Graph()
        x, picked = graph.placeholder("x"), graph.placeholder("picked")
        y = graph.call_function(torch.ops.aten.index.Tensor, (x, [picked]))
        with stretch.faking():
            x.meta["val"] = y.meta["val"] = torch.empty(72, points, device="cuda")
            picked.meta["val"] = torch.empty(72, dtype=torch.int64, device="cuda")
        return costs.Costs().find_losers([y]).get(y)

    assert find_cause(90 * 180) == "its indices would have to be fetched from the GPU"
    assert find_cause(721 * 1440) is None
