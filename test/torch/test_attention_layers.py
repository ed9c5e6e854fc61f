"""The attention layers, beside those of torch-harmonics and beside their stored results."""

import functools
import json
import math
import pickle
import re

import numpy as np
import pytest
import torch
import torch_harmonics as peer

import sphere.torch as th
from graphs import assert_close, pick
from reference import cases, needs_reference
from sphere.torch import v092
from sphere.torch._capture.backend import _compile_with

pytestmark = pytest.mark.filterwarnings("ignore")
GRIDS = ["equiangular", "legendre-gauss", "lobatto", "equiangular-trapezoidal"]
SHAPE = (4, 6)
ATTRIBUTES = """nlat_in nlon_in nlat_out nlon_out in_channels k_channels out_channels num_heads
    scale drop_rate theta_cutoff upsample log_quad_weights quad_weights psi_row_idx psi_col_idx
    psi_roff_idx psi_seg psi_seg_off"""


def make_local(library=th, **options):
    return library.NeighborhoodAttentionS2(2, SHAPE, SHAPE, **{"theta_cutoff": 1.2} | options)


def make_global(library=th, **options):
    return library.AttentionS2(2, 2, SHAPE, SHAPE, **options)


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def differentiate(layer, inputs, cotangent):
    y = layer(*inputs)
    return [y, *torch.autograd.grad(y, [*dict.fromkeys(inputs), *layer.parameters()], cotangent)]


@needs_reference
@cases("0.9.4/attention")
def test_case(folder):
    def load(name):
        return torch.from_numpy(np.load(folder / f"{name}.npy"))

    spec = json.loads((folder / "case.json").read_text())
    scale = {"scale": torch.nn.Parameter(load("scale"))} if "scale" in spec["params"] else {}
    layer = getattr(th, spec["op"])(**spec["args"] | scale)
    layer.load_state_dict({name: load(name) for name in spec["params"]}, assign=True)
    inputs = {name: load(name).requires_grad_() for name in spec["inputs"]}
    y, *gradients = differentiate(layer, inputs.values(), load("grad_y"))
    assert_close(y.detach().numpy(), load("y"), spec["rtol"])
    for name, got in zip(inputs | dict(layer.named_parameters()), gradients, strict=True):
        assert_close(got.numpy(), load(f"grad_{name}"), spec["rtol"], name)


def draw_arguments(rng, is_global):
    shapes = [(int(rng.integers(4, 9)), 5 * int(factor)) for factor in (rng.integers(1, 4), 1)]
    if not is_global and rng.integers(2):
        # The peer's table of arcs is wrong for more rings but fewer longitudes.
        shapes = sorted(shapes, key=lambda shape: shape[1])
    elif shapes[1][0] > shapes[0][0]:
        shapes[1] = (shapes[0][0], 5)
    options = {
        "in_channels": 4,
        "in_shape": shapes[0],
        "out_shape": shapes[1],
        "grid_in": pick(rng, GRIDS),
        "grid_out": pick(rng, GRIDS),
        "num_heads": pick(rng, [1, 2]),
        "scale": pick(rng, [None, 0.4, "tensor"]),
        "use_qknorm": pick(rng, [False, False, True]),
        "bias": pick(rng, [False, True, True]),
        "k_channels": pick(rng, [None, 2, 6]),
        "out_channels": pick(rng, [None, 2, 6]),
    }
    return options | ({"drop_rate": 0.3} if is_global else {"theta_cutoff": rng.uniform(1, 1.5)})


@pytest.mark.parametrize("seed", range(10))
def test_a_layer_is_that_of_torch_harmonics(seed):
    """With equal seeds, the global layers also drop the same weights."""
    rng, is_global = np.random.default_rng(seed), seed % 3 == 0
    options, layers = draw_arguments(rng, is_global), []
    for library in (th, peer):
        torch.manual_seed(seed)
        given = dict(options)
        if options["scale"] == "tensor":
            given["scale"] = torch.nn.Parameter(
                torch.rand(options["out_shape"][1] ** (not is_global), 1)
            )
        layers.append(
            (library.AttentionS2 if is_global else library.NeighborhoodAttentionS2)(**given)
        )
    ours, theirs = layers
    assert list(ours.state_dict()) == list(theirs.state_dict())
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    for name in ATTRIBUTES.split():
        torch.testing.assert_close(*(getattr(layer, name, None) for layer in layers), msg=name)

    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    ours.load_state_dict(theirs.state_dict())
    shapes = [options["out_shape"], options["in_shape"], options["in_shape"]]
    inputs = [torch.randn(2, 4, *shape, requires_grad=True) for shape in shapes]
    inputs[2] = inputs[1 + seed % 2]
    cotangent, results = torch.randn(2, ours.out_channels, *shapes[0]), []
    for layer in layers:
        torch.manual_seed(seed)
        results.append(differentiate(layer, inputs, cotangent))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(*(layer.eval()(*inputs) for layer in layers))


@pytest.mark.parametrize("make", [make_local, functools.partial(make_global, drop_rate=0.4)])
def test_first_and_second_derivatives_in_both_modes(make):
    layer = make().double()

    def apply(x):
        torch.manual_seed(1)
        return layer(x)

    x = torch.randn(1, 2, *SHAPE, dtype=torch.float64, requires_grad=True)
    torch.autograd.gradcheck(apply, x, check_forward_ad=True, fast_mode=True)
    torch.autograd.gradgradcheck(apply, x, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("learned", [(0,), (1, 2, 3), (2, 7), (0, 3, 5), range(9)])
def test_self_attention_equals_attention_to_copies(learned):
    """The projections of one tensor are one call, which saves only what its gradients read."""
    layer = make_local(num_heads=2, k_channels=6, out_channels=4, use_qknorm=True)
    x, cotangent = torch.randn(2, 2, *SHAPE), torch.randn(2, 4, *SHAPE)
    tensors = [x, *layer.requires_grad_(False).parameters()]
    variables = [tensors[i].requires_grad_() for i in learned]
    results = [layer(x), layer(x, x.clone(), x.clone())]
    torch.testing.assert_close(
        *[(y, torch.autograd.grad(y, variables, cotangent)) for y in results]
    )


def test_the_backward_pass_does_not_repeat_the_forward_one(monkeypatch):
    plans, compiled = [], th._programs.Compiled

    def record(*arguments):
        plans.append(compiled(*arguments))
        return plans[-1]

    monkeypatch.setattr(th._programs, "Compiled", record)
    make_local(theta_cutoff=1.25)(torch.randn(1, 2, *SHAPE, requires_grad=True)).sum().backward()
    steps = "".join(plan.program.explain() for plan in plans)
    kinds = re.findall(r"^step.*?(\w+' side of )?neighbourhood attention", steps, re.MULTILINE)
    assert kinds == ["", "queries' side of ", "keys' side of "]


def test_transforms_traces_and_copies():
    layer, x = make_local(use_qknorm=True), torch.randn(3, 2, *SHAPE)
    expected = layer(x)
    for other in (
        lambda x: torch.vmap(layer)(x[:, None])[:, 0],
        torch.fx.symbolic_trace(torch.nn.Sequential(layer)),
        torch.jit.trace(layer, x[:1]),
        torch.export.export(layer, (x,)).module(),
        pickle.loads(pickle.dumps(layer)),
    ):
        torch.testing.assert_close(other(x), expected)
    assert layer(x[:0]).shape == (0, 2, *SHAPE)


def test_the_input_may_change_after_the_call():
    layer, leaf = make_local(), torch.randn(1, 2, *SHAPE, requires_grad=True)
    x = leaf.clone()
    x += layer(x)
    gradients = (torch.autograd.grad(y.sum(), leaf) for y in (x, leaf + layer(leaf)))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(("make", "autocast"), [(make_local, False), (make_global, True)])
def test_the_back_end_takes_the_whole_layer(make, autocast):
    layer, report = make(), []
    x, cotangent = torch.randn(2, 2, *SHAPE, requires_grad=True), torch.randn(2, 2, *SHAPE)
    compiled = torch.compile(
        layer, backend=functools.partial(_compile_with, report), fullgraph=True
    )
    with torch.autocast("cpu", enabled=autocast):
        results = [differentiate(f, [x], cotangent) for f in (compiled, layer)]
    torch.testing.assert_close(*results, **({"rtol": 0.02, "atol": 0.05} if autocast else {}))
    kinds = re.findall(r"^ *(\w+)", "\n".join(report), re.MULTILINE)
    assert kinds == ["forward", "sphere", "backward", "sphere"]


@pytest.mark.parametrize("make", [make_local, make_global])
@pytest.mark.parametrize("how", ["autocast", "bfloat16", "half"])
def test_types_of_16_bits(make, how):
    layer, x = make(use_qknorm=how == "autocast"), torch.randn(2, 2, *SHAPE, requires_grad=True)
    cotangent = torch.randn(2, 2, *SHAPE)
    expected = differentiate(layer, [x], cotangent)[:2]
    if how != "autocast":
        layer, x = getattr(layer, how)(), getattr(x, how)()
    with torch.autocast("cpu", enabled=how == "autocast"):
        y = layer(x)
    assert y.dtype == (torch.float16 if how == "half" else torch.bfloat16)
    for got, exact in zip([y, *torch.autograd.grad(y, x, cotangent.to(y))], expected, strict=True):
        assert_close(got.detach().float().numpy(), exact.detach(), 0.05)


def test_an_empty_cap_gives_the_bias_and_a_warning():
    with pytest.warns(UserWarning, match="on 4 of the output's rings have no neighbours"):
        layer = th.NeighborhoodAttentionS2(2, (5, 16), (17, 16))
    for bias in (layer.v_bias, layer.proj_bias):
        torch.nn.init.normal_(bias)
    key = torch.randn(1, 2, 5, 16)
    y, *gradients = differentiate(
        layer,
        [torch.randn(1, 2, 17, 16, requires_grad=True), *[key.requires_grad_()] * 2],
        key[:, :, :1].expand(1, 2, 17, 16),
    )
    assert (y[0, :, 2::4] == layer.proj_bias[:, None, None]).all()
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_global_attention_takes_any_two_grids():
    layer, key = th.AttentionS2(2, 1, (5, 8), (9, 15)), torch.ones(1, 2, 5, 8)
    means = layer.proj_weights.flatten(1) @ layer.v_weights.flatten(1).sum(1)
    y = layer(torch.randn(1, 2, 9, 15), key, key)
    torch.testing.assert_close(y, means[:, None, None].expand(1, 2, 9, 15))


def test_the_default_cutoff_of_older_releases():
    for kind in (v092.NeighborhoodAttentionS2, v092.distributed.DistributedNeighborhoodAttentionS2):
        assert kind(2, (5, 6), (9, 12), "lobatto", "lobatto").theta_cutoff == math.pi / 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_local(num_heads=3), "got 3 heads for 2 and 2 channels"),
        (lambda: make_global(out_channels=3), "got 2 heads for 2 and 3 channels"),
        (lambda: make_local(k_channels=0), "positive numbers of channels"),
        (lambda: make_local(theta_cutoff=0), "positive, finite cutoff"),
        (lambda: make_local(scale=math.nan), "finite scale"),
        (lambda: make_global(grid_out="gauss"), "unknown grid 'gauss'"),
        (lambda: make_global(drop_rate=1.5), "between 0 and 1"),
        (lambda: th.NeighborhoodAttentionS2(2, SHAPE, (4, 4)), "keys have 6 and the queries 4"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: make_local()(x[0]),
            r"query of the shape \(batch, 2, 4, 6\), but got \(2, 4, 6\)",
        ),
        (lambda x: make_global()(x, x.mT), r"key of the shape .* but got \(2, 2, 6, 4\)"),
        (lambda x: th.AttentionS2(2, 1, (3, 6), SHAPE)(x, x[:, :, 1:]), "value .* it was omitted"),
        (lambda x: make_local()(x, x[:1]), "batch size 2 and dtype torch.float32, but got 1"),
        (lambda x: make_global()(x, x, x.double()), "but got 2 and torch.float64"),
        (lambda x: make_local()(x.double()), "weights' dtype torch.float32"),
        (lambda x: make_local(scale=torch.ones(3))(x), r"broadcasts to \(2, 4, 6, 2\)"),
    ],
)
def test_bad_inputs(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.randn(2, 2, *SHAPE))
