"""The training step, against the formulas of torch.optim and its unsharded self."""

import numpy as np
import pytest

import sphere
from conftest import ON_GPU
from graphs import assert_close, on_threads
from models import (
    CLASSIFIER,
    FORECAST,
    advance_forecast,
    draw_classifier_weights,
    draw_examples,
    draw_forecast_weights,
    read_all,
    run_forecast,
)
from sphere._gpu_check.driver import load

OPTIMISERS = {
    "sgd": {"optimiser": "sgd"},
    "momentum": {"optimiser": "sgd", "momentum": 0.9, "weight_decay": 0.1},
    "adam": {},
    "tuned_adam": {"beta1": 0.5, "beta2": 0.9, "epsilon": 1e-3, "weight_decay": 0.1},
}


def descend(weight, gradient, state, rate, options):
    gradient = gradient + options.get("weight_decay", 0) * weight
    if options.get("optimiser") == "sgd":
        state["momentum"] = options.get("momentum", 0) * state.get("momentum", 0) + gradient
        return weight - rate * state["momentum"]
    t = state["step"] = state.get("step", 0) + 1
    beta1, beta2 = options.get("beta1", 0.9), options.get("beta2", 0.999)
    state["m"] = beta1 * state.get("m", 0) + (1 - beta1) * gradient
    state["v"] = beta2 * state.get("v", 0) + (1 - beta2) * gradient**2
    size = np.sqrt(state["v"] / (1 - beta2**t)) + options.get("epsilon", 1e-8)
    return weight - rate * state["m"] / (1 - beta1**t) / size


def check_classifier(options, dtype=np.float64, **compile_options):
    weights = {name: w.astype(dtype) for name, w in draw_classifier_weights().items()}
    source = CLASSIFIER.replace("f64", f"f{np.finfo(dtype).bits}")
    trainer = sphere.Trainer(source, weights, learning_rate=0.1, **options, **compile_options)
    states, tolerance = {"w": {}, "b": {}}, 1e-12 if dtype == np.float64 else 1e-5
    for step in range(6):
        if step == 3:
            trainer.learning_rate /= 2
        x, labels = draw_examples(step)
        logits = x @ weights["w"].T + weights["b"]
        chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        got = trainer.step(x.astype(dtype), labels=labels)
        assert_close(got[0], -np.log(chances[range(7), labels]).mean(), tolerance)
        assert_close(got[1], logits, tolerance)
        error = (chances - np.eye(3)[labels]) / 7
        for name, gradient in {"w": error.T @ x, "b": error.sum(0)}.items():
            rate = 0.1 if step < 3 else 0.05
            weights[name] = descend(weights[name], gradient, states[name], rate, options)
            assert_close(trainer.get(name), weights[name], tolerance)
    assert trainer.steps == 6
    assert "an update is copied" not in trainer.explain()
    return trainer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", OPTIMISERS)
def test_optimisers_follow_their_formulas(name, dtype):
    check_classifier(OPTIMISERS[name], dtype)


def test_the_state_stays_on_the_device_with_cuda():
    trainer = check_classifier(OPTIMISERS["tuned_adam"], np.float32, target="cuda")
    if not ON_GPU:
        names = [b"cuMemcpyHtoDAsync_v2", b"cuMemcpyDtoHAsync_v2"]
        before = [load().countInStandIns(name) for name in names]
        trainer.step(np.zeros((7, 5), np.float32), np.zeros(7, int))
        # The batch and Adam's two scalars go in; the two results come out.
        assert [load().countInStandIns(name) for name in names] == [before[0] + 4, before[1] + 2]


def test_the_parts_of_a_complex_weight_are_trained_as_real_numbers():
    real = FORECAST.replace("%map: tensor<7x9xcomplex<f64>>", "%2: !pairs").replace(
        "{}]>}", "{}, {}]>}"
    )
    real = "\n".join(line for line in real.splitlines() if "as_real" not in line)
    weights = draw_forecast_weights()
    pairs = weights["map"].view(float).reshape(7, 9, 2)
    trainers = (
        sphere.Trainer(FORECAST, weights, weight_decay=0.1),
        sphere.Trainer(
            real.replace("%2", "%pairs"),
            {"w": weights["w"], "b": weights["b"], "pairs": pairs},
            weight_decay=0.1,
        ),
    )
    assert advance_forecast(trainers[0], 3) == pytest.approx(advance_forecast(trainers[1], 3))
    assert_close(trainers[0].get("map"), trainers[1].get("pairs") @ [1, 1j], 1e-12)


@pytest.mark.parametrize(
    ("mesh", "name", "target"),
    [((3, 2), "adam", "cpu"), ((1, 2), "momentum", "cpu"), ((2, 1), "momentum", "cuda")],
)
def test_a_mesh_trains_as_one_rank_does(mesh, name, target):
    options = OPTIMISERS[name] | {"learning_rate": 0.05}
    (expected,), serial = run_forecast((1, 1), lambda t: advance_forecast(t, 4), **options)
    losses, sharded = run_forecast(mesh, lambda t: advance_forecast(t, 4), target=target, **options)
    assert_close(np.array(losses), [expected] * len(losses), 1e-12)
    for tensor, values in serial.items():
        assert_close(sharded[tensor], values, 1e-10, tensor)


def test_an_argument_that_the_graph_updates_is_state():
    source = """
        func.func @f(%x: tensor<f64>, %total: tensor<f64>, %w: tensor<f64>)
            -> (tensor<f64>, tensor<f64> {sphere.updates = 1}) {
          %loss = arith.mulf %w, %x : tensor<f64>
          %sum = arith.addf %total, %loss : tensor<f64>
          return %loss, %sum : tensor<f64>, tensor<f64>
        }"""
    trainer = sphere.Trainer(source, {"w": np.float64(5)}, optimiser="sgd", learning_rate=1)
    assert [trainer.step(np.float64(2)) for _ in range(2)] == [10, 6]
    assert read_all(trainer) == {"w": 1, "total": 16}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": []}, "<graph>:2:1: error: the option 'weights' must name"),
        ({"weights": ["v"]}, "no argument is named 'v'; the arguments are: x, labels, w, b"),
        ({"weights": {"b": np.ones(4)}}, r"'b' must have shape \(3,\), but has \(4,\)"),
        ({"optimiser": "lion"}, "no optimiser 'lion'; expected sgd or adam"),
        ({"momentum": 0.9}, "momentum is an option of sgd, but the optimiser is adam"),
        ({"beta2": 1}, "beta2 must be at least 0 and below 1"),
        ({"learning_rate": "0,1"}, "learning_rate must be a finite number"),
        ({"weight_decay": np.nan}, "weight_decay must be a finite number"),
        ({"lr": 0.1}, "no option 'lr'"),
        ({"target": "interpreter"}, "the interpreter cannot train"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.Trainer(CLASSIFIER, **{"weights": ["w"]} | options)


def test_bad_calls_change_nothing():
    trainer = sphere.Trainer(CLASSIFIER, ["w", "b"])
    x, labels = draw_examples(0)
    with pytest.raises(sphere.Error, match="'b' has no value; set it or load a checkpoint"):
        trainer.step(x, labels)
    for name, value in draw_classifier_weights().items():
        trainer.set(name, value)
    before = read_all(trainer)
    for call, message in [
        (lambda: trainer.step(x), r"the graph takes \(x, labels\)"),
        (lambda: trainer.step(x[1:], labels), r"'x' must be f64\[7, 5\], but is f64\[6, 5\]"),
        (lambda: trainer.step(x, np.arange(7)), "from 0 to 2, but its element 3 is 3"),
        (lambda: trainer.step(x, np.full(7, 0.5)), "element 0 is 0.5"),
        (lambda: trainer.step(x, labels + 2**60), "integers that float64 cannot hold"),
        (lambda: trainer.set("w", x), r"'w' must be f64\[3, 5\]"),
        (lambda: trainer.get("x"), "holds no 'x'; its weights are: w, b"),
        (lambda: setattr(trainer, "learning_rate", -1), "learning rate must be a finite number"),
    ]:
        with pytest.raises(sphere.Error, match=message):
            call()
    np.testing.assert_equal(read_all(trainer), before)
    assert (trainer.steps, trainer.learning_rate) == (0, 1e-3)


def test_ranks_that_would_drift_apart_are_refused():
    def run_rank(end):
        def create(**options):
            weights = draw_forecast_weights()
            return sphere.Trainer(FORECAST, weights, mesh={"polar": 2}, communicator=end, **options)

        with pytest.raises(sphere.Error, match="rank 1: its training options are not those"):
            create(learning_rate=1 + end.rank)
        trainer = create()
        with pytest.raises(sphere.Error, match="ranks 0 and 1 hold the same part of 'b'"):
            trainer.set("b", np.full(2, float(end.rank)))
        with pytest.raises(sphere.Error, match="rank 1: its learning rate is not that of rank 0"):
            trainer.learning_rate = end.rank
        return advance_forecast(trainer, 1)

    first, second = on_threads(2, run_rank)
    assert first == second
