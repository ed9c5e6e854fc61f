"""The stored cases of K-FAC, through a trainer whose loss has the stored error as its gradient."""

import json
import math

import numpy as np
import pytest

import sphere
from graphs import Graph, assert_close, join_parts, on_threads
from reference import F32_TOLERANCE, cases, needs_reference
from test_kfac_ops import pack

pytestmark = needs_reference

OF_THE_LAYER = {"layer", "bias", "groups", "kernel_size", "stride", "padding", "dilation"}


def build_layer(graph, args, x, weight, bias):
    if args["layer"] == "linear":
        operands = [x, weight, bias] if bias else [x, weight]
        return graph.op("linear", operands, "", (x.shape[0], weight.shape[0]))
    if args["layer"] == "disco":
        return graph.conv(x, weight, bias, (1, 1), (1, 1), args["groups"])
    padded = graph.pad(x, np.repeat(args["padding"][::-1], 2).tolist())
    return graph.conv(padded, weight, bias, args["stride"], args["dilation"], args["groups"])


def check_case(folder, dtype, mesh, **options):
    spec = json.loads((folder / "case.json").read_text())
    args = spec["args"]
    stored = {name: np.load(folder / f"{name}.npy") for name in spec["inputs"] + spec["outputs"]}
    if args["layer"] == "disco":
        # The features of a DISCO layer are the channels of a 1 x 1 convolution.
        x, steps = stored["x"], stored["step_weight"]
        stored["x"] = x.reshape(*x.shape[:2], -1, *x.shape[-2:])
        stored["step_weight"] = steps.reshape(*steps.shape[:2], -1, 1, 1)
    steps = {"a2": stored["step_weight"]} | ({"a3": stored["step_bias"]} if args["bias"] else {})

    graph = Graph(dtype)
    x, e, weight, *bias = (graph.input(a[0]) for a in (stored["x"], stored["e"], *steps.values()))
    y = build_layer(graph, args, x, weight, bias[0] if bias else None)
    loss = graph.op(
        "reduce sum", [graph.map("arith.mulf", y, e)], f"axes {[*range(len(e.shape))]}", ()
    )
    graph.mesh = {"batch": mesh[0], "polar": mesh[1], "azimuth": mesh[2]}
    for value in (x, e):
        splits = ["{batch}", *["{}"] * (len(value.shape) - 2), "{azimuth}"]
        if len(splits) > 2:
            splits[-2] = "{polar}"
        graph.argument_shardings[value] = f"[{', '.join(splits)}]"
    options |= {name: value for name, value in args.items() if name not in OF_THE_LAYER}
    # An inverse multiplies the rounding of its factor by its condition number.
    condition = max(np.linalg.cond(stored[name]).max() for name in ("A_inv", "G_inv"))
    tolerance = spec["rtol"] if dtype == np.float64 else F32_TOLERANCE * condition

    def train(end):
        trainer = sphere.Trainer(
            graph.text(loss), [*steps], optimiser="sgd", kfac=True, communicator=end, **options
        )
        taken = {name: [] for name in steps}
        for batch in zip(stored["x"], stored["e"], strict=True):
            for name, expected in steps.items():
                trainer.set(name, np.zeros_like(expected[0], dtype))
            parts = zip(batch, trainer.inputs, strict=True)
            trainer.step(*(whole[info.shard.index].astype(dtype) for whole, info in parts))
            for name in steps:
                taken[name].append(trainer.get(name) / -args["learning_rate"])
        return taken, {info.name: (info.shard, trainer.get(info.name)) for info in trainer.state}

    ranks = on_threads(math.prod(mesh), train, timeout=300)
    for taken, _ in ranks:
        for name, expected in steps.items():
            for got, one in zip(taken[name], expected, strict=True):
                assert_close(got, one, tolerance)
    for name in ("A_avg", "G_avg", "A_inv", "G_inv"):
        got = join_parts([state[f"sphere.kfac.a2.{name}"] for _, state in ranks])
        assert_close(got, pack(stored[name]), tolerance)


@cases("kfac")
@pytest.mark.parametrize(
    ("target", "dtype"), [("cpu", np.float64), ("cpu", np.float32), ("cuda", np.float64)]
)
def test_serial(folder, target, dtype):
    check_case(folder, dtype, (1, 1, 1), target=target)


@cases("kfac")
@pytest.mark.parametrize(
    ("target", "mesh", "by_owner"),
    [("cpu", (1, 3, 2), False), ("cpu", (2, 2, 1), True), ("cuda", (2, 1, 1), False)],
)
@pytest.mark.usefixtures("without_real_nvrtc")
def test_sharded(folder, target, mesh, by_owner):
    check_case(folder, np.float64, mesh, target=target, distribute_precondition_compute=by_owner)
