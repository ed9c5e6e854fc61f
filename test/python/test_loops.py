"""Calls and loops: their values, their derivatives, and what their plans cost."""

import re
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD
from derivatives import check_derivatives
from graphs import Graph, Grid, assert_close, random_complex

TARGETS = ["cpu", "cuda"]
pytestmark = pytest.mark.usefixtures("without_real_nvrtc")


def count_steps(program):
    return len(re.findall(r"^step ", program.explain(), re.MULTILINE))


def find_arena_bytes(program):
    number, prefix = re.search(r"arena ([\d.]+) (k|M|G|)B", program.explain()).groups()
    return float(number) * {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}[prefix]


def split_at_loop(explanation):
    """Returns the steps before the first loop, those of its body, and those after it."""
    steps = re.split(r"^(?=step )", explanation, flags=re.MULTILINE)[1:]
    first = next(i for i, step in enumerate(steps) if ": loop of" in step)
    last = int(re.search(r"up to step (\d+)", steps[first])[1])
    return ["".join(part) for part in (steps[:first], steps[first : last + 1], steps[last + 1 :])]


def make_pendulums(trips, count=500):
    """A loss after many steps of a nonlinear map that neither grows nor decays much."""
    graph = sphere.Graph()
    start, rate = graph.input("start", (2, count), np.float64), graph.input("rate", (), np.float64)

    def step(x):
        angle, speed = (graph.slice(x, 0, i, i + 1) for i in range(2))
        speed = speed - graph.broadcast(rate, angle.shape, []) * graph.op("math.sin", angle)
        return graph.concat([angle + 0.01 * speed, speed], 0)

    last = graph.loop(trips, step, start)
    graph.output("loss", graph.reduce("mean", last * last * last, [0, 1]))
    return graph


def swing(start, rate, trips):
    angle, speed = start
    for _ in range(trips):
        speed = speed - rate * np.sin(angle)
        angle = angle + 0.01 * speed
    return (np.stack([angle, speed]) ** 3).mean()


@pytest.mark.parametrize("target", [*TARGETS, "interpreter"])
@pytest.mark.parametrize("trips", [5, 0, 1, 2])
def test_loop_carries_scans_and_stacks_as_numpy_does(target, trips):
    """Entries of 3 numbers do not start on 16 bytes, as a GPU needs."""
    graph = sphere.Graph()
    a, b, forcing = graph.input("a", (3,)), graph.input("b", (3,)), graph.input("f", (trips, 3))
    results = graph.loop(trips, lambda x, y, f: (y, x * a + f, x - y), a, b, over=[forcing])
    for i, result in enumerate(results):
        graph.output(f"r{i}", result)
    rng = np.random.default_rng(trips)
    a, b, forcing = (rng.normal(size=shape).astype(np.float32) for shape in (3, 3, (trips, 3)))
    x, y, history = a, b, np.zeros((trips, 3))
    for i, f in enumerate(forcing):
        x, y, history[i] = y, x * a + f, x - y
    for pair in zip(graph.compile(target=target)(a, b, forcing), (x, y, history), strict=True):
        assert_close(*pair, 1e-6)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_bounds_pass_through_a_call_and_pick_entries(target):
    text = """
    func.func private @total(%xs: tensor<9x2xf64>, %from: index, %by: index) -> tensor<1x2xf64> {
      %to = arith.constant 8 : index
      %zero = arith.constant dense<0.0> : tensor<1x2xf64>
      %sum = scf.for %i = %from to %to step %by iter_args(%s = %zero) -> tensor<1x2xf64> {
        %x = tensor.extract_slice %xs[%i, 0] [1, 2] [1, 1] : tensor<9x2xf64> to tensor<1x2xf64>
        %n = arith.addf %s, %x : tensor<1x2xf64>
        scf.yield %n : tensor<1x2xf64>
      }
      return %sum : tensor<1x2xf64>
    }
    func.func @main(%xs: tensor<9x2xf64>) -> tensor<1x2xf64> {
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %y = call @total(%xs, %c1, %c3) : (tensor<9x2xf64>, index, index) -> tensor<1x2xf64>
      return %y : tensor<1x2xf64>
    }"""
    xs = np.random.default_rng(0).normal(size=(9, 2))
    assert_close(sphere.compile(text, target=target)(xs)[0], xs[1:8:3].sum(0), 1e-15)


def test_plan_does_not_depend_on_the_trips():
    short, long = (make_pendulums(trips).compile() for trips in (10, 10_000))
    assert count_steps(short) == count_steps(long)
    assert find_arena_bytes(short) == find_arena_bytes(long)
    start = np.random.default_rng(0).normal(size=(2, 500)) / 2
    assert long(start, np.float64(0.01)) == pytest.approx(swing(start, 0.01, 10_000), rel=1e-9)


@pytest.mark.parametrize(
    ("trips", "budget", "most_states"),
    [(1000, None, 100), (997, None, 100), (1000, 40, 40), (211, 30, 30), (100, 200, 200)],
)
def test_gradient_of_many_steps_matches_finite_differences_with_few_states(
    trips, budget, most_states
):
    rng = np.random.default_rng(0)
    start, direction = rng.normal(size=(2, 2, 500)) / 2
    options = {"memory_budget": budget * start.nbytes} if budget else {}
    program = make_pendulums(trips).compile(derive="value_and_gradient", **options)
    assert find_arena_bytes(program) <= most_states * start.nbytes
    loss, by_start, by_rate = program(start, np.float64(0.01))
    assert loss == pytest.approx(swing(start, 0.01, trips), rel=1e-10)
    # A complex step gives a finite difference with no cancellation.
    slope = swing(start + 1e-30j * direction, 0.01, trips).imag / 1e-30
    assert (by_start * direction).sum() == pytest.approx(slope, rel=1e-9)
    assert by_rate == pytest.approx(swing(start + 0j, 0.01 + 1e-30j, trips).imag / 1e-30, rel=1e-9)
    ahead, behind = (swing(start + h * direction, 0.01, trips) for h in (1e-7, -1e-7))
    assert (by_start * direction).sum() == pytest.approx((ahead - behind) / 2e-7, rel=1e-5)


@pytest.mark.parametrize(("budget", "products"), [("1GB", 4), ("300kB", 6), ("100kB", 8)])
def test_a_larger_budget_runs_the_body_less_often(budget, products):
    graph = sphere.Graph()
    x, w = graph.input("x", (16, 16), np.float64), graph.input("w", (16, 16), np.float64)

    def layer(y):
        return graph.op("math.sin", graph.linear(y, w, axis=0))

    y = graph.loop(100, lambda y: y + layer(layer(y)), x)
    graph.output("loss", graph.reduce("mean", y, [0, 1]))
    options = {"derive": "value_and_gradient", "wrt": "x"}
    program = graph.compile(**options, memory_budget=budget)
    assert program.explain().count("contract over") == products
    inputs = np.random.default_rng(0).normal(size=(2, 16, 16)) / 100
    assert_close(program(*inputs)[1], graph.compile(**options)(*inputs)[1], 1e-12)


def test_a_budget_that_is_too_small_names_one_that_is_enough():
    graph = make_pendulums(64)
    with pytest.raises(sphere.Error, match="still need") as refusal:
        graph.compile(derive="value_and_gradient", memory_budget=1000)
    least = int(re.search(r"still need (\d+)", str(refusal.value))[1])
    graph.compile(derive="value_and_gradient", memory_budget=least)


@pytest.mark.parametrize("trips", [20, 1000])
def test_forward_derivative_holds_no_checkpoints(trips):
    rng = np.random.default_rng(0)
    start, direction = rng.normal(size=(2, 2, 500)) / 2
    program = make_pendulums(trips).compile(derive="jvp", wrt="start")
    assert "is written to" not in program.explain()
    slope = swing(start + 1e-30j * direction, 0.01, trips).imag / 1e-30
    assert program(start, np.float64(0.01), direction)[1] == pytest.approx(slope, rel=1e-9)


@pytest.mark.parametrize("trips", [3, 101])
def test_second_derivative_goes_through_a_loop(trips):
    graph = sphere.Graph()
    x = graph.input("x", (), np.float64)
    y = graph.loop(trips, lambda power: power * x, x)
    graph.output("curvature", graph.gradient(graph.gradient(y, x), x))
    expected = (trips + 1) * trips * 1.01 ** (trips - 1)
    assert graph.compile()(np.float64(1.01)) == pytest.approx(expected, rel=1e-12)


def test_forward_and_backward_halves_agree_on_the_checkpoints():
    graph = make_pendulums(101, 4)
    inputs = np.random.default_rng(0).normal(size=(2, 4)), np.float64(0.01)
    loss, *saved = graph.compile(derive="forward")(*inputs)
    gradients = graph.compile(derive="backward")(*inputs, *saved, np.float64(1))
    expected = graph.compile(derive="value_and_gradient")(*inputs)
    for pair in zip((loss, *gradients), expected, strict=True):
        assert_close(*pair, 1e-13)


def test_a_carried_value_that_the_loss_ignores_gives_no_nan():
    graph = sphere.Graph()
    x = graph.input("x", (), np.float64)
    y, root = graph.loop(3, lambda y, root: (2 * y, graph.op("math.sqrt", root)), x, x)
    graph.output("y", y)
    graph.output("root", root)
    assert graph.compile(derive="value_and_gradient")(np.float64(0))[2] == 8


def test_descent_inside_a_loop_differentiates_through_an_inner_loop():
    graph = sphere.Graph()
    target = graph.input("target", (3,), np.float64)

    def descend(guess):
        miss = graph.loop(3, lambda x: 2 * x, guess) - target
        return guess - graph.gradient(graph.reduce("sum", miss * miss, [0]), guess) / 256

    graph.output("guess", graph.loop(60, descend, graph.fill(0, target)))
    assert_close(graph.compile()(np.array([8.0, -16, 4])), [1, -2, 0.5], 1e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_gradient_in_a_function_is_by_its_own_argument(dtype):
    partial = sphere.Graph()
    a, b = partial.input("a", (), dtype), partial.input("b", (), dtype)
    partial.output("slope", partial.gradient(partial.einsum(",->", a, b), a, b))
    graph = sphere.Graph()
    x = graph.input("x", (), dtype)
    graph.output("slope", graph.call(partial, x, x))
    assert graph.compile()(dtype(3)) == 9


def make_spectral_rollout(rng, mesh, trips=3):
    graph, grid = Graph(), Grid("legendre_gauss", 8, 16)
    x = graph.input(rng.normal(size=(2, 8, 16)))
    weight = graph.input(random_complex(rng, 1, 2, 2, 8) / 4)
    forcing = graph.input(rng.normal(size=(trips, 2, 8, 16)))

    def step(c, f):
        y = graph.spectral_conv(
            graph.map("arith.addf", graph.isht(c, grid), f), weight, None, grid, grid
        )
        y = graph.map("math.tanh", y)
        return graph.sht(y, grid, 8, 8), y

    results = graph.loop(trips, step, [graph.sht(x, grid, 8, 8)], [forcing])
    if mesh:
        graph.tile(mesh, x)
        graph.argument_shardings[forcing] = "[{polar}, {}, {}, {azimuth}]"
    return graph, results


@pytest.mark.parametrize(
    ("target", "mesh", "trips"),
    [("cpu", None, 3), ("cpu", (3, 2), 3), ("cpu", (2, 1), 83), ("cuda", (2, 1), 2)],
)
def test_spectral_rollout_and_its_derivatives(target, mesh, trips):
    rng = np.random.default_rng(1)
    graph, results = make_spectral_rollout(rng, mesh, trips)
    check_derivatives(rng, graph, results, pushes=target == "cpu", target=target)


@pytest.mark.parametrize("target", TARGETS)
def test_what_does_not_change_is_computed_once(target):
    graph = sphere.Graph()
    x, w = graph.input("x", (256, 512)), graph.input("w", (256, 256))

    def step(y):
        return graph.linear(y, graph.op("math.erf", w), axis=0) * graph.op("math.exp", x)

    graph.output("y", graph.loop(4, step, x))
    before, body, _ = split_at_loop(graph.compile(target=target).explain())
    for function in ("erf", "exp"):
        assert function in before
        assert function not in body


def test_a_broadcast_is_not_stored_for_a_loop():
    graph = sphere.Graph()
    x, rate = graph.input("x", (100, 1000)), graph.input("rate", (100,))
    damping = graph.op("math.exp", graph.broadcast(rate, x.shape, [0]) * -0.5)
    graph.output("y", graph.loop(4, lambda y: y * damping, x))
    program = graph.compile()
    assert find_arena_bytes(program) < 1.01 * 400_000
    rates = np.linspace(0, 1, 100, dtype=np.float32)
    assert_close(program(np.ones(x.shape, np.float32), rates)[:, 7], np.exp(-2 * rates), 1e-6)


def test_weights_travel_once_and_their_gradients_are_added_up_after_the_loop():
    def count_bytes(trips):
        graph = Graph()
        x, w = graph.input(rng.normal(size=(4, 600))), graph.input(rng.normal(size=(4, 4)))
        graph.mesh = {"batch": 2}
        graph.argument_shardings = {x: "[{}, {batch}]", w: "[{batch}, {}]"}
        (y,) = graph.loop(
            trips,
            lambda y: [graph.map("math.tanh", graph.op("linear", [y, w], "axis 0", y.shape))],
            [x],
        )
        graph.result_shardings = {y: "[{}, {batch}]"}
        graph.run(y, derive="vjp", extra=[np.ones(y.shape)])
        return graph.programs[0].bytes_sent

    rng = np.random.default_rng(0)
    assert 0 < count_bytes(3) == count_bytes(100)


def test_gradient_of_a_narrow_weight_is_added_up_in_f32():
    graph = sphere.Graph()
    w = graph.input("w", (4,), np.float16)
    total = graph.loop(4000, lambda s: s + (w * w).astype(np.float32), w.astype(np.float32) * 0)
    graph.output("loss", graph.reduce("sum", total, [0]))
    gradient = graph.compile(derive="value_and_gradient")(np.full(4, 0.5, np.float16))[1]
    assert (gradient == 4000).all()


@pytest.mark.parametrize("target", TARGETS)
def test_training_on_a_rollout_matches_the_unrolled_one(target):
    def train(is_loop):
        graph = sphere.Graph()
        x, w = graph.input("x", (3, 5), np.float64), graph.input("w", (3, 3), np.float64)
        truths = graph.input("truths", (4, 3, 5), np.float64)

        def step(y, loss, truth):
            y = graph.op("math.tanh", graph.linear(y, w, axis=0))
            return y, loss + graph.reduce("mean", (y - truth) * (y - truth), [0, 1])

        state = x, graph.constant(0.0)
        if is_loop:
            state = graph.loop(4, step, *state, over=[truths])
        for i in range(0 if is_loop else 4):
            state = step(*state, graph.reshape(graph.slice(truths, 0, i, i + 1), x.shape))
        graph.output("loss", state[1])
        rng = np.random.default_rng(0)
        trainer = sphere.Trainer(
            graph.text(), {"w": rng.normal(size=(3, 3))}, target=target if is_loop else "cpu"
        )
        batch = rng.normal(size=(3, 5)), rng.normal(size=(4, 3, 5))
        return np.array([trainer.step(*batch) for _ in range(4)])

    losses = train(True)
    assert losses[-1] < losses[0]
    assert_close(losses, train(False), 1e-12)


def test_builder_keeps_one_copy_of_a_function_and_of_those_that_it_calls():
    double = sphere.Graph()
    double.output("y", 2 * double.input("x", (2,)))
    both = sphere.Graph()
    twice = both.call(double, both.input("x", (2,)))
    both.output("twice", twice)
    both.output("fourfold", both.call(double, twice))
    graph = sphere.Graph()
    x = graph.call(both, graph.input("x", (2,)))[1]
    graph.output("y", graph.loop(3, lambda y: graph.call(both, y)[0], x))
    assert graph.text().count("func.func") == 3
    assert (graph.compile()(np.float32([1, -2])) == [32, -64]).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.loop(-1, lambda y: y, x), "from 0 to 2\\^31 trips"),
        (lambda g, x: g.loop(2**40, lambda y: y, x), "from 0 to 2\\^31 trips"),
        (lambda g, x: g.loop(3, lambda y, f: y, x, over=[x]), "first axis has that extent"),
        (lambda g, x: g.loop(3, lambda y: (), x), "carries 1 values, but its step gives only 0"),
        (lambda g, x: g.loop(3, lambda y: None, x), "expected a value of this graph"),
        (lambda g, x: g.loop(3, lambda y: g.reduce("sum", y, [0]), x), "but its step gives"),
        (lambda g, x: g.loop(3, lambda y: (y, g.op("math.isnan", y)), x), "cannot stack a mask"),
        (lambda g, x: g.loop(3, lambda y: g.output("y", y), x), "cannot be an output"),
        (lambda g, x: g.loop(3, lambda y: g.text(), x), "loop that has not ended"),
        (lambda g, x: g.call(g, x), "cannot call itself"),
        (lambda g, x: g.call(sphere.Graph(), x), r"takes \(\), but got \(tensor<2xf32>\)"),
    ],
)
def test_builder_refuses_a_bad_loop_or_call_and_stays_as_it_was(build, message):
    graph = sphere.Graph()
    x = graph.input("x", (2,))
    before = graph.text()
    with pytest.raises(sphere.Error, match=message):
        build(graph, x)
    assert graph.text() == before


def test_a_value_of_a_trip_ends_with_its_loop_but_an_input_does_not():
    graph, made = sphere.Graph(), []

    def step(y):
        made.extend([graph.input("w", (2,)), -y])
        return y * made[0]

    y = graph.loop(2, step, graph.input("x", (2,)))
    with pytest.raises(sphere.Error, match="cannot be used after it"):
        graph.output("y", made[1])
    graph.output("y", y + made[0])
    assert (graph.compile()(np.float32([1, 1]), np.float32([2, 3])) == [6, 12]).all()


def write_call_tree(depth, width):
    text = "func.func private @f0() {\n return\n}\n"
    for level in range(1, depth + 1):
        calls = f"call @f{level - 1}() : () -> ()\n" * width
        text += f"func.func @f{level}() {{\n{calls} return\n}}\n"
    return text


def write_nest(depth, trips):
    heads = "".join(f"scf.for %i{level} = %c0 to %n step %c1 {{\n" for level in range(depth))
    bounds = {"c0": 0, "c1": 1, "n": trips}
    constants = "".join(f"%{name} = arith.constant {n} : index\n" for name, n in bounds.items())
    return f"func.func @main() {{\n{constants}{heads}{'}' * depth}\nreturn\n}}"


@pytest.mark.parametrize(
    ("within", "past", "message"),
    [
        (write_call_tree(32, 1), write_call_tree(33, 1), "nested more deeply than the limit of 32"),
        (write_call_tree(1, 1), write_call_tree(20000, 1), "more deeply than the limit of 32"),
        (write_call_tree(3, 10), write_call_tree(30, 10), "past the limit of 2\\^20 ops"),
        (write_nest(8, 2), write_nest(9, 2), "nested more deeply than the limit of 8"),
        (write_nest(2, 2**15), write_nest(2, 2**16), "past the limit of 2\\^31 trips"),
    ],
    ids=["calls", "long_chain", "ops", "loops", "trips"],
)
def test_limits_are_checked(within, past, message):
    sphere.compile(within)
    with pytest.raises(sphere.Error, match=message):
        sphere.compile(past)


LABELLED = """
func.func @main(%w: tensor<3x3xf32>, %x: tensor<2x3xf32>, %labels: tensor<4x2xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant dense<0.0> : tensor<f32>
  %last, %loss = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x, %sum = %zero)
      -> (tensor<2x3xf32>, tensor<f32>) {
    %own = tensor.extract_slice %labels[%i, 0] [1, 2] [1, 1] : tensor<4x2xf32> to tensor<2xf32>
    %next = sphere.linear %s, %w axis 1 : tensor<2x3xf32>, tensor<3x3xf32> -> tensor<2x3xf32>
    %term = sphere.cross_entropy %next, %own : tensor<2x3xf32>, tensor<2xf32> -> tensor<f32>
    %total = arith.addf %sum, %term : tensor<f32>
    scf.yield %next, %total : tensor<2x3xf32>, tensor<f32>
  }
  return %loss : tensor<f32>
}"""


def test_trainer_checks_the_labels_of_a_loop_and_names_what_kfac_skips():
    weights, x = {"w": np.eye(3, dtype=np.float32)}, np.ones((2, 3), np.float32)
    with pytest.warns(UserWarning, match="it is used in a loop"):
        trainer = sphere.Trainer(LABELLED, weights, kfac=True)
    assert trainer.step(x, np.zeros((4, 2), np.float32)) == pytest.approx(4 * np.log(3))
    with pytest.raises(sphere.Error, match="labels"):
        trainer.step(x, np.full((4, 2), 3, np.float32))


@pytest.mark.slow
def test_tools_take_a_loop_through_each_stage(tmp_path):
    def run(tool, *words, text):
        command = [BUILD / "bin" / f"sphere-{tool}", "-", *words]
        return subprocess.check_output(command, input=text, text=True, cwd=tmp_path)

    def find_results(text, *words):
        return re.search("loss: .*", run("run", "--random-inputs", "1", *words, text=text))[0]

    text = make_pendulums(7, 4).text()
    expected = find_results(text, "--trace", "trace.json")
    assert "loop of 7 trips" in (tmp_path / "trace.json").read_text()
    for passes in ([], ["--sphere-lower-control-flow"], ["--sphere-pipeline"]):
        assert find_results(run("opt", *passes, text=text)) == expected
    assert "body of the loop of 7 trips" in run("opt", "--draw", text=text)
    assert "vector<" in run("opt", "--sphere-pipeline", "--sphere-lower-kernels", text=text)
