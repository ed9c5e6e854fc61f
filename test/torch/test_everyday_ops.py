"""The back end and `export` on everyday ops. SPHERE_RANDOM_PROGRAMS asks for more seeds, as 10."""

import functools
import math
import os
import re

import pytest
import torch
from everyday_ops import FAMILIES, draw
from torch.testing import assert_close

import sphere
import sphere.torch as th
from graphs import join_parts, on_threads, take_part
from sphere.torch._capture import costs
from sphere.torch._capture.backend import _compile_with

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs", "error:.*detaches")
SEEDS = range(int(os.environ.get("SPHERE_RANDOM_PROGRAMS", "1")))
COMPILED = [name for name in FAMILIES if name != "exports"]
EXACT = {"rtol": 1e-10, "atol": 1e-10}


@pytest.fixture(autouse=True)
def _takes_all(monkeypatch):
    monkeypatch.setattr(costs, "DISPATCH", 1e9)
    torch.compiler.reset()


def draw_like(y):
    return torch.randn(y.shape, dtype=y.dtype, generator=torch.Generator().manual_seed(y.numel()))


def differentiate(call, model, inputs):
    leaves = [x.clone().requires_grad_() for x in inputs]
    results = call(*leaves)
    floats = [y for y in results if y.requires_grad]
    seeds = list(map(draw_like, floats))
    return results, torch.autograd.grad(floats, [*leaves, model.w], seeds, materialize_grads=True)


def check_each(expressions, found, expected, **tolerances):
    for expression, y, wanted in zip(expressions, found, expected, strict=True):
        assert_close(y, wanted, equal_nan=True, msg=f"{expression}: {{}}".format, **tolerances)


def list_strides(results):
    return [[s for s, n in zip(y.stride(), y.shape, strict=True) if n > 1] for y in results]


def compile_with(report, model):
    return torch.compile(model, backend=functools.partial(_compile_with, report), fullgraph=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", COMPILED)
def test_the_back_end_takes_a_family_whole_in_both_passes(family, seed):
    (model, inputs), report = draw(FAMILIES[family], 2 * (seed + len(family))), []
    found, gradients = differentiate(compile_with(report, model), model, inputs)
    expected, expected_gradients = differentiate(model, model, inputs)
    check_each(FAMILIES[family], found, expected, **EXACT)
    assert list_strides(found) == list_strides(expected)
    assert_close(gradients, expected_gradients, equal_nan=True, **EXACT)
    kinds = re.findall(r"^ *(\w+)", "\n".join(report), re.MULTILINE)
    assert kinds == ["forward", "sphere", "backward", "sphere"], report


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", [name for name in COMPILED if name != "fourier"])
def test_nan_and_infinities_with_the_channels_last(family, seed):
    if family == "complex" and torch.__version__ < "2.7":
        pytest.skip("the scalar and the vector kernels of PyTorch 2.6 disagree on 1 / inf")
    model, inputs = draw(FAMILIES[family], 2 * (seed + len(family)) + 1)
    for x in inputs:
        for number in (math.nan, math.inf, -math.inf):
            x[torch.rand(x.shape) < 0.01] = number
    with torch.no_grad():
        found, expected = compile_with([], model)(*inputs), model(*inputs)
    check_each(FAMILIES[family], found, expected, **EXACT)
    assert list_strides(found) == list_strides(expected)


def test_a_nan_stays_in_its_ring_in_a_fourier_transform():
    model, (x, y) = draw(["torch.fft.rfft(x)", "torch.fft.irfft(torch.complex(x, y))"], 0)
    x[:, 1, 2, 3] = math.nan
    with torch.no_grad():
        for result in compile_with([], model)(x, y):
            assert result.isnan().any(-1).equal(x.isnan().any(-1))


@pytest.mark.parametrize("family", ["reads", "choices"])
def test_copies_and_choices_of_16_bits_are_exact(family):
    model, inputs = draw(FAMILIES[family], 4, torch.bfloat16)
    # In 16 bits, these equal the thresholds of the comparisons.
    inputs[1][..., 0] = 0.1
    with torch.no_grad():
        found = compile_with([], model)(*inputs)
    check_each(FAMILIES[family], found, model(*inputs), rtol=0, atol=0)


def export_family(family, seed, dtype=torch.float64):
    """Returns the graph, its arguments by name, and the results and gradients of PyTorch."""
    model, inputs = draw([each.replace(".detach()", "") for each in FAMILIES[family]], seed, dtype)
    arguments = {"input0": inputs[0], "input1": inputs[1], "w": model.w, "m": model.m.float()}
    arrays = {name: x.detach().contiguous().numpy() for name, x in arguments.items()}
    results, gradients = differentiate(model, model, inputs)
    return th.export(model, *inputs), arrays, results, dict(zip(arguments, gradients, strict=False))


def to_floats(results):
    return [y.float() if y.dtype == torch.bool else y for y in results]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_an_exported_family_has_the_results_and_gradients_of_pytorch(family, seed):
    graph, arrays, results, gradients = export_family(family, seed + len(family))
    program, count = graph.compile(derive="vjp"), len(results)
    names = [info.name for info in program.inputs[:-count]]
    found = program(*map(arrays.get, names), *map(draw_like, to_floats(results)))
    found = list(map(torch.as_tensor, found))
    check_each(FAMILIES[family], found[:count], to_floats(results), **EXACT)
    for name, gradient in zip(names, found[count:], strict=True):
        if name in gradients:
            assert_close(gradient, gradients[name], equal_nan=True, **EXACT)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_an_exported_family_runs_on_a_mesh(family, seed):
    graph, arrays, results, _ = export_family(family, seed)
    graph.mesh({"polar": 2, "azimuth": 2})
    graph.shard_input("input0", "[{}, {}, {polar}, {azimuth}]")
    graph.shard_input("input1", "[{}, {azimuth}, {polar}, {}]")
    source = graph.text().encode()

    def run_rank(end):
        program = sphere.Program(source, "<test>", {}, end)
        parts = program(*(take_part(arrays[info.name], info) for info in program.inputs))
        return [(info.shard, part) for info, part in zip(program.outputs, parts, strict=True)]

    found = [
        torch.as_tensor(join_parts(each)) for each in zip(*on_threads(4, run_rank), strict=True)
    ]
    check_each(FAMILIES[family], found, to_floats(results), **EXACT)


@pytest.mark.slow
@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize("family", COMPILED)
def test_an_exported_family_runs_on_a_gpu(family):
    graph, arrays, results, _ = export_family(family, 2)
    program = graph.compile(target="cuda")
    found = program(*(arrays[info.name] for info in program.inputs))
    check_each(FAMILIES[family], map(torch.as_tensor, found), to_floats(results), **EXACT)


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda x, w: torch.conv2d(x, w), "convolution (PyTorch's kernel for it is faster)"),
        (lambda x, w: x.atan(), "atan (PyTorch's kernel for it is faster)"),
        (
            lambda x, w: x[:, w[0, :, 0, 0].argsort()],
            "index (its indices change from call to call)",
        ),
        (lambda x, w: x.flatten().roll(1), "roll (it has too many indices for sphere)"),
    ],
)
def test_an_op_that_would_lose_stays_with_pytorch(function, line, monkeypatch):
    monkeypatch.undo()
    assert line in th.explain(function, torch.rand(1, 32, 48, 96), torch.rand(32, 32, 3, 3))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x * x).clamp(max=1e6), "cannot be converted"),
        (lambda x: (x * x).masked_fill(x > 0, -1e9), "cannot be converted"),
    ],
)
def test_a_number_that_is_too_large_raises_the_error_of_pytorch(function, message):
    for each in (function, torch.compile(function, backend="sphere")):
        with pytest.raises(RuntimeError, match=message):
            each(torch.ones(3, dtype=torch.float16))


def test_a_part_without_autocast_keeps_its_precision_in_the_backward_pass():
    def mix(x, w):
        y = (x @ w).float()
        with torch.autocast("cpu", enabled=False):
            return y * y, (x @ w).tanh()

    x, w = (torch.randn(9, 9, requires_grad=True) for _ in range(2))
    seen = []
    for each in (torch.compile(mix, backend="sphere"), mix):
        with torch.autocast("cpu"):
            rounded, exact = each(x / 3, w)
        seen.append((rounded, exact, torch.autograd.grad(exact.sum(), w)))
    assert_close(*seen)
