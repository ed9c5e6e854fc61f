"""Training by K-FAC: on meshes, against its formulas, and when factors go wrong."""

import math
import re

import numpy as np
import pytest

import sphere
from graphs import assert_close, join_parts, on_threads

# Every kind of layer, and a weight of none. No axis divides evenly into a mesh.
NETWORK = """
sphere.mesh @mesh <batch = 1, polar = 1, azimuth = 1>
#tiles = #sphere.sharding<@mesh, [{batch}, {}, {polar}, {azimuth}]>
#fine = #sphere.grid<equiangular, 7 x 10>
#coarse = #sphere.grid<legendre_gauss, 4 x 5>
!field = tensor<3x2x7x10xf64>
!latent = tensor<3x4x4x5xf64>
func.func @network(
    %x: !field {sphere.sharding = #tiles}, %target: !field {sphere.sharding = #tiles},
    %down: tensor<4x1x4xf64>, %down_bias: tensor<4xf64>, %conv: tensor<4x4x3x3xf64>,
    %up: tensor<2x4x4xf64>, %mix: tensor<2x2xf64>, %mix_bias: tensor<2xf64>, %gain: tensor<2xf64>)
    -> tensor<f64> {
  %0 = sphere.disco_conv %x, %down, %down_bias from #fine to #coarse basis <morlet, 2 x 2>
      cutoff 0.9 groups 2 algorithm fourier : !field, tensor<4x1x4xf64>, tensor<4xf64> -> !latent
  %1 = math.tanh %0 : !latent
  %2 = sphere.pad %1 [1, 1, 1, 1] mode circular : !latent -> tensor<3x4x6x7xf64>
  %3 = sphere.conv %2, %conv : tensor<3x4x6x7xf64>, tensor<4x4x3x3xf64> -> !latent
  %4 = sphere.disco_conv_transpose %3, %up from #coarse to #fine basis <morlet, 2 x 2> cutoff 0.9
      algorithm fourier : !latent, tensor<2x4x4xf64> -> !field
  %5 = sphere.linear %4, %mix, %mix_bias axis 1 : !field, tensor<2x2xf64>, tensor<2xf64> -> !field
  %6 = sphere.broadcast %gain axes [1] : tensor<2xf64> -> !field
  %y = arith.mulf %5, %6 : !field
  %loss = sphere.squared_error %y, %target on #fine : !field, !field -> tensor<f64>
  return %loss : tensor<f64>
}"""

# The loss is linear in both layers, so their errors are the arguments %e and %f.
TWO_LAYERS = """
sphere.mesh @mesh <batch = 1>
#samples = #sphere.sharding<@mesh, [{batch}, {}, {}]>
!in = tensor<5x3x2xf64>
!out = tensor<5x2x2xf64>
func.func @two_layers(
    %x: !in {sphere.sharding = #samples}, %e: !out {sphere.sharding = #samples},
    %f: !in {sphere.sharding = #samples}, %omega: tensor<2xf64>, %w: tensor<2x3xf64>,
    %v: tensor<3x3xf64>) -> tensor<f64> {
  %y = sphere.linear %x, %w axis 1 : !in, tensor<2x3xf64> -> !out
  %z = sphere.linear %x, %v axis 1 : !in, tensor<3x3xf64> -> !in
  %0 = sphere.einsum "not,not->" %y, %e : !out, !out -> tensor<f64>
  %1 = sphere.einsum "not,not->" %z, %f : !in, !in -> tensor<f64>
  %loss = arith.addf %0, %1 : tensor<f64>
  return %loss : tensor<f64>
}"""


def take_step(trainer, *batch):
    parts = zip(batch, trainer.inputs, strict=True)
    return trainer.step(*(whole[info.shard.index] for whole, info in parts))


def train_network(mesh, work):
    """Returns what `work` does on rank 0, and the whole weights and state after it."""
    rng = np.random.default_rng(0)
    shapes = re.findall(r"%(\w+): tensor<([\dx]+)xf64>", NETWORK)
    weights = {name: rng.normal(size=[*map(int, shape.split("x"))]) / 2 for name, shape in shapes}

    def run_rank(end):
        sizes = dict(zip(("batch", "polar", "azimuth"), mesh, strict=True))
        trainer = sphere.Trainer(
            NETWORK,
            weights,
            mesh=sizes,
            communicator=end,
            optimiser="sgd",
            learning_rate=0.05,
            momentum=0.5,
            kfac=True,
            use_pi=True,
            damping_act=(0.1, 0.01),
            kronecker_decay=0.8,
            clip=0.01,
            inverse_strategy="cost" if mesh[0] > 1 else "all",
        )
        result = work(trainer)
        tensors = trainer.weights + trainer.state
        return result, {info.name: (info.shard, trainer.get(info.name)) for info in tensors}

    ranks = on_threads(math.prod(mesh), run_rank, timeout=300)
    return ranks[0][0], {
        name: join_parts([held[name] for _, held in ranks]) for name in ranks[0][1]
    }


@pytest.mark.slow
def test_ten_steps_on_a_mesh_equal_serial_ones_also_when_resumed_on_another(tmp_path):
    def advance(trainer, steps):
        batches = (np.random.default_rng(trainer.steps).normal(size=(3, 2, 7, 10)) for _ in steps)
        return [float(take_step(trainer, x, np.roll(x, 1, -1) + 1)) for x in batches]

    def save_halfway(trainer):
        losses = advance(trainer, range(5))
        trainer.save(tmp_path / "five.safetensors")
        return losses + advance(trainer, range(5))

    def resume(trainer):
        trainer.load(tmp_path / "five.safetensors")
        return advance(trainer, range(5))

    losses, expected = train_network((1, 1, 1), lambda trainer: advance(trainer, range(10)))
    assert losses[-1] < 0.8 * losses[0]
    assert {name.split(".")[2] for name in expected if "kfac" in name} == {
        "down",
        "conv",
        "up",
        "mix",
    }
    for mesh, work in (((1, 3, 2), save_halfway), ((2, 1, 1), resume)):
        got_losses, got = train_network(mesh, work)
        assert got_losses == pytest.approx(losses[-len(got_losses) :], rel=1e-9)
        for name, whole in expected.items():
            assert_close(got[name], whole, 1e-9, name)


def start(communicator=None, **options):
    weights = {"w": np.zeros((2, 3)), "v": np.zeros((3, 3))}
    mesh = {"batch": communicator.size if communicator else 1}
    options = {"optimiser": "sgd", "learning_rate": 1, "kfac": True, "clip": math.inf} | options
    return sphere.Trainer(TWO_LAYERS, weights, mesh=mesh, communicator=communicator, **options)


def draw(step):
    rng = np.random.default_rng([1, step])
    return [*(rng.normal(size=(5, n, 2)) for n in (3, 2, 3)), np.array([1.0, 3.0])]


def invert_factors(step, omega=(1, 1)):
    """Those of the layer w, without averaging."""
    x, e, _, _ = draw(step)
    a, g = np.einsum("nit,njt,t->ij", x, x, omega) / 5, np.einsum("not,npt->op", e, e) * 5 / 2
    return [np.linalg.inv(factor + 0.03 * np.eye(len(factor))) for factor in (a, g)]


def follow(trainer, sources, omega=(1, 1)):
    """Each step must use the inverses of the step that `sources` gives for it, or none."""
    for step, source in enumerate(sources):
        x, e, _, _ = batch = draw(step)
        a, g = (np.eye(3), np.eye(2)) if source is None else invert_factors(source, omega)
        expected = trainer.get("w") - g @ np.einsum("not,nit->oi", e, x) @ a
        take_step(trainer, *batch)
        assert_close(trainer.get("w"), expected, 1e-12, f"step {step}")


@pytest.mark.parametrize(
    ("options", "sources"),
    [
        ({"update_intervals": (1, 4), "update_interval_steps": 5}, [0, 1, 2, 2, 2, 2, 2, 2, 8]),
        ({"update_intervals": 3, "compute_interval": 2}, [0, 0, 0, 0, 0, 0, 6]),
        ({"kfac_use_interval": (1, 2), "steps_per_epoch": 2}, [None, None, 2, 3, 4, 5]),
        ({"kfac_use_interval": (1, 2, 4)}, [None, 1, None, None, 4]),
        ({"kfac_group": "batch", "update_intervals": 2}, [None, None, None, None, 2, 2, 4]),
    ],
)
def test_the_schedule(options, sources):
    follow(start(kronecker_decay=0, **options), sources)


def test_weights_of_positions():
    follow(start(kronecker_decay=0, position_weights="w:omega"), [0, 1], omega=(0.5, 1.5))


def list_steps(trainer, summary):
    return re.findall(rf"step \d+, [^\n]*{summary}", trainer.explain())


def test_a_separate_group_does_all_of_the_work_on_factors_and_none_of_the_training():
    def run_rank(end):
        trainer = start(communicator=end, kfac_group="batch", kronecker_decay=0)
        follow(trainer, [None, None, 1, 2])
        return trainer.inputs[0].shape[0], bool(list_steps(trainer, r"\bpack triangles"))

    assert on_threads(3, run_rank) == [(3, False), (2, False), (0, True)]


@pytest.mark.parametrize(
    ("strategy", "orders"), [("root", [[2, 3, 3, 3], []]), ("cost", [[3, 3], [2, 3]])]
)
def test_only_owners_invert_and_all_ranks_export_and_report(strategy, orders):
    def run_rank(end):
        trainer = start(
            communicator=end,
            inverse_strategy=strategy,
            distribute_precondition_compute=strategy == "cost",
        )
        follow(trainer, [0])
        inverted = [int(step.split()[-1]) for step in list_steps(trainer, r"Cholesky, order \d+")]
        return sorted(inverted), trainer.export_inverses(), trainer.kfac_report()

    inverted, exported, reports = zip(*on_threads(2, run_rank), strict=True)
    assert [*inverted] == orders
    a, g = invert_factors(0)
    assert_close(exported[0][:9], np.r_[a[np.triu_indices(3)], g[np.triu_indices(2)]], 1e-12)
    assert np.array_equal(*exported)
    assert reports[0] == reports[1]
    held = "144 B by the owner, " + ("72 B" if strategy == "root" else "0 B")
    assert f"G of order 2, inverted by rank {int(strategy == 'cost')}\n" in reports[0]
    assert f"matrices held: {held} by each other rank" in reports[0]
    assert f"A_inv: trace {np.trace(a):.6g}, norm {np.linalg.norm(a):.6g}," in reports[0]
    assert re.search(r"factors [\d.]+, inverses [\d.]+, preconditioning [\d.]+\n", reports[0])


def test_imported_inverses_are_used_until_the_next_refresh():
    def run_rank(end):
        trainer = start(communicator=end, update_intervals=9, distribute_precondition_compute=True)
        take_step(trainer, *draw(0))
        own = trainer.export_inverses()
        for bad, message in (
            (own[1:], "expected 21 numbers for the packed inverses, but got 20"),
            (np.r_[own[:-1] * 2, np.nan], "'sphere.kfac.v.G_inv' are not all finite"),
            (own + end.rank, "its inverses are not those of rank 0"),
        ):
            with pytest.raises(sphere.Error, match=message):
                trainer.import_inverses(bad)
        assert np.array_equal(trainer.export_inverses(), own)
        three, two = np.eye(3)[np.triu_indices(3)], np.eye(2)[np.triu_indices(2)]
        trainer.import_inverses(np.r_[three, two, three, three])
        follow(trainer, [None, None])

    on_threads(2, run_rank)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_nan_is_left_out_and_training_goes_on(target):
    trainer = start(kronecker_decay=0.5, use_pi=True, target=target)
    spoilt = draw(9)
    spoilt[0][0, 0, 0] = np.nan
    for good in (None, 0):
        if good is not None:
            take_step(trainer, *draw(good))
        before = [trainer.get(name) for name in ("w", "v", "sphere.kfac.w.A_avg")]
        with pytest.warns(UserWarning, match="K-FAC of 'w': the factor A is not finite") as caught:
            take_step(trainer, *spoilt)
        assert "all gradients of this step count as zero" in str(caught[0].message)
        for name, value in zip(("w", "v", "sphere.kfac.w.A_avg"), before, strict=True):
            assert np.array_equal(trainer.get(name), value)
    # The first finite factor is the whole average.
    x = draw(0)[0]
    assert_close(before[2][0], (np.einsum("nit,njt->ij", x, x) / 5)[np.triu_indices(3)], 1e-12)
    assert np.isfinite(trainer.export_inverses()).all()
    assert trainer.get("w").all()
    assert re.search(r"factors [\d.]+, inverses [\d.]+,", trainer.kfac_report())


@pytest.mark.filterwarnings("error")
def test_a_singular_factor_keeps_its_inverse_and_raises_its_damping():
    trainer = start(kronecker_decay=0, damping_act=1e-18)
    take_step(trainer, *draw(0))
    good = trainer.get("sphere.kfac.w.A_inv")
    batch = draw(1)
    # Every entry of A is then 1, and the damping is lost in rounding.
    batch[0][:] = [1, 0]
    for _ in range(3):
        with pytest.warns(UserWarning, match="K-FAC of 'w': the damped factor A is singular"):
            take_step(trainer, *batch)
        assert np.array_equal(trainer.get("sphere.kfac.w.A_inv"), good)
    take_step(trainer, *batch)
    assert not np.array_equal(trainer.get("sphere.kfac.w.A_inv"), good)
    assert "failures have raised the damping of A 1000-fold" in trainer.kfac_report()
    assert np.isfinite(trainer.get("w")).all()


@pytest.mark.filterwarnings("error")
def test_a_layer_without_an_error_has_a_pi_of_one_and_stays():
    trainer = start(use_pi=True, clip=0.001)
    x, e, f, omega = draw(0)
    take_step(trainer, x, 0 * e, f, omega)
    assert not trainer.get("w").any()
    assert_close(trainer.get("sphere.kfac.w.G_inv"), [[1 / 0.03, 0, 1 / 0.03]], 1e-15)
    assert np.linalg.norm(trainer.get("v")) == pytest.approx(np.sqrt(0.001))


def test_other_layers_are_listed_and_keep_their_gradients():
    trainer = start(disable_layers="w")
    follow(trainer, [None, None])
    for text in (trainer.explain(), trainer.kfac_report()):
        assert "no K-FAC of w, since it is in disable_layers" in text
    with pytest.warns(UserWarning, match="K-FAC preconditions no layer"):
        follow(start(disable_layers=["w", "v"]), [None])
    with pytest.raises(sphere.Error, match="the trainer does not use K-FAC"):
        sphere.Trainer(TWO_LAYERS, ["w"]).kfac_report()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kfac": False}, "clip is an option of K-FAC, which needs kfac=true"),
        ({"damping_act": 0}, "damping_act must be one or two positive numbers, but is '0'"),
        ({"damping_err": (1, 1, 1)}, "damping_err must be one or two positive numbers"),
        ({"damping_err": (0.01, 0.1)}, "damping_err cannot rise"),
        ({"damping_act": (1, 0.01), "damping_warmup_steps": 3}, "must be at least 4"),
        ({"kronecker_decay": math.nan}, "kronecker_decay must be a number from 0 to 1"),
        ({"update_intervals": 0}, "update_intervals must be one or two whole numbers from 1"),
        ({"update_intervals": (1, 2)}, "need a positive update_interval_steps"),
        ({"kfac_use_interval": (2, 1)}, "kfac_use_interval must be whole numbers that rise"),
        ({"inverse_strategy": "any"}, "must be all, each, root or cost"),
        ({"use_pi": "perhaps"}, "use_pi must be true or false"),
        ({"kfac_group": "batch", "distribute_precondition_compute": True}, "choose one"),
        ({"disable_layers": "u"}, "disable_layers names 'u', but the weights are: w, v"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sphere.Error, match=message):
        start(**options)
