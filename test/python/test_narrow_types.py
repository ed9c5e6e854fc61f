"""Tensors of bf16 and f16: their rounding, gradients, messages, training, files and hosts."""

import json
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD
from graphs import VECTOR_SHAPES, assert_close, on_threads, vector_options
from sphere import _library, _program

TYPES = {"bf16": sphere.bfloat16, "f16": np.dtype(np.float16)}
STEP = {"bf16": 2.0**-7, "f16": 2.0**-10}
GRID = sphere.Grid("equiangular", 9, 20)
BASIS = sphere.Basis("harmonic", (2, 2))

pytestmark = pytest.mark.usefixtures("without_real_nvrtc")
both_types = pytest.mark.parametrize("name", TYPES)
both_targets = pytest.mark.parametrize("target", ["cpu", "cuda"])


def widen(array):
    if array.dtype != sphere.bfloat16:
        return array.astype(np.result_type(array.dtype, np.float32))
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def narrow(values, name):
    """Rounds by NumPy's arithmetic, which shares nothing with sphere's work on the bits."""
    with np.errstate(all="ignore"):
        values = np.asarray(values, np.float32)
        if name == "f16":
            return values.astype(np.float16)
        unit = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
        rounded = np.asarray(np.rint(values / unit) * unit, np.float32)
    return np.asarray(rounded.view(np.uint32) >> 16, np.uint16).view(sphere.bfloat16)


def build(model, arrays):
    graph = sphere.Graph()
    inputs = [graph.input(f"x{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
    results = model(graph, *inputs)
    for i, result in enumerate(results if isinstance(results, tuple) else [results]):
        graph.output(f"y{i}", result)
    return graph


def run(model, *arrays, **options):
    return sphere.Program(build(model, arrays).text().encode(), "<test>", options)(*arrays)


def draw(name, *shapes):
    rng = np.random.default_rng(len(shapes))
    return [narrow(rng.normal(size=shape), name) for shape in shapes]


ENGINES = [
    {"target": "interpreter"},
    {"target": "cuda"},
    *(vector_options(vectors) for vectors in VECTOR_SHAPES),
]
every_engine = pytest.mark.parametrize(
    "options", ENGINES, ids=lambda options: "-".join(map(str, options.values()))
)


@both_types
@every_engine
def test_every_number_widens_exactly_and_every_tie_rounds_to_even(name, options):
    every = np.arange(2**16, dtype=np.uint16).view(TYPES[name])
    with np.errstate(all="ignore"):
        exact = widen(every)
        ties = (exact[:-1] / 2 + exact[1:] / 2).astype(np.float32)
        nans = np.array([0x7F800001, 0xFFFFFFFF, 0x7FFFFFFF], np.uint32).view(np.float32)
        ends = np.array([65519.996, 65520, 3.3961e38, 3.3962e38, 1e-45], np.float32)
        near = np.concatenate(
            [ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), nans, ends]
        )
    wide, rounded = run(
        lambda _, x, y: (x.astype(np.float32), y.astype(TYPES[name])), every, near, **options
    )
    np.testing.assert_array_equal(wide, exact)
    np.testing.assert_array_equal(widen(rounded), widen(narrow(near, name)))


@both_types
@every_engine
def test_each_elementwise_op_rounds_its_result(name, options):
    def model(graph, x, y):
        larger = graph.op("arith.cmpf", x, y, attributes="predicate = 2")
        chosen = graph.op("arith.select", larger, x * y + x, y / 3.0)
        return chosen, x.astype(np.float64), x.astype(np.float64).astype(TYPES[name])

    def again(values):
        return widen(narrow(values, name))

    arrays = draw(name, (3, 37), (3, 37))
    chosen, doubles, back = run(model, *arrays, **options)
    x, y = map(widen, arrays)
    expected = np.where(x > y, again(again(x * y) + x), again(y / 3))
    np.testing.assert_array_equal(widen(chosen), expected)
    np.testing.assert_array_equal(doubles, x)
    np.testing.assert_array_equal(widen(back), x)


@both_targets
def test_one_type_of_16_bits_converts_to_the_other(target):
    (x,) = draw("f16", (21,))
    y = run(lambda _, x: x.astype("bfloat16"), x, target=target)
    np.testing.assert_array_equal(widen(y), widen(narrow(x, "bf16")))


def spectral_conv(graph, x, parts):
    return graph.spectral_conv(x, graph.as_complex(parts), source=GRID, target=GRID)


FIELD = (2, 5, 9, 20)
COARSE = sphere.Grid("legendre_gauss", 6, 10)
OPS = {
    "linear": (lambda g, x, w, b: g.linear(x, w, b, axis=1), FIELD, (7, 5), (7,)),
    "conv": (lambda g, x, w: g.conv(x, w), FIELD, (3, 5, 3, 3)),
    "einsum": (lambda g, x, y: g.einsum("bcij,bdij->cd", x, y), FIELD, FIELD),
    "transpose": (lambda g, x: g.einsum("ij->ji", x), (37, 41)),
    "disco": (
        lambda g, x, w: g.disco_conv(x, w, source=GRID, target=COARSE, basis=BASIS, cutoff=0.8),
        FIELD,
        (3, 5, 4),
    ),
    "resample": (lambda g, x: g.resample(x, source=GRID, target=COARSE), FIELD),
    "integrate": (lambda g, x: g.integrate(x, GRID), FIELD),
    "sum": (lambda g, x: g.reduce("sum", x, [1]), (3, 5000)),
    "broadcast": (lambda g, x: g.broadcast(x, (700, 19), [1]), (19,)),
    "pad": (lambda g, x: g.pad(x, [3, 2, 1, 1], value=0.3), FIELD),
    "geodesic": (
        lambda g, x: g.pad(x, [3, 2, 1, 1], mode="geodesic", pole_rows=[True, True]),
        FIELD,
    ),
    "sht": (lambda g, x: g.as_real(g.sht(x, GRID, lmax=5, mmax=5)), FIELD),
    "spectral_conv": (spectral_conv, FIELD, (1, 5, 3, 4, 2)),
    "so3_fft": (lambda g, x: g.so3_fft(x, real=True), (2, 4, 4, 4)),
    "squared_error": (lambda g, x, y: g.squared_error(x, y, GRID), FIELD, FIELD),
}


@pytest.mark.parametrize(
    ("target", "name"), [("cpu", "bf16"), ("cpu", "f16"), ("cuda", "bf16")], ids=str
)
@pytest.mark.parametrize("op", OPS)
def test_an_op_and_its_gradients_are_those_of_f64_rounded(op, target, name):
    model, *shapes = OPS[op]
    arrays = draw(name, *shapes)
    program = build(model, arrays).compile(derive="vjp", target=target)
    result = program.outputs[0]
    (seed,) = draw(name, result.shape)
    got = program(*arrays, seed if result.dtype == seed.dtype else widen(seed))
    assert [gradient.dtype for gradient in got[1:]] == [TYPES[name]] * len(arrays)
    assert_close(widen(got[0]), widen(run(model, *arrays, target="interpreter")), STEP[name])

    *doubles, seed = (widen(array).astype(np.float64) for array in (*arrays, seed))
    expected = build(model, doubles).compile(derive="vjp")(*doubles, seed)
    for own, exact in zip(got, expected, strict=True):
        assert_close(widen(own), exact, STEP[name])


def mlp(graph, x, first, second):
    hidden = graph.op("math.tanh", graph.linear(x, first, axis=0))
    return graph.linear(hidden * hidden, second, axis=0)


@both_types
def test_the_backward_pass_saves_only_16_bits(name):
    arrays = draw(name, (6, 50), (12, 6), (4, 12))
    forward = build(mlp, arrays).compile(derive="forward")
    assert len(forward.outputs) > 1
    assert {info.dtype for info in forward.outputs} == {TYPES[name]}
    y, *saved = forward(*arrays)
    halves = build(mlp, arrays).compile(derive="backward")(*arrays, *saved, y)
    whole = build(mlp, arrays).compile(derive="vjp")(*arrays, y)
    for half, expected in zip(halves, whole[1:], strict=True):
        assert_close(widen(half), widen(expected), STEP[name])


@both_types
def test_a_tangent_has_the_type_of_its_value(name):
    x, tangent = draw(name, (40,), (40,))
    _, pushed = build(lambda g, x: g.op("math.sin", x), [x]).compile(derive="jvp")(x, tangent)
    assert pushed.dtype == TYPES[name]
    assert_close(widen(pushed), np.cos(widen(x)) * widen(tangent), STEP[name])


def run_sharded(model, arrays, sharding, ranks, target):
    """Returns the first rank's result, which is whole, and the bytes that it sent."""
    graph = build(model, arrays)
    graph.mesh({"polar": ranks})
    graph.shard_input("x0", sharding)
    graph.shard_output("y0", f"[{', '.join(['{}'] * arrays[0].ndim)}]")
    text = graph.text()

    def work(end):
        program = sphere.compile(text, communicator=end, target=target, transport="host")
        pairs = zip(arrays, program.inputs, strict=True)
        return program(*(array[info.shard.index] for array, info in pairs)), end.bytes_sent

    return on_threads(ranks, work)[0]


@both_types
@both_targets
def test_halos_and_gathered_results_travel_as_16_bits(name, target):
    def model(graph, x, w):
        return graph.disco_conv(x, w, source=GRID, target=GRID, basis=BASIS, schedule="halo")

    arrays = draw(name, (2, 9, 20), (2, 2, 4))
    y, sent = run_sharded(model, arrays, "[{}, {polar}, {}]", 3, target)
    _, wide = run_sharded(model, list(map(widen, arrays)), "[{}, {polar}, {}]", 3, target)
    assert 0 < 2 * sent <= wide
    assert_close(widen(y), widen(run(model, *arrays, target="interpreter")), STEP[name])


@both_types
@both_targets
def test_the_terms_of_a_partial_sum_are_rounded_once(name, target):
    def model(graph, x):
        return x, graph.reduce("sum", x.astype(np.float32), [0]), graph.concat([x, x], 0)

    graph = build(model, draw(name, (3,)))
    graph.mesh({"polar": 3})
    graph.shard_input("x0", "[{}], partial {polar}")
    for result, sharding in {"y0": "[{}]", "y1": "[]", "y2": "[{}]"}.items():
        graph.shard_output(result, sharding)
    text = graph.text()

    def work(end):
        program = sphere.compile(text, communicator=end, target=target, transport="host")
        term = STEP[name] / 2 if end.rank else 1
        return [widen(result).tolist() for result in program(narrow([term] * 3, name))]

    total = 1 + STEP[name]
    assert on_threads(3, work) == [[[total] * 3, 3 * total, [total] * 6]] * 3


def make_regression(dtype):
    graph = sphere.Graph()
    x, w, y = (graph.input(*each, dtype) for each in [("x", (8, 4)), ("w", (2, 4)), ("y", (8, 2))])
    error = graph.linear(x, w) - y
    graph.output("loss", graph.reduce("mean", error * error, [0, 1]))
    return graph.text()


@both_types
@both_targets
def test_the_trainer_keeps_updates_that_16_bits_would_lose(name, target, tmp_path):
    x, y = draw(name, (8, 4), (8, 2))
    start = np.ones((2, 4), np.float32)
    options = {"weights": {"w": start}, "optimiser": "sgd", "learning_rate": 2e-5}
    trainer = sphere.Trainer(make_regression(TYPES[name]), target=target, **options)
    single = sphere.Trainer(make_regression(np.float32), **options)
    for _ in range(3):
        assert trainer.step(x, y).dtype == TYPES[name]
        single.step(widen(x), widen(y))
    assert (widen(narrow(trainer.get("w"), name)) == start).all()
    assert_close(trainer.get("w") - start, single.get("w") - start, 2e-2)

    trainer.save(tmp_path / "step.safetensors")
    single.load(tmp_path / "step.safetensors")
    np.testing.assert_array_equal(single.get("w"), trainer.get("w"))


@both_types
def test_master_weights_come_from_an_array_or_a_file_of_16_bits(name, tmp_path):
    first, second = draw(name, (2, 4), (2, 4))
    trainer = sphere.Trainer(make_regression(TYPES[name]), weights={"w": first})
    np.testing.assert_array_equal(trainer.get("w"), widen(first))
    entry = {"dtype": name.upper(), "shape": [2, 4], "data_offsets": [0, 16]}
    header = json.dumps({"w": entry}).encode()
    path = tmp_path / "w.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + second.tobytes())
    trainer.load(path)
    np.testing.assert_array_equal(trainer.get("w"), widen(second))


def test_kfac_refuses_a_layer_of_16_bits():
    with pytest.raises(sphere.Error, match="the layer of 'w' computes in 'bf16'"):
        sphere.Trainer(make_regression("bfloat16"), weights=["w"], kfac=True)


def test_kfac_takes_the_layers_in_f32_beside_one_of_16_bits():
    graph = sphere.Graph()
    x, w = graph.input("x", (8, 4), "bfloat16"), graph.input("w", (3, 4), "bfloat16")
    y = graph.linear(graph.linear(x, w).astype(np.float32), graph.input("v", (2, 3)))
    graph.output("loss", graph.reduce("mean", y * y, [0, 1]).astype("bfloat16"))
    x, w, v = draw("bf16", (8, 4), (3, 4), (2, 3))
    options = {"kfac": True, "disable_layers": "w", "learning_rate": 0.05}
    trainer = sphere.Trainer(graph.text(), {"w": w, "v": widen(v)}, **options)
    losses = [widen(trainer.step(x)) for _ in range(10)]
    assert losses[-1] < losses[0] / 2


@both_types
def test_write_fields_takes_16_bits(name, tmp_path):
    (x,) = draw(name, (9, 20))
    sphere.write_fields(tmp_path / "x.nc", {"x": sphere.Field(x, GRID)})
    np.testing.assert_array_equal(sphere.read_field(tmp_path / "x.nc").values, widen(x))


@pytest.mark.parametrize(("name", "stored"), [("bf16", np.float32), ("f16", np.float16)])
def test_sphere_run_rounds_inputs_and_writes_the_nearest_type(name, stored, tmp_path):
    x = np.random.default_rng(0).normal(size=(9, 20)).astype(np.float32)
    graph = build(lambda g, x: (-g.resample(x, source=GRID, target=GRID), x), [narrow(x, name)])
    (tmp_path / "g.mlir").write_text(graph.text())
    np.save(tmp_path / "x.npy", x)
    command = [BUILD / "bin" / "sphere-run", "g.mlir", "--input", "x0=x.npy"]
    command += ["--output", "y0=y.nc", "--output", "y1=y.npy"]
    said = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert f"y1: {name}[9, 20]" in said
    assert np.load(tmp_path / "y.npy").dtype == stored
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), widen(narrow(x, name)))
    np.testing.assert_array_equal(
        sphere.read_field(tmp_path / "y.nc").values, -widen(narrow(x, name))
    )


def test_a_constant_is_rounded_and_a_wrong_type_is_named():
    values = [1 + 2**-8, 1 + 3 * 2**-8, np.nan, -np.inf]
    graph = build(lambda g, x: x * g.constant(values, "bfloat16"), [narrow([1] * 4, "bf16")])
    program = graph.compile()
    got = widen(program(narrow([1] * 4, "bf16")))
    np.testing.assert_array_equal(got, [1, 1 + 2**-6, np.nan, -np.inf])
    with pytest.raises(sphere.Error, match="must hold bfloat16, but holds float16"):
        program(np.ones(4, np.float16))


def test_a_dlpack_tensor_of_bf16_is_read_in_place():
    class Tensor:
        """Exports an array as PyTorch would its own bf16."""

        def __dlpack__(self, **_options):
            capsule = x.view(np.uint16).__dlpack__()
            address = sphere._dlpack._open(capsule, b"dltensor")
            sphere._library.Tensor.from_address(address).dtype.code = 4
            return capsule

    (x,) = draw("bf16", (3, 5))
    np.testing.assert_array_equal(widen(build(lambda _, x: -x, [x]).compile()(Tensor())), -widen(x))


@both_types
@pytest.mark.parametrize("vectors", VECTOR_SHAPES)
def test_a_row_that_ends_in_a_single_lane_writes_nothing_after_itself(name, vectors):
    (x,) = draw(name, (5, 17))
    wide, memory = widen(x), np.zeros(x.size + 1, TYPES[name])
    text = build(lambda _, x: (2 * x).astype(TYPES[name]), [wide]).text()
    program = sphere.Program(text.encode(), "<test>", vector_options(vectors))
    memory.view(np.uint16)[-1] = 0xABCD
    y = memory[:-1].reshape(x.shape)
    tensors = (_program._describe([wide]), 1, _program._describe([y]), 1)
    _library.check(_library.library.sphere_program_run(program._handle, *tensors))
    assert (widen(y) == 2 * wide).all()
    assert memory.view(np.uint16)[-1] == 0xABCD
