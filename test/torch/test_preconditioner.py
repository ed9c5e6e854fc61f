"""K-FAC under an optimiser of PyTorch."""

import copy
import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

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
        layer.zero_grad()
        layer(torch.tensor(x)).mean().backward()
        kfac.step()
        return kfac.state_dict()["layers"]["head"]["A_inv"]

    good = step([[1.0, 0], [0, 1]])
    with (
        pytest.warns(UserWarning, match="a factor of 'head' that is not finite"),
        pytest.warns(UserWarning, match="K-FAC sets all gradients to zero"),
    ):
        assert_close(step([[torch.nan, 0]]), good)
    assert not layer.weight.grad.any()
    with pytest.warns(UserWarning, match="cannot invert a factor of 'head'"):
        assert_close(step([[2.0**40, 2.0**40]]), good)


X = torch.randn(3, 12, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def find_direction(work, **options):
    """Of one layer, after `work(layer, optimizer)` has made its gradient."""
    torch.manual_seed(0)
    layer = nn.Linear(4, 4).double()
    optimizer = torch.optim.SGD(layer.parameters(), 0.1)
    kfac = th.KFAC(layer, optimizer, clip=torch.inf, **options)
    work(layer, optimizer)
    kfac.step()
    assert not kfac.skipped
    return layer.weight.grad, layer.bias.grad


def train_plainly(layer, optimizer=None):
    layer(X[0]).square().mean().backward()


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_several_uses_are_more_positions(reentrant):
    def use_in_turn(layer, optimizer):
        def call(x):
            return layer(x) if reentrant is None else checkpoint(layer, x, use_reentrant=reentrant)

        torch.stack([call(x.clone().requires_grad_()) for x in X]).square().mean().backward()

    def use_at_once(layer, optimizer):
        layer(X.transpose(0, 1)).square().mean().backward()

    assert_close(find_direction(use_in_turn), find_direction(use_at_once))


def train_in_unequal_parts(layer, optimizer):
    for x in X[0].split([9, 3]):
        (layer(x).square().sum() / X[0].numel()).backward()


def train_after_a_discarded_pass(layer, optimizer):
    for set_to_none in (True, False):
        layer(5 * X[1]).square().mean().backward()
        optimizer.zero_grad(set_to_none)
    train_plainly(layer)


def train_among_passes_that_train_nothing(layer, optimizer):
    x = X[1].clone().requires_grad_()
    torch.autograd.grad(layer(x).sum(), x)
    train_plainly(layer)
    torch.autograd.grad(layer(x).sum(), layer.weight)
    layer(x).sum().backward(inputs=[x])
    torch.func.grad(lambda x: layer(x).sum())(x)
    layer(x)


def assign_the_gradients(layer, optimizer):
    loss = layer(X[0]).square().mean()
    layer.weight.grad, layer.bias.grad = torch.autograd.grad(loss, list(layer.parameters()))


def change_a_view_in_place(layer, optimizer):
    layer(X[0, :, None]).mul_(2).square().mean().div(4).backward()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "work",
    [
        train_among_passes_that_train_nothing,
        train_in_unequal_parts,
        train_after_a_discarded_pass,
        assign_the_gradients,
        change_a_view_in_place,
    ],
)
def test_other_ways_to_the_same_gradient_give_the_same_direction(work):
    assert_close(find_direction(work), find_direction(train_plainly))


def test_two_passes_through_one_call_are_reported():
    def work(layer, optimizer):
        y = layer(X[0])
        y.mean().backward(retain_graph=True)
        y.square().mean().backward()

    with pytest.warns(UserWarning, match="is in several backward passes"):
        find_direction(work)


def train_with_a_scaler(scaler, is_given, unscales, batches=X):
    torch.manual_seed(0)
    layer = nn.Linear(4, 4)
    optimizer = torch.optim.SGD(layer.parameters(), 0.1)
    kfac = th.KFAC(layer, optimizer, grad_scaler=scaler if is_given else None)
    for x in batches:
        optimizer.zero_grad()
        scaler.scale(layer(x.float()).square().mean()).backward()
        if unscales:
            scaler.unscale_(optimizer)
        kfac.step()
        scaler.step(optimizer)
        scaler.update()
    return layer.state_dict(), kfac.state_dict()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unscales", [True, False])
def test_a_scaler_and_its_skipped_steps_change_nothing(unscales):
    expected = train_with_a_scaler(torch.amp.GradScaler("cpu", enabled=False), True, unscales)
    batches = [X[0], X[1] * 1e18, X[1], X[2]]
    assert_close(
        train_with_a_scaler(torch.amp.GradScaler("cpu"), True, unscales, batches), expected
    )
    with pytest.warns(UserWarning, match="give it that scaler as grad_scaler"):
        train_with_a_scaler(torch.amp.GradScaler("cpu"), False, unscales)


def test_every_gradient_without_factors_is_reported():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    model = nn.Sequential(nn.TransformerEncoderLayer(4, 2, 8, 0.0), Doubled(4, 4), nn.Linear(4, 4))
    model[2].bias.requires_grad_(False)
    kfac = th.KFAC(model, torch.optim.SGD(model.parameters(), 0.1))
    model[2].bias.requires_grad_(True)
    model(X.float()).sin().mean().backward()
    plain = {name: parameter.grad.clone() for name, parameter in model.named_parameters()}
    with pytest.warns(UserWarning, match="has a gradient, but no factors") as seen:
        kfac.step()
    assert len(seen) == 2
    kept = [name for name, p in model.named_parameters() if torch.equal(p.grad, plain[name])]
    assert {name.rpartition(".")[0] for name in kept} == kfac.skipped.keys()
    assert {"0.self_attn.out_proj", "1", "2"} <= kfac.skipped.keys()
