"""K-FAC of spectral, S2 and SO(3) convolutions in graphs, and of weights that are reshaped."""

import math
import re

import numpy as np
import pytest

import sphere
from conftest import ROOT
from graphs import assert_close, join_parts, on_threads, random_complex
from kfac_cases import OPTIONS, RotationCase, SpectralCase
from models import read_all

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(resolve|orders)")

GRID = sphere.Grid("legendre_gauss", 4, 4)
POINTS = [(0.3, 0.0, 0.1), (0.9, 2.0, 0.5), (1.7, 4.0, 3.0)]
STORED = ROOT / "test" / "reference" / "kfac-0.1"


def start(text, weights, **options):
    return sphere.Trainer(text, weights, optimiser="sgd", learning_rate=1, kfac=True, **options)


def check_against_dense_solve(case, tolerance=1e-10, **options):
    trainer = start(case.write(), case.weights, **case.options, **options)
    trainer.step(case.x, case.e)
    for name, expected in case.solve().items():
        assert_close(case.weights[name] - trainer.get(name), expected, tolerance, name)
    return trainer


@pytest.mark.parametrize("seed", range(6))
def test_a_spectral_direction_is_a_dense_solve(seed):
    case = SpectralCase.draw(seed)
    text = check_against_dense_solve(case).explain()
    is_listed = "no K-FAC of spectral_bias, since K-FAC has no factors for the bias" in text
    assert is_listed == ("spectral_bias" in case.weights)


@pytest.mark.parametrize("seed", range(4))
def test_an_s2cnn_direction_is_a_dense_solve(seed):
    assert "no K-FAC" not in check_against_dense_solve(RotationCase.draw(seed)).explain()


@pytest.mark.parametrize(
    ("kind", "seed"), [(SpectralCase, 11), (SpectralCase, 19), (RotationCase, 15)]
)
def test_any_sharding_gives_the_dense_solve(kind, seed):
    case, rng, mesh = kind.draw(seed), np.random.default_rng(seed), {"a": 2, "b": 2}

    def draw_sharding(rank):
        places = {name: rng.integers(rank + 1) for name in mesh}
        axes = (", ".join(name for name in mesh if places[name] == i) for i in range(rank))
        return "[" + ", ".join(f"{{{names}}}" for names in axes) + "]"

    arrays = {"x": case.x, "e": case.e} | case.weights
    text = case.write(mesh, {name: draw_sharding(a.ndim) for name, a in arrays.items()})

    def run_rank(end):
        trainer = start(text, case.weights, communicator=end, **case.options)
        trainer.step(*(arrays[info.name][info.shard.index] for info in trainer.inputs))
        return {info.name: (info.shard, trainer.get(info.name)) for info in trainer.weights}

    ranks = on_threads(4, run_rank, timeout=300)
    for name, expected in case.solve().items():
        got = case.weights[name] - join_parts([held[name] for held in ranks])
        assert_close(got, expected, 1e-10, name)


@pytest.mark.slow
@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize(("kind", "seed"), [(SpectralCase, 3), (RotationCase, 1)])
def test_cuda_gives_the_dense_solve(kind, seed):
    check_against_dense_solve(kind.draw(seed), target="cuda")


def test_k_fac_repeats_no_transform_of_a_spectral_layer():
    case = SpectralCase.draw(0)
    plain = sphere.Trainer(case.write(), case.weights).explain()
    counts = [
        len(re.findall(r"(?m)^step .*Legendre", text))
        for text in (plain, start(case.write(), case.weights).explain())
    ]
    assert counts[0] == counts[1] > 0


def test_the_factors_of_a_spectral_layer_of_16_bits_are_in_f32():
    rng = np.random.default_rng(0)
    case = SpectralCase.make(rng, (3,), (1, 2, 3, 3), GRID, GRID, 2, False)
    case.x, case.e = (x.astype(np.float16).astype(float) for x in (case.x, case.e))
    graph = sphere.Graph()
    x, e = graph.input("x", case.x.shape, np.float16), graph.input("e", case.e.shape)
    y = case.apply(graph, x, graph.input("weight", (1, 2, 3, 3), np.complex64))
    graph.output("loss", graph.reduce("sum", y.astype(np.float32) * e, range(4)))
    trainer = start(graph.text(), {"weight": np.zeros((1, 2, 3, 3), np.complex64)}, **case.options)
    trainer.step(case.x.astype(np.float16), case.e.astype(np.float32))
    assert_close(-trainer.get("weight").astype(complex), case.solve()["weight"], 1e-4)


def test_a_scale_of_the_weight_counts_as_one_of_the_input():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(5, 3)), {"w": rng.normal(size=(2, 3)), "b": rng.normal(size=2)}
    results = []
    for scales_weight in (False, True):
        graph = sphere.Graph()
        given = graph.input("x", x.shape, float)
        w = graph.input("w", (2, 3, 1, 1) if scales_weight else (2, 3), float)
        operands = (given, graph.reshape(3 * w, (2, 3)) / 4) if scales_weight else (given * 0.75, w)
        y = graph.linear(*operands, graph.input("b", (2,), float))
        graph.output("loss", graph.reduce("mean", y * y, [0, 1]))
        trainer = start(graph.text(), weights | {"w": weights["w"].reshape(w.shape)}, **OPTIONS)
        trainer.step(x)
        assert "no K-FAC" not in trainer.explain()
        results.append(np.c_[trainer.get("w").reshape(2, 3), trainer.get("b")])
    assert_close(*results, 1e-12)


def draw_chain_weights():
    rng = np.random.default_rng(0)
    shapes = {"mix": (2, 2, 1, 1), "s2": (2, 2, 3), "s2_bias": (1, 2, 1, 1, 1), "so3": (2, 2, 3)}
    shapes |= {"so3_bias": (1, 2, 1, 1, 1), "head": (1, 2)}
    real = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    return {"spectral": random_complex(rng, 2, 2, 1, 3)} | real


def write_chain():
    """Has each kind of layer. Only the last one had factors in release 0.1."""
    graph = sphere.Graph()
    graph.mesh({"batch": 1, "polar": 1, "azimuth": 1})
    x = graph.input("x", (3, 4, 4, 4), float)
    w = {name: graph.input(name, a.shape, a.dtype) for name, a in draw_chain_weights().items()}
    graph.shard_input("x", "[{batch}, {}, {polar}, {azimuth}]")
    graph.shard_input("spectral", "[{}, {}, {}, {polar, azimuth}]")
    x = graph.spectral_conv(x, w["spectral"], source=GRID, target=GRID)
    x = graph.linear(x, graph.reshape(w["mix"], (2, 2)), axis=1)
    x = graph.s2_convolution(x, w["s2"], w["s2_bias"], 2, [point[:2] for point in POINTS])
    x = graph.so3_convolution(graph.op("math.tanh", x), w["so3"], w["so3_bias"], 2, POINTS)
    error = graph.linear(x, w["head"], axis=1) - 1
    graph.output("loss", graph.reduce("mean", error * error, range(5)))
    return graph.text()


def start_chain(**options):
    options = {"use_pi": True, "kronecker_decay": 0.8, "clip": 0.01, "momentum": 0.5} | options
    return sphere.Trainer(
        write_chain(),
        draw_chain_weights(),
        optimiser="sgd",
        learning_rate=0.05,
        kfac=True,
        **options,
    )


def advance(trainer, steps):
    batches = (np.random.default_rng(trainer.steps).normal(size=(3, 4, 4, 4)) for _ in range(steps))
    return [float(trainer.step(x[trainer.inputs[0].shard.index])) for x in batches]


def train_chain(mesh, work, **options):
    """Returns what `work` does on rank 0, and the whole weights and state after it."""

    def run_rank(end):
        sizes = dict(zip(("batch", "polar", "azimuth"), mesh, strict=True))
        trainer = start_chain(mesh=sizes, communicator=end, degree_bands=2, **options)
        result, tensors = work(trainer), trainer.weights + trainer.state
        return result, {info.name: (info.shard, trainer.get(info.name)) for info in tensors}

    ranks = on_threads(math.prod(mesh), run_rank, timeout=300)
    wholes = {name: join_parts([held[name] for _, held in ranks]) for name in ranks[0][1]}
    return ranks[0][0], wholes


@pytest.mark.slow
def test_steps_on_a_mesh_equal_serial_ones_also_when_resumed_on_another(tmp_path):
    def save_halfway(trainer):
        losses = advance(trainer, 3)
        trainer.save(tmp_path / "three.safetensors")
        return losses + advance(trainer, 3)

    def resume(trainer):
        trainer.load(tmp_path / "three.safetensors")
        return advance(trainer, 3)

    losses, expected = train_chain((1, 1, 1), lambda trainer: advance(trainer, 6))
    assert losses[-1] < 0.8 * losses[0]
    layers = {name.split(".")[2] for name in expected if "kfac" in name}
    assert layers == {"spectral", "mix", "s2", "so3", "head"}
    for mesh, work, options in (
        ((1, 2, 2), save_halfway, {}),
        ((2, 1, 1), resume, {"distribute_precondition_compute": True}),
    ):
        got_losses, got = train_chain(mesh, work, **options)
        assert got_losses == pytest.approx(losses[-len(got_losses) :], rel=1e-9)
        for name, whole in expected.items():
            assert_close(got[name], whole, 1e-9, name)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [SpectralCase, RotationCase])
def test_a_separate_group_gives_the_dense_solve_from_its_third_refresh(kind):
    case = kind.draw(0)
    samples = "[{batch}" + ", {}" * (case.x.ndim - 1) + "]"

    def run_rank(end):
        text = case.write({"batch": 2}, {"x": samples})
        trainer = start(text, case.weights, communicator=end, kfac_group="batch", **case.options)
        for _ in range(3):
            before = read_all(trainer)
            trainer.step(case.x[trainer.inputs[0].shard.index], case.e)
        packs = bool(re.search(r"step \d+, [^\n]*\bpack triangles", trainer.explain()))
        return packs, {name: before[name] - trainer.get(name) for name in case.weights}

    (trains, directions), (inverts, _) = on_threads(2, run_rank, timeout=300)
    assert (trains, inverts) == (False, True)
    for name, expected in case.solve().items():
        assert_close(directions[name], expected, 1e-10, name)


def test_a_checkpoint_without_these_layers_resumes_as_its_release_did(tmp_path):
    trainer, expected = start_chain(), np.load(STORED / "chain-after-five-steps.npz")
    trainer.load(STORED / "chain.safetensors")
    for steps in (1, 2):
        with pytest.warns(UserWarning, match="keeps its plain gradient") as caught:
            advance(trainer, steps)
        assert len(caught) == 1
        plain = re.findall(r"'(\w+)' keeps its plain", str(caught[0].message))
        assert plain == ["spectral", "mix", "s2", "so3"]
        trainer.save(tmp_path / "later.safetensors")
        trainer.load(tmp_path / "later.safetensors")
    for name, values in expected.items():
        assert_close(trainer.get(name), values, 1e-9, name)

    assert "set 'sphere.kfac.s2.plain' to 0" in trainer.kfac_report()
    with pytest.warns(UserWarning, match="keeps its plain gradient"):
        advance(trainer, 1)
    before = trainer.get("s2")
    trainer.load(tmp_path / "later.safetensors")
    trainer.set("sphere.kfac.s2.plain", np.zeros(()))
    with pytest.warns(UserWarning, match="keeps its plain gradient"):
        advance(trainer, 1)
    assert "'s2' keeps" not in trainer.kfac_report()
    assert not np.allclose(trainer.get("s2"), before)


def test_a_checkpoint_with_other_bands_is_refused(tmp_path):
    case = SpectralCase.make(np.random.default_rng(0), (), (1, 1, 1, 3), GRID, GRID, 2, False)
    first, second = (start(case.write(), case.weights, degree_bands=n) for n in (2, 3))
    assert "spectral_conv, groups 1, 3 degrees in 2 bands, A of order 1" in first.explain()
    first.save(tmp_path / "two.safetensors")
    with pytest.raises(sphere.Error, match=r"A_avg' must be F64\[3, 1\], but is F64\[2, 1\]"):
        second.load(tmp_path / "two.safetensors")
    with pytest.raises(sphere.Error, match="degree_bands must be a whole number from 1"):
        start(case.write(), case.weights, degree_bands=0)
