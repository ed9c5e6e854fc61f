"""K-FAC of spectral, S2 and SO(3) convolutions under PyTorch."""

import copy
import itertools
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import sphere
import sphere.torch as th
from conftest import ROOT
from kfac_cases import RotationCase, SpectralCase, list_bands
from sphere.torch import s2cnn, v092
from sphere.torch._kfac.factors import unpack
from sphere.torch._kfac.spectral import split_into_bands

sys.path.insert(0, str(ROOT / "examples" / "weather"))
import weather

GAUSS = "legendre-gauss"
POINTS = [(0.3, 0.0, 0.1), (0.9, 2.0, 0.5), (1.7, 4.0, 3.0)]


def make_spectral(source, target, *arguments, library=th, bias=False):
    layer = library.SpectralConvS2(
        source, target, *arguments, grid_in=GAUSS, grid_out=GAUSS, bias=bias
    )
    return to_double(layer)


def to_double(model):
    """`Module.double` leaves complex parameters as they are."""
    for parameter in model.parameters():
        parameter.data = parameter.data.to(torch.promote_types(parameter.dtype, torch.float64))
    return model


def make_kfac(model, **options):
    return th.KFAC(model, torch.optim.SGD(model.parameters(), 0.1), **options)


def check_against_dense_solve(layer, case):
    layer.load_state_dict({name: torch.from_numpy(x) for name, x in case.weights.items()})
    kfac = make_kfac(layer, **case.options)
    layer(torch.from_numpy(case.x)).backward(torch.from_numpy(case.e))
    kfac.step()
    for name, expected in case.solve().items():
        got = layer.get_parameter(name).grad
        assert_close(got, torch.from_numpy(expected), rtol=0, atol=1e-10 * abs(expected).max())
    return kfac


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("library", "leading", "shape", "source", "target", "bands", "has_bias"),
    [
        (th, (3,), (2, 3, 2, 5), (7, 11), (6, 8), 3, True),
        (v092, (), (1, 1, 3, 4), (4, 6), (5, 9), 16, False),
        (th, (2, 3), (3, 2, 1, 6), (6, 13), (7, 12), 1, False),
    ],
)
def test_a_spectral_direction_is_a_dense_solve(
    library, leading, shape, source, target, bands, has_bias
):
    grids = (sphere.Grid("legendre_gauss", *size) for size in (source, target))
    case = SpectralCase.make(np.random.default_rng(0), leading, shape, *grids, bands, has_bias)
    channels = (shape[0] * shape[1], shape[0] * shape[2], shape[0])
    layer = make_spectral(source, target, *channels, library=library, bias=has_bias)
    skipped = check_against_dense_solve(layer, case).skipped
    reason = "K-FAC has factors for its weight, but none for its spectral_bias"
    assert skipped == ({"": reason} if has_bias else {})


@pytest.mark.filterwarnings("ignore:.*resolves only")
@pytest.mark.parametrize("seed", range(4))
def test_an_s2cnn_direction_is_a_dense_solve(seed):
    case = RotationCase.draw(seed)
    kind = s2cnn.S2Convolution if case.x.ndim == 4 else s2cnn.SO3Convolution
    bandwidths = (x.shape[-1] // 2 for x in (case.x, case.e))
    layer = kind(*case.weights["kernel"].shape[:2], *bandwidths, case.points).double()
    # The layer's result does not follow this attribute, so the factors must not.
    layer.scaling = 5.0
    assert not check_against_dense_solve(layer, case).skipped


def find_factors_and_fisher(layer, inputs, errors, flatten):
    """Every input meets every error, so that the two are independent."""
    pairs = list(itertools.product(inputs, errors))
    each = torch.stack(
        [
            flatten(*torch.autograd.grad(layer(x[None]), [*layer.parameters()], e[None]))
            for x, e in pairs
        ]
    )
    kfac = make_kfac(layer)
    x, e = map(torch.stack, zip(*pairs, strict=True))
    layer(x).backward(e / len(pairs))
    kfac.step()
    state = kfac.state_dict()["layers"][""]
    fisher = torch.einsum("nbi,nbj->bij", each, each) / len(pairs)
    return unpack(state["A_avg"]), unpack(state["G_avg"]), fisher


def test_with_white_errors_the_spectral_factors_give_the_fisher_matrix():
    torch.manual_seed(0)
    layer = make_spectral((3, 6), (3, 6), 3, 2)
    areas = torch.from_numpy(np.polynomial.legendre.leggauss(3)[1])
    points = torch.eye(18, dtype=torch.float64).reshape(18, 3, 6) * areas.sqrt()[:, None]
    errors = torch.einsum("ko,tij->ktoij", torch.randn(2, 2).double(), points).flatten(0, 1)
    a, g, fisher = find_factors_and_fisher(
        layer,
        torch.randn(2, 3, 3, 6).double(),
        errors,
        lambda w: w[0].real.permute(2, 1, 0).flatten(1),
    )
    assert_close(torch.stack([torch.kron(*pair) for pair in zip(g, a, strict=True)]), fisher)


def test_with_white_errors_the_so3_factors_give_the_fisher_matrix():
    torch.manual_seed(0)
    layer = s2cnn.SO3Convolution(2, 2, 2, 2, POINTS).double()
    points = torch.eye(64, dtype=torch.float64).reshape(64, 4, 4, 4)
    points *= s2cnn.so3_integrate(points).sqrt()[:, None, None, None]
    errors = torch.einsum("ko,tbac->ktobac", torch.randn(2, 2).double(), points).flatten(0, 1)

    def flatten(kernel, bias):
        return torch.cat([kernel.transpose(0, 1).flatten(1), bias.view(2, 1)], 1).view(1, -1)

    a, g, fisher = find_factors_and_fisher(
        layer, torch.randn(2, 2, 4, 4, 4).double(), errors, flatten
    )
    assert_close(torch.kron(g[0], a[0]), fisher[0])


def test_bands_cover_every_degree_once():
    for degrees, most in itertools.product([*range(1, 40), 360, 721], [1, 2, 5, 16, 39, 1000]):
        bands = [range(degrees)[band] for band in split_into_bands(degrees, most)]
        assert bands == list_bands(degrees, most)
        assert all(bands)
        assert [*itertools.chain(*bands)] == [*range(degrees)]
        assert len(bands) == min(degrees, most)


def make_chain():
    torch.manual_seed(0)
    return nn.Sequential(
        th.SpectralConvS2((4, 4), (4, 4), 2, 2, 1, GAUSS, GAUSS),
        nn.Conv2d(2, 2, 1),
        s2cnn.S2Convolution(2, 2, 2, 2, [point[:2] for point in POINTS]),
        nn.Tanh(),
        s2cnn.SO3Convolution(2, 2, 2, 2, POINTS),
    )


X = torch.randn(4, 6, 2, 4, 4, generator=torch.Generator().manual_seed(0))


def start_training(model, **options):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    return optimizer, th.KFAC(model, optimizer, use_pi=True, update_intervals=2, **options)


def train(model, optimizer, kfac, batches, parts=1):
    for batch in batches:
        optimizer.zero_grad()
        for x in batch.chunk(parts):
            ((model(x) - 1).square().mean() / parts).backward()
        kfac.step()
        optimizer.step()
    return model.state_dict()


@pytest.mark.filterwarnings("error")
def test_parts_of_a_batch_and_resumed_training_change_nothing():
    whole, parted = to_double(make_chain()), to_double(make_chain())
    train(whole, *start_training(whole), X.double())
    optimizer, first = start_training(parted)
    train(parted, optimizer, first, X[:1].double(), parts=2)
    first.remove()
    optimizer, second = start_training(parted)
    second.load_state_dict(first.state_dict())
    assert_close(train(parted, optimizer, second, X[1:].double(), parts=2), whole.state_dict())
    assert not second.skipped
    with pytest.raises(ValueError, match="the saved A_avg of '0' does not fit"):
        start_training(make_chain(), degree_bands=2)[1].load_state_dict(first.state_dict())


@pytest.mark.parametrize("index", [0, 2])
def test_several_uses_are_more_positions(index):
    """Two calls have twice the positions of the same samples, and so 2 A and G / 2."""
    states = []
    for calls in (X[0].chunk(2), [X[0]]):
        layer = make_chain()[index]
        kfac = make_kfac(layer)
        torch.cat([layer(x) for x in calls]).square().mean().backward()
        kfac.step()
        states.append(kfac.state_dict()["layers"][""])
    assert_close(states[0]["A_avg"], 2 * states[1]["A_avg"])
    assert_close(4 * states[0]["G_avg"], states[1]["G_avg"], rtol=1e-4, atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("narrow", [False, True])
def test_a_scaler_and_its_skipped_steps_change_nothing(narrow):
    def run(scaler, batches):
        model = make_chain()
        optimizer, kfac = start_training(model, grad_scaler=scaler)
        for x in batches:
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
                loss = (model(x.bfloat16() if narrow else x).float() - 1).square().mean()
            scaler.scale(loss).backward()
            kfac.step()
            scaler.step(optimizer)
            scaler.update()
        assert not kfac.skipped
        assert kfac.state_dict()["layers"]["0"]["A_inv"].dtype == torch.float32
        return model.state_dict(), kfac.state_dict()

    expected = run(torch.amp.GradScaler("cpu", enabled=False), X[:3])
    assert_close(run(torch.amp.GradScaler("cpu"), [X[0], X[1], X[2] * torch.inf, X[2]]), expected)


def test_a_state_without_the_harmonic_layers_resumes_as_its_release_did():
    stored = torch.load(ROOT / "test" / "reference" / "kfac-0.1" / "chain.pt")
    model = make_chain()
    model.load_state_dict(stored["model"])
    optimizer, kfac = start_training(model)
    with pytest.warns(UserWarning, match=r"no factors for \['0', '2', '4'\]"):
        kfac.load_state_dict(stored["kfac"])
    assert_close(kfac.state_dict(), stored["kfac"], rtol=0, atol=0)
    assert_close(train(model, optimizer, kfac, stored["batches"]), stored["model_after"])
    assert kfac.skipped == dict.fromkeys("024", "the state that was loaded has no factors for it")

    state = kfac.state_dict()
    state["layers"] |= {name: {} for name in "024"}
    kfac.load_state_dict(state)
    train(model, optimizer, kfac, X[:1])
    assert not kfac.skipped
    assert all("A_inv" in layer for layer in kfac.state_dict()["layers"].values())
    del state["layers"]["1"]
    with pytest.raises(ValueError, match="another version or other layers"):
        kfac.load_state_dict(state)


def test_what_has_no_factors_is_listed():
    class Shifted(th.SpectralConvS2):
        def forward(self, x):
            return super().forward(x) + 1

    chain = make_chain()
    chain[2].kernel.requires_grad_(False)
    model = nn.ModuleDict(
        {
            "own": Shifted((4, 4), (4, 4), 1, 1, 1, GAUSS, GAUSS),
            "frozen": chain[2],
            "wide": s2cnn.SO3Convolution(11000, 1, 1, 1, POINTS),
            "shortcut": s2cnn.SO3Shortcut(1, 2, 2, 2),
            "copied": copy.deepcopy(chain[0]),
        }
    )
    assert make_kfac(model).skipped == {
        "own": "it has a forward of its own, which may do more than the product",
        "frozen": "its weight is not trained",
        "wide": "a factor would have more than 32000 rows",
    }
    for bands in (0, 2.5):
        with pytest.raises(ValueError, match="degree_bands must be a positive integer"):
            make_kfac(model, degree_bands=bands)


@pytest.mark.parametrize(
    ("name", "kind"), [("sfno", nn.InstanceNorm2d), ("fcn3", weather.fourcastnet3.Block)]
)
def test_of_the_weather_models_only_norms_and_scales_are_skipped(name, kind):
    model = weather.build_model(name, "tiny")
    assert {type(model.get_submodule(name)) for name in make_kfac(model).skipped} == {kind}


def test_an_exported_model_takes_the_same_steps_in_a_trainer():
    class WithLoss(nn.Sequential):
        def forward(self, x):
            error = super().forward(x) - 1
            return (error * error).mean()

    model = to_double(WithLoss(*make_chain()))
    weights = {name: x.numpy().copy() for name, x in model.state_dict().items()}
    options = {"use_pi": True, "degree_bands": 2, "kronecker_decay": 0.7}
    text = th.export(model, X[0].double()).text()
    trainer = sphere.Trainer(
        text, weights, optimiser="sgd", learning_rate=0.1, kfac=True, **options
    )
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    kfac = th.KFAC(model, optimizer, **options)
    for x in X.double():
        trainer.step(x.numpy())
        optimizer.zero_grad()
        model(x).backward()
        kfac.step()
        optimizer.step()
    for name, value in model.state_dict().items():
        assert_close(value, torch.from_numpy(trainer.get(name)), rtol=1e-9, atol=1e-11)
