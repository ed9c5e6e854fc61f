"""Complex tensors and scalars that broadcast, against NumPy, on both targets and on meshes."""

import numpy as np
import pytest

import sphere
from derivatives import check_derivatives
from graphs import (
    Graph,
    Grid,
    assert_close,
    pick,
    random_complex,
    random_options,
    random_sharding,
    shard_at_random,
)

pytestmark = pytest.mark.usefixtures("without_real_nvrtc")

FUNCTIONS = {"neg": np.negative, "conj": np.conj, "abs": np.abs, "real": np.real, "imag": np.imag}
COMBINATIONS = {
    "add": (2, np.add),
    "sub": (2, np.subtract),
    "mul": (2, np.multiply),
    "div": (2, np.divide),
    "fma": (3, lambda a, b, c: a * b + c),
}
FINE, COARSE = Grid("equiangular", 5, 8), Grid("legendre_gauss", 3, 4)


def spell(number):
    if np.iscomplexobj(number):
        return f"({number.real:.17e}, {number.imag:.17e})"
    return f"{number:.17e}"


def spell_array(array):
    return f"[{', '.join(map(spell_array, array))}]" if array.ndim else spell(array[()])


class Twin:
    """Builds a graph, and computes each of its values with NumPy too."""

    def __init__(self, rng, dtype=np.float64):
        self.rng, self.graph, self.expected = rng, Graph(dtype), {}

    def draw_numbers(self, shape, is_complex=None):
        """They keep away from zero, so that any of them can divide."""
        is_complex = self.rng.integers(3) > 0 if is_complex is None else is_complex
        size = self.rng.uniform(0.5, 1.5, shape)
        angle = self.rng.uniform(-np.pi, np.pi, shape)
        return np.asarray(size * np.exp(1j * angle) if is_complex else np.copysign(size, angle))

    def input(self, shape, is_complex=None):
        value = self.graph.input(self.draw_numbers(shape, is_complex))
        self.expected[value] = self.graph.arrays[-1]
        return value

    def add(self, text, expected):
        element = self.graph.complex if np.iscomplexobj(expected) else None
        value = self.graph.add(text, np.shape(expected), element)
        self.expected[value] = np.asarray(expected)
        return value

    def op(self, head, operands, clauses, expected):
        names, types = (", ".join(getattr(x, key) for x in operands) for key in ("name", "type"))
        return self.add(f"sphere.{head} {names} {clauses} : {types} -> TYPE", expected)

    def compute(self, name, formula, *terms):
        """A term is a value or a number."""
        listed = ", ".join(getattr(term, "name", None) or spell(term) for term in terms)
        types = ", ".join(term.type for term in terms if term in self.expected)
        numbers = (self.expected.get(term, term) for term in terms)
        return self.add(f"sphere.{name} {listed} : {types}", formula(*numbers))

    def constant(self, shape, is_complex=None):
        numbers = self.draw_numbers(pick(self.rng, [(), shape]), is_complex)
        text = f"arith.constant dense<{spell_array(numbers)}> : TYPE"
        return self.add(text, np.broadcast_to(numbers, shape))

    def draw_term(self, shape, is_complex=None):
        kind = self.rng.integers(5)
        if kind == 0:
            return self.draw_numbers((), is_complex).item()
        if kind == 1:
            return self.constant(shape, is_complex)
        return self.input(() if kind == 2 else shape, is_complex)

    def combine(self, x):
        name = pick(self.rng, list(COMBINATIONS))
        count, formula = COMBINATIONS[name]
        terms = [self.draw_term(x.shape) for _ in range(count - 1)]
        terms.insert(0 if name == "div" else self.rng.integers(count), x)
        return self.compute(name, formula, *terms)

    def apply(self, x):
        name = pick(self.rng, list(FUNCTIONS))
        y = self.compute(name, FUNCTIONS[name], x)
        if "complex" in y.element:
            return y
        other = self.draw_term(x.shape, False)
        return self.compute(
            "complex", lambda a, b: a + 1j * b, *pick(self.rng, [(y, other), (other, y)])
        )

    def exponentiate(self, x):
        scale = 1 / (1 + float(np.abs(self.expected[x]).max()))
        small = self.compute("mul", np.multiply, scale, x)
        return self.compute("div", np.divide, x, self.compute("exp", np.exp, small))

    def select(self, x):
        a, b = self.input(x.shape, False), self.input(x.shape, False)
        mask = self.graph.add(f"arith.cmpf ogt, {a.name}, {b.name} : {a.type}", x.shape, "i1")
        other = self.input(x.shape, True)
        text = f"arith.select {mask.name}, {x.name}, {other.name} : {mask.type}, TYPE"
        chosen = self.expected[a] > self.expected[b]
        return self.add(text, np.where(chosen, self.expected[x], self.expected[other]))

    def broadcast(self, x):
        axes = self.rng.permutation(len(x.shape) + (len(x.shape) < 3))
        wider = self.expected[x][..., None].repeat(2, -1) if len(x.shape) < 3 else self.expected[x]
        clauses = f"axes {axes[: len(x.shape)].tolist()}"
        return self.op("broadcast", [x], clauses, wider.transpose(np.argsort(axes)))

    def reshape(self, x):
        shape = pick(self.rng, [(-1,), x.shape[::-1], (1, *x.shape[-1:], -1)])
        return self.op("reshape", [x], "", self.expected[x].reshape(shape))

    def slice(self, x, axis):
        start, step = self.rng.integers(x.shape[axis]), self.rng.integers(1, 3)
        expected = self.expected[x].take(range(start, x.shape[axis], step), axis)
        clauses = f"axis {axis} from {start} to {x.shape[axis]} step {step}"
        return self.op("slice", [x], clauses, expected)

    def take(self, x, axis):
        indices = self.rng.integers(-1, x.shape[axis], 5).tolist()
        fill = pick(self.rng, [0.0, 2.5])
        numbers = self.expected[x]
        extended = np.concatenate([numbers, np.full_like(numbers.take([0], axis), fill)], axis)
        clauses = f"axis {axis} at {indices} fill {fill}"
        return self.op("take", [x], clauses, extended.take(indices, axis))

    def concat(self, x, axis):
        parts = [self.input(x.shape), x][:: pick(self.rng, [1, -1])]
        expected = np.concatenate([self.expected[part] for part in parts], axis)
        return self.op("concat", parts, f"axis {axis}", expected)

    def pad(self, x, _):
        widths = [(0, 0)] * (len(x.shape) - 1) + [(1, 0)]
        clauses, mode = pick(
            self.rng,
            [
                ("", {}),
                ("value 1.5", {"constant_values": 1.5}),
                ("mode circular", {"mode": "wrap"}),
            ],
        )
        return self.op("pad", [x], f"[1, 0] {clauses}", np.pad(self.expected[x], widths, **mode))

    def reduce(self, x, axis):
        kind = pick(self.rng, ["sum", "mean"])
        return self.op(
            f"reduce {kind}", [x], f"axes [{axis}]", getattr(np, kind)(self.expected[x], axis)
        )

    def linear(self, x, axis):
        weight = self.input((3, x.shape[axis]))
        biases = [self.input((3,))] * self.rng.integers(2)
        y = np.moveaxis(self.expected[x], axis, -1) @ self.expected[weight].T
        y = y + sum(self.expected[bias] for bias in biases)
        return self.op("linear", [x, weight, *biases], f"axis {axis}", np.moveaxis(y, -1, axis))

    def einsum(self, x, axis):
        letters = "abcd"[: len(x.shape)]
        factors = [self.input((x.shape[axis],), False), x, self.input((x.shape[-1], 2))]
        equation = f"{letters[axis]},{letters},{letters[-1]}z->{letters[:-1]}z"
        expected = np.einsum(equation, *map(self.expected.get, factors))
        return self.op(f'einsum "{equation}"', factors, "", expected)

    def step(self, x):
        anywhere = [self.combine] * 4 + [self.apply] * 2
        anywhere += [self.exponentiate, self.select, self.broadcast, self.reshape]
        along = [
            self.slice,
            self.take,
            self.concat,
            self.pad,
            self.reduce,
            self.linear,
            self.einsum,
        ]
        if not x.shape or self.rng.integers(2):
            return pick(self.rng, anywhere)(x)
        return pick(self.rng, along)(x, int(self.rng.integers(-len(x.shape), len(x.shape))))


def draw_chain(rng, dtype=np.float64, steps=5):
    twin = Twin(rng, dtype)
    x = twin.input(tuple(pick(rng, [1, 2, 5, 19]) for _ in range(rng.integers(4))), True)
    for _ in range(steps):
        x = twin.step(x)
    return twin.graph, x, twin.expected[x]


@pytest.mark.parametrize("seed", range(40))
def test_chains_of_ops_are_those_of_numpy(seed):
    rng = np.random.default_rng(seed)
    dtype, tolerance = [(np.float32, 2e-5), (np.float64, 1e-12)][seed % 2]
    graph, y, expected = draw_chain(rng, dtype)
    assert_close(graph.run(y, target="interpreter"), expected, tolerance, graph.text(y))
    assert_close(graph.run(y, **random_options(rng)), expected, tolerance, graph.text(y))


@pytest.mark.parametrize("seed", range(12))
def test_chains_on_a_mesh(seed):
    rng = np.random.default_rng(100 + seed)
    graph, y, expected = draw_chain(rng, steps=4)
    shard_at_random(rng, graph, y)
    sharding = random_sharding(rng, graph.mesh, y.shape)
    z = graph.add(f"sphere.reshard {y.name} to <@mesh, {sharding}> : TYPE", y.shape, y.element)
    for got in graph.run(y, z):
        assert_close(got, expected, 1e-12, graph.text(y, z))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_result_beside_its_resharded_copy(target):
    """One rank's part of the copy is assembled from the first result and a halo."""
    graph = Graph()
    graph.mesh = {"polar": 2}
    x = graph.input(random_complex(np.random.default_rng(0), 76))
    graph.argument_shardings[x] = "[{polar}]"
    y = graph.add(f"sphere.neg {x.name} : TYPE", x.shape, x.element)
    text = f"sphere.reshard {y.name} to <@mesh, [{{polar at [0, 44, 76]}}]> : TYPE"
    for got in graph.run(y, graph.add(text, x.shape, x.element), target=target):
        assert np.array_equal(got, -graph.arrays[0])


@pytest.mark.parametrize("seed", range(12))
def test_derivatives_of_chains(seed):
    rng = np.random.default_rng(200 + seed)
    graph, y, _ = draw_chain(rng, steps=3)
    if seed % 4 == 0:
        shard_at_random(rng, graph, y)
    check_derivatives(rng, graph, [y], pushes=seed % 2 == 1)


@pytest.mark.parametrize("seed", range(4))
def test_chains_with_cuda(seed):
    graph, y, expected = draw_chain(np.random.default_rng(300 + seed), steps=6)
    assert_close(graph.run(y, target="cuda"), expected, 1e-12, graph.text(y))


def apply_layers(graph, x, weight, bias):
    """Returns each linear op on fields, with the element type of `x`."""
    grids = f"from {FINE} to {COARSE}"
    kernel = graph.op("reshape", [weight], "", (3, 2, 2, 2), weight.element)
    geodesic = "[1, 1, 1, 1] mode geodesic pole_rows [true, true] vector_channels [1]"
    disco = "basis <morlet, 2 x 2> cutoff 0.9"
    return [
        graph.op(name, operands, clauses, shape, x.element)
        for name, operands, clauses, shape in [
            ("resample", [x], grids, (2, *COARSE.shape)),
            ("integrate", [x], f"on {FINE}", (2,)),
            ("pad", [x], geodesic, (2, 7, 10)),
            ("conv", [x, kernel, *bias], "", (3, 4, 7)),
            ("disco_conv", [x, weight, *bias], f"{grids} {disco}", (3, *COARSE.shape)),
        ]
    ]


@pytest.mark.parametrize("has_complex_weight", [False, True])
def test_ops_on_fields_are_linear_over_the_complex_numbers(has_complex_weight):
    rng = np.random.default_rng(0)
    field, turn = rng.normal(size=(2, *FINE.shape)), 0.3 - 2j
    weight, twist = rng.normal(size=(3, 2, 4)), 1 + 0.5j if has_complex_weight else 1
    real = Graph()
    images = real.run(*apply_layers(real, real.input(field), real.input(weight), []))
    graph = Graph()
    x = graph.input(turn * field)
    results = apply_layers(graph, x, graph.input(twist * weight), [])
    graph.tile((2, 2), x)
    for got, image, factor in zip(
        graph.check(*results), images, [1, 1, 1, twist, twist], strict=True
    ):
        assert_close(got, turn * factor * image, 1e-12)


def test_derivatives_of_complex_layers_with_a_bias():
    rng = np.random.default_rng(0)
    graph = Graph()
    x, weight, bias = (graph.input(random_complex(rng, *s)) for s in [(2, 5, 8), (3, 2, 4), (3,)])
    check_derivatives(rng, graph, apply_layers(graph, x, weight, [bias]), pushes=False)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_moduli_and_quotients_do_not_overflow(dtype):
    limits = np.finfo(dtype)
    sizes = np.geomspace(float(limits.tiny) * 16, float(limits.max) / 64, 67)
    z = (sizes * (3 - 4j)).astype(dtype)
    graph = sphere.Graph()
    x = graph.input("x", z.shape, dtype)
    graph.output("size", abs(x))
    graph.output("turn", x.conj() / x)
    size, turn = graph.compile()(z)
    np.testing.assert_allclose(size, 5 * sizes, 4 * limits.eps)
    np.testing.assert_allclose(turn, (3 + 4j) / (3 - 4j), 8 * limits.eps)


def test_zeros_and_infinities():
    graph = sphere.Graph()
    x = graph.input("x", [4], np.complex128)
    graph.output("size", abs(x))
    graph.output("twice", 2.0 * x)
    graph.output("exp", graph.exp(x))
    graph.output("slope", graph.gradient(graph.reduce("sum", abs(x), [0]), x))
    size, twice, exp, slope = graph.compile()(np.array([0, 3 + 4j, np.inf, np.nan]))
    np.testing.assert_array_equal(size, [0, 5, np.inf, np.nan])
    assert twice[2] == exp[2] == complex(np.inf, 0)
    np.testing.assert_allclose(slope[:2], [0, 0.6 + 0.8j], 1e-15)


def test_a_gradient_by_a_value_counts_only_the_paths_through_it():
    graph = sphere.Graph()
    a = graph.input("a", [3], np.float64)
    z = graph.complex(a, a)
    part = z.real
    loss = graph.reduce("sum", 2 * part + 3 * z.imag + 5 * a, [0])
    for name, variable in {"part": part, "z": z, "a": a}.items():
        graph.output(name, graph.gradient(loss, variable))
    assert [g[0] for g in graph.compile()(np.ones(3))] == [2, 2 + 3j, 10]


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_the_operators_of_python(target):
    def formula(c, x, dt):
        mixed = (1 - 2j) / (c + 5) - x * c.conj() / dt + 1j * x - (dt - c) * np.float32(0.5)
        return -mixed + abs(c) * c.real - c.imag / 2, dt * x + 1, (x * 1j).astype(np.complex128)

    rng = np.random.default_rng(0)
    c = random_complex(rng, 3, 5).astype(np.complex64)
    arrays = c, rng.normal(size=(3, 5)).astype(np.float32), np.array(0.25, np.float32)
    graph = sphere.Graph()
    values = [graph.input(f"a{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
    for i, result in enumerate(formula(*values)):
        graph.output(f"y{i}", result)
    for got, expected in zip(graph.compile(target=target)(*arrays), formula(*arrays), strict=True):
        assert got.dtype == expected.dtype
        assert_close(got, expected, 1e-6)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_sixteen_bits_round_once_and_meet_complex_numbers(target):
    source = """
      !half = tensor<40xf16>
      func.func @f(%x: !half, %c: tensor<complex<f32>>) -> (!half, tensor<40xcomplex<f32>>) {
        %y = sphere.fma %x, 1000.25, -1000.25 : !half
        %z = sphere.mul %c, %x : tensor<complex<f32>>, !half
        return %y, %z : !half, tensor<40xcomplex<f32>>
      }"""
    x = (1 + np.arange(40) / 1024).astype(np.float16)
    y, z = sphere.compile(source, target=target)(x, np.complex64(2 - 1j))
    assert np.array_equal(y, ((x.astype(float) - 1) * 1000.25).astype(np.float16))
    assert np.array_equal(z, (2 - 1j) * x.astype(float))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_loop_steps_a_complex_state_and_has_its_gradient(target):
    graph = sphere.Graph()
    start, dt = graph.input("c", [5], np.complex128), graph.input("dt", [], np.float64)
    last = graph.loop(9, lambda c: c + 1j * dt * c, start)
    graph.output("last", last)
    graph.output("slope", graph.gradient(graph.reduce("sum", last.imag, [0]), dt))
    c = random_complex(np.random.default_rng(0), 5)
    last, slope = graph.compile(target=target)(c, np.array(0.1))
    assert_close(last, (1 + 0.1j) ** 9 * c, 1e-14)
    assert_close(slope, (9j * (1 + 0.1j) ** 8 * c).imag.sum(), 1e-13)


@pytest.mark.filterwarnings("ignore:.*K-FAC preconditions no layer")
def test_kfac_sees_through_a_scalar_factor_and_skips_a_complex_layer():
    def train(scale_input, scale_weight):
        graph = sphere.Graph()
        x, w = graph.input("x", (5, 3), float), graph.input("w", (2, 3), float)
        y = graph.linear(scale_input(x), scale_weight(graph, w))
        graph.output("loss", graph.reduce("mean", abs(y) * abs(y), [0, 1]))
        rng = np.random.default_rng(0)
        weights = {"w": rng.normal(size=(2, 3))}
        trainer = sphere.Trainer(graph.text(), weights, optimiser="sgd", kfac=True)
        trainer.step(rng.normal(size=(5, 3)))
        return trainer

    scaled = train(lambda x: x, lambda graph, w: w / graph.constant(4.0))
    assert_close(scaled.get("w"), train(lambda x: x / 4, lambda _, w: w).get("w"), 1e-12)
    assert "computes on complex numbers" in train(lambda x: 1j * x, lambda _, w: w).explain()


def test_empty_tensors():
    graph = sphere.Graph()
    c = graph.input("c", [0, 3], np.complex64)
    graph.output("y", graph.reduce("sum", abs(c) * c / c.conj() + 1j, [0]) + 2j)
    for target in ("cpu", "interpreter"):
        assert graph.compile(target=target)(np.zeros((0, 3), np.complex64)).tolist() == [2j] * 3


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("arith.addf %c, %c : !c", "for complex tensors, write sphere.add"),
        ("arith.maximumf %c, %c : !c", "complex numbers have no order"),
        ("math.tanh %c : !c", "the parts that sphere.real and sphere.imag give"),
        ("sphere.rfft %c : !c -> !c", "the parts that sphere.real and sphere.imag give"),
        (
            "arith.mulf %dt, %dt : tensor<2xf32>",
            "sphere.add, sub, mul, div and fma repeat a scalar",
        ),
        ("sphere.mul %dt, %c : !c", "if they list each operand's type"),
    ],
)
def test_the_refusals_of_mlir_say_what_to_write(line, advice):
    head = "!c = tensor<2xcomplex<f32>>\nfunc.func @f(%c: !c, %dt: tensor<f32>)"
    with pytest.raises(sphere.Error, match=f"<graph>:3:.*{advice}"):
        sphere.compile(f"{head} {{\n%y = {line}\nreturn }}")
