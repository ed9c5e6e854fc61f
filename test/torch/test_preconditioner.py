"""K-FAC under an optimiser of PyTorch."""

import copy
import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import sphere
import sphere.torch as th
from reference import cases, needs_reference

OF_THE_LAYER = ("kernel_size", "stride", "padding", "dilation", "groups")


@needs_reference
@cases("kfac")
def test_reference(folder):
    spec = json.loads((folder / "case.json").read_text())
    options = dict(spec["args"])
    stored = {path.stem: torch.from_numpy(np.load(path)) for path in folder.glob("*.npy")}
    kind, bias = options.pop("layer"), options.pop("bias")
    windows = {name: options.pop(name) for name in OF_THE_LAYER if name in options}
    x, e = stored["x"].flatten(2, 3) if kind == "disco" else stored["x"], stored["e"]
    if kind == "linear":
        layer = nn.Linear(x.shape[2], e.shape[2], bias)
    else:
        convolution = {5: nn.Conv2d, 6: nn.Conv3d}[x.dim()]
        layer = convolution(x.shape[2], e.shape[2], bias=bias, **{"kernel_size": 1, **windows})
    optimizer = torch.optim.SGD(layer.double().parameters(), options.pop("learning_rate"))
    kfac = th.KFAC(layer, optimizer, **options)
    for step in range(len(x)):
        optimizer.zero_grad()
        layer(x[step]).backward(e[step])
        kfac.step()
        for name, parameter in layer.named_parameters():
            expected = stored[f"step_{name}"][step].reshape(parameter.shape)
            assert_close(parameter.grad, expected, rtol=0, atol=spec["rtol"] * expected.abs().max())


def train(model, batches, kfac=None, optimizer=None):
    optimizer = optimizer or torch.optim.Adam(model.parameters(), 0.01)
    kfac = kfac or th.KFAC(model, optimizer, use_pi=True)
    for parts in batches:
        optimizer.zero_grad()
        for x in parts:
            ((model(x) - 1).square().mean() / len(parts)).backward()
        kfac.step()
        optimizer.step()
    return kfac, optimizer


def make_model():
    torch.manual_seed(0)
    disco = th.DiscreteContinuousConvS2(
        2, 4, (5, 8), (5, 8), 2, "harmonic", groups=2, theta_cutoff=1
    )
    return nn.Sequential(disco, nn.ReLU(inplace=True), nn.GroupNorm(2, 4), nn.Linear(8, 3)).double()


def test_a_disco_layer_takes_the_steps_of_the_trainer():
    layer, x = make_model()[0], torch.randn(3, 4, 2, 5, 8, dtype=torch.float64)
    graph, grid = sphere.Graph(), sphere.Grid("equiangular", 5, 8)
    weights = {name: value.numpy().copy() for name, value in layer.state_dict().items()}
    operands = [
        graph.input(name, a.shape, np.float64) for name, a in {"x": x[0], **weights}.items()
    ]
    error = (
        graph.disco_conv(
            *operands,
            source=grid,
            target=grid,
            basis=sphere.Basis("harmonic", [2]),
            cutoff=1,
            groups=2,
        )
        - 1
    )
    graph.output("loss", graph.reduce("mean", error * error, range(4)))
    trainer = sphere.Trainer(
        graph.text(), weights, optimiser="adam", learning_rate=0.01, kfac=True, use_pi=True
    )
    for batch in x:
        trainer.step(batch.numpy())
    train(layer, x[:, None])
    for name, value in layer.state_dict().items():
        assert_close(value, torch.from_numpy(trainer.get(name)), rtol=1e-9, atol=1e-11)


def test_parts_of_a_batch_and_resumed_training_change_nothing():
    whole, parted, x = (
        make_model(),
        make_model(),
        torch.randn(4, 2, 3, 2, 5, 8, dtype=torch.float64),
    )
    kfac, _ = train(whole, x.flatten(1, 2)[:, None])
    assert kfac.skipped == {"2": "K-FAC has no factors for a GroupNorm"}
    first, optimizer = train(parted, x[:2])
    first.remove()
    second = th.KFAC(parted, optimizer, use_pi=True)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    train(parted, x[2:], second, optimizer)
    assert_close(parted.state_dict(), whole.state_dict())
    state = second.state_dict()
    state["layers"]["3"]["A_inv"] = torch.eye(2)
    with pytest.raises(ValueError, match="A_inv of '3' does not fit"):
        second.load_state_dict(state)


def test_faults_warn_and_keep_the_last_inverse():
    layer = nn.Linear(2, 1, bias=False)
    kfac = th.KFAC(
        nn.ModuleDict({"head": layer}),
        torch.optim.SGD(layer.parameters(), 0.1),
        kronecker_decay=0,
        damping_act=1e-9,
    )

    def step(x):
        layer(torch.tensor(x)).mean().backward()
        kfac.step()
        return kfac.state_dict()["layers"]["head"]["A_inv"]

    good = step([[1.0, 0], [0, 1]])
    with pytest.warns(UserWarning, match="a factor of 'head' that is not finite"):
        assert_close(step([[torch.nan, 0]]), good)
    with pytest.warns(UserWarning, match="cannot invert a factor of 'head'"):
        assert_close(step([[2.0**40, 2.0**40]]), good)
