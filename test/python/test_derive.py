"""The functions that the option `derive` makes."""

import re
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD, ROOT
from derivatives import as_list, random_like
from graphs import Graph, Grid, assert_close, join_parts, on_threads, take_part
from random_graph import HarmonicGraph, RandomGraph, make_sharded_graph
from test_cuda_code import UNITS

LOSS = """
func.func @loss(%x: tensor<3xf64>, %w: tensor<3xf64>) -> (tensor<f64>, tensor<3xf64>) {
  %product = arith.mulf %x, %w : tensor<3xf64>
  %y = math.exp %product : tensor<3xf64>
  %loss = sphere.reduce sum %y axes [0] : tensor<3xf64> -> tensor<f64>
  return %loss, %y : tensor<f64>, tensor<3xf64>
}
"""


def names(tensors):
    return " ".join(tensor.name for tensor in tensors)


@pytest.mark.parametrize(
    ("derive", "wrt", "inputs", "outputs"),
    [
        ("value_and_gradient", None, "x w", "loss y grad_x grad_w"),
        ("value_and_gradient", ["w", "x"], "x w", "loss y grad_w grad_x"),
        ("vjp", "w", "x w grad_loss grad_y", "loss y grad_w"),
        ("jvp", "w", "x w tangent_w", "loss y tangent_loss tangent_y"),
        ("forward", "w", "x w", "loss y"),
        ("backward", "w", "x w grad_loss grad_y", "grad_w"),
        (["value_and_gradient"] * 2, "w", "x w", "loss y grad_w grad_w_2"),
    ],
)
def test_signature(derive, wrt, inputs, outputs):
    program = sphere.compile(LOSS, derive=derive, wrt=wrt)
    assert (names(program.inputs), names(program.outputs)) == (inputs, outputs)


def test_value_and_gradient():
    x, w = np.array([[1.0, 2, 3], [0.5, 0, -1]])
    loss, _, by_w = sphere.compile(LOSS, derive="value_and_gradient", wrt="w")(x, w)
    assert_close(loss, np.exp(x * w).sum(), 1e-14)
    assert_close(by_w, x * np.exp(x * w), 1e-14)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derive": "gradient"}, "cannot derive 'gradient'; expected value_and_gradient"),
        ({"derive": "vjp", "wrt": "v"}, "by 'v'; the arguments are: x, w"),
        ({"derive": "vjp", "wrt": []}, "cannot differentiate by ''"),
        ({"derive": ["forward", "jvp"]}, "must be the last"),
        ({"derive": ["jvp"] * 5}, "more than 4"),
        ({"wrt": "x"}, "need the option derive"),
        ({"derive": "vjp", "gradients": "mean"}, "expected summed or partial"),
        ({"derive": "vjp", "target": "interpreter"}, "interpreter, which has no gradients"),
    ],
)
def test_errors(options, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.compile(LOSS, **options)


@pytest.mark.parametrize(("target", "seed"), [*(("cpu", i) for i in range(16)), ("cuda", 2)])
@pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")
def test_forward_and_backward_equal_the_whole(target, seed):
    rng = np.random.default_rng(seed)
    kind = RandomGraph if seed % 3 else HarmonicGraph
    if seed % 4 == 2:
        graph = kind(rng)
        results = graph.finish(seed)
    else:
        graph, results = make_sharded_graph(seed, kind)
    cotangents = [random_like(rng, y) for y in as_list(graph.run(*results, target="interpreter"))]
    expected = graph.run(*results, derive="vjp", extra=cotangents)

    def run_rank(end):
        forward, backward = (
            sphere.compile(graph.text(*results), derive=half, communicator=end, target=target)
            for half in ("forward", "backward")
        )
        arguments = list(map(take_part, graph.arrays, forward.inputs))
        outputs = as_list(forward(*arguments))
        values, saved = outputs[: len(results)], outputs[len(results) :]
        seeds = map(take_part, cotangents, backward.inputs[-len(results) :])
        gradients = as_list(backward(*arguments, *saved, *seeds))
        infos = [*forward.outputs[: len(results)], *backward.outputs]
        return [(info.shard, part) for info, part in zip(infos, values + gradients, strict=True)]

    ranks = on_threads(int(np.prod(list(graph.mesh.values()))), run_rank)
    for parts, whole in zip(zip(*ranks, strict=True), expected, strict=True):
        assert_close(join_parts(parts), whole, 1e-10)


def test_partial_gradients_are_not_sent():
    rng = np.random.default_rng(0)
    graph = Graph()
    grid = Grid("equiangular", 8, 12)
    x, weight = (graph.input(rng.normal(size=shape)) for shape in [(3, *grid.shape), (2, 3)])
    y = graph.op("linear", [x, weight], "axis 0", (2, *grid.shape))
    graph.tile((2, 2), x, y)
    cotangent = rng.normal(size=y.shape)
    for gradients, terms in [("summed", 1), ("partial", 4)]:
        got = graph.run(y, derive="vjp", gradients=gradients, extra=[cotangent])
        assert_close(got[2], np.einsum("ojk,ijk->oi", cotangent, graph.arrays[0]), 1e-13)
        program = graph.programs[0]
        assert [output.shard.terms for output in program.outputs] == [1, 1, terms]
        assert (program.bytes_sent == 0) == (gradients == "partial")


@pytest.mark.parametrize("name", ["disco_local", "disco_depthwise", "disco_up", "decoder"])
@pytest.mark.parametrize("mesh", ["polar=1", "polar=4", "polar=2,azimuth=2"])
def test_the_features_are_not_stored(name, mesh):
    """A kernel that ended in a stencil would store them, unless the stencil sums them."""
    command = [
        BUILD / "bin" / "sphere-run",
        ROOT / "bench" / "graphs" / f"{name}.mlir",
        "--explain",
    ]
    command += ["--derive", "vjp", "--mesh", mesh]
    plan = subprocess.check_output(command, text=True)
    assert "stencil, " in plan
    assert "stencil ->" not in plan
    assert "are stored" not in plan
    # A GPU stores them where that is predicted to be faster, but only a slab of 512 MB.
    plans = [plan, subprocess.check_output([*command, "--target", "cuda"], text=True)]
    arenas = [re.search(r"arena ([\d.]+) (\w?)B", plan).groups() for plan in plans]
    on_cpu, on_gpu = (float(size) * UNITS[unit] for size, unit in arenas)
    assert on_gpu < on_cpu + 512e6


@pytest.mark.parametrize("name", ["disco_local", "disco_up", "encoder"])
def test_the_features_are_not_saved(name):
    forward = sphere.compile(ROOT / "bench" / "graphs" / f"{name}.mlir", derive="forward")
    saved = sum(np.prod(info.shape) for info in forward.outputs[1:])
    assert saved < 1.1 * np.prod(forward.inputs[0].shape)
