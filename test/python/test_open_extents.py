"""Extents that are written `?`, and fixed by the inputs."""

import re
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD
from graphs import Graph, Grid, assert_close, on_threads, pick

pytestmark = pytest.mark.usefixtures("without_real_nvrtc")

# No other extent of a random graph is a multiple of this one, so it can be replaced in the text.
MARK = 101
GRID = Grid("legendre_gauss", 4, 8)

LOSS = """
!x = tensor<?x4x8xf64>
func.func @loss(%x: !x, %target: !x, %scale: tensor<f64>) -> tensor<f64> {
  %y = sphere.mul %scale, %x : tensor<f64>, !x
  %loss = sphere.squared_error %y, %target on <legendre_gauss, 4 x 8> : !x, !x -> tensor<f64>
  return %loss : tensor<f64>
}"""

ROLLOUT = """
!state = tensor<?x3xf64>
!steps = tensor<?x?x3xf64>
func.func @twice(%x: !state) -> !state {
  %two = arith.constant dense<2.0> : !state
  %y = arith.mulf %two, %x : !state
  return %y : !state
}
func.func @run(%x: !state, %forcing: !steps, %w: tensor<5x3xf64>) -> (!steps, !state) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = tensor.dim %forcing, %c0 : !steps
  %batch = tensor.dim %x, %c0 : !state
  %room = tensor.empty(%trips, %batch) : !steps
  %last, %all = scf.for %i = %c0 to %trips step %c1 iter_args(%now = %x, %so_far = %room)
      -> (!state, !steps) {
    %f = tensor.extract_slice %forcing[%i, 0, 0] [1, %batch, 3] [1, 1, 1] : !steps to !state
    %doubled = func.call @twice(%now) : (!state) -> !state
    %next = arith.addf %doubled, %f : !state
    %more = tensor.insert_slice %next into %so_far[%i, 0, 0] [1, %batch, 3] [1, 1, 1]
        : !state into !steps
    scf.yield %next, %more : !state, !steps
  }
  %open = tensor.cast %w : tensor<5x3xf64> to !state
  %other = func.call @twice(%open) : (!state) -> !state
  return %all, %other : !steps, !state
}"""


def draw_graph(seed, batch):
    """The same graph for any batch, with ops whose results' shapes follow in different ways."""
    rng = np.random.default_rng(seed)
    graph = Graph()
    x = graph.input(np.sin(np.arange(batch * 64)).reshape(batch, 2, *GRID.shape))

    def repeat(x):
        field = graph.input(rng.normal(size=GRID.shape))
        return graph.op("broadcast", [field], "axes [2, 3]", (x.shape[0], 1, *GRID.shape))

    def fold(x):
        flat = graph.op("reshape", [x], "", (x.shape[0] * x.shape[1], 32))
        return graph.op("reshape", [graph.map("math.tanh", flat)], "", x.shape)

    def mix(x):
        weight = graph.input(rng.normal(size=(3, x.shape[1])))
        return graph.op("linear", [x, weight], "axis 1", (x.shape[0], 3, *GRID.shape))

    def join(x):
        return graph.op("concat", [repeat(x), x], "axis 1", (x.shape[0], x.shape[1] + 1, 4, 8))

    steps = [
        fold,
        mix,
        join,
        lambda x: graph.map(
            "arith.maximumf", x, graph.add("arith.constant dense<0.1> : TYPE", x.shape)
        ),
        lambda x: graph.op("concat", [x, x], "axis 0", (2 * x.shape[0], *x.shape[1:])),
        lambda x: graph.isht(graph.sht(x, GRID, 4, 4), GRID),
    ]
    for _ in range(6):
        x = pick(rng, steps)(x)
    return graph, graph.op("integrate", [x], f"on {GRID}", x.shape[:2])


@pytest.mark.parametrize("seed", range(12))
def test_a_graph_becomes_the_one_with_its_extents_written_out(seed):
    graph, y = draw_graph(seed, MARK)
    source = re.sub(r"<(\d+)x", lambda n: n[0] if int(n[1]) % MARK else "<?x", graph.text(y))
    graph, y = draw_graph(seed, [1, 2, 7][seed % 3])
    printed = [
        subprocess.check_output([BUILD / "bin" / "sphere-opt", *flags], input=text, text=True)
        for text, flags in [(source, [f"--shapes=a0={len(graph.arrays[0])}"]), (graph.text(y), [])]
    ]
    assert "?" in source
    assert printed[0] == printed[1]
    got = sphere.compile(source, target="interpreter")(*graph.arrays)
    assert np.array_equal(got, graph.run(y, target="interpreter"))


@pytest.mark.parametrize("target", ["cpu", "interpreter", "cuda"])
def test_calls_and_loops(target):
    rng = np.random.default_rng(0)
    program = sphere.compile(ROLLOUT, target=target)
    for trips, batch in [(4, 2), (1, 7)]:
        x, forcing, w = (rng.normal(size=s) for s in [(batch, 3), (trips, batch, 3), (5, 3)])
        states, other = program(x, w=w, forcing=forcing)
        assert_close(states, [x := 2 * x + f for f in forcing], 1e-14)
        assert np.array_equal(other, 2 * w)


def test_derivatives_take_their_further_arguments():
    x = np.ones((3, 4, 8))
    program = sphere.compile(LOSS, derive="vjp", wrt="scale")
    assert np.allclose(program(x, 0 * x, np.array(3.0), np.array(0.5)), [9, 3])


def test_a_trainer_takes_the_option():
    trainer = sphere.Trainer(
        LOSS, {"scale": np.array(3.0)}, shapes={"x": 2, "target": (2, 4, 8)}, optimiser="sgd"
    )
    assert [info.shape for info in trainer.inputs] == [(2, 4, 8)] * 2
    assert trainer.step(np.ones((2, 4, 8)), np.ones((2, 4, 8))) == pytest.approx(4)


def test_a_mesh_may_split_an_open_axis():
    source = """
      sphere.mesh @mesh <batch = 3>
      func.func @f(%x: tensor<?xf64> {sphere.sharding = #sphere.sharding<@mesh, [{batch}]>})
          -> tensor<f64> {
        %y = sphere.reduce mean %x axes [0] : tensor<?xf64> -> tensor<f64>
        return %y : tensor<f64>
      }"""

    def run_rank(end):
        program = sphere.compile(source, shapes={"x": 7}, communicator=end)
        return program(np.arange(7.0)[program.inputs[0].shard.index])

    assert on_threads(3, run_rank) == pytest.approx([3] * 3)


def test_a_program_compiles_once_for_each_shape_and_can_only_be_called():
    program = sphere.compile(LOSS, target="interpreter", shapes={"target": 2})
    for _ in range(3):
        program(np.ones((2, 4, 8)), np.ones((2, 4, 8)), np.array(1.0))
    assert program._find.cache_info().misses == 1
    for call, message in [
        (program.explain, "can only be called"),
        (lambda: program.outputs, "compile it with the option shapes"),
        (program, "'x' is missing"),
        (lambda: program(np.ones((4, 8))), "must be an array of 3 axes, but has 2"),
        (lambda: program(np.ones((1, 4, 9))), "<graph>:3:17: .*does not fit the given shape 1x4x9"),
        (lambda: program(np.ones((3, 4, 8))), r"<graph>:5:11: .*\(with x=3x4x8, target=2x4x8\)"),
    ]:
        with pytest.raises(sphere.Error, match=message):
            call()


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ("x", "must list arguments and their first extents"),
        ("x=-1", "but has 'x=-1'"),
        ("x=2,x=2", "gives 'x' twice"),
        ("x=2,targt=2", "did you mean 'target'"),
        ("x=2", "'target' is a 'tensor<.x4x8xf64>', so the option shapes must give its extents"),
        ("x=2,target=2,scale=1", "'scale' is a 'tensor<f64>', which does not fit"),
        (f"x={2**62},target=2", r"past the limit of 2\^44"),
    ],
)
def test_a_bad_option_is_refused(shapes, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.Program(LOSS.encode(), "<graph>", {"shapes": shapes})


def test_errors_quote_the_line_as_it_was_written():
    with pytest.raises(sphere.Error, match=r"(?s):5:10: .*decimal point.*arith.constant dense<2>"):
        sphere.compile(ROLLOUT.replace("<2.0>", "<2>"), shapes={"x": 2, "forcing": (4, 2)})


def run(tmp_path, words, **options):
    (tmp_path / "g.mlir").write_text(LOSS)
    command = [BUILD / "bin" / "sphere-run", "g.mlir", "--threads=1", *words.split()]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)


@pytest.mark.parametrize(("stored", "batch"), [((3, 4, 8), 3), ((4, 8), 1), ((1, 1, 2, 4, 8), 2)])
def test_sphere_run_takes_the_extents_of_its_files(tmp_path, stored, batch):
    np.save(tmp_path / "x.npy", np.ones(stored))
    np.save(tmp_path / "s.npy", np.array(4.0))
    exact = run(tmp_path, "--input x=x.npy --input target=x.npy --input scale=s.npy")
    assert ("loss: f64[] = 9\n" in exact.stdout, exact.stderr) == (True, "")
    drawn = run(tmp_path, "--input x=x.npy --random-inputs 1", check=True)
    assert f"'target' has no file, and is taken to be {batch}x4x8" in drawn.stderr


def test_sphere_run_takes_the_extents_of_its_weights(tmp_path):
    header = b'{"x": {"dtype": "F32", "shape": [5, 4, 8], "data_offsets": [0, 640]}}'
    (tmp_path / "w.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header + bytes(640)
    )
    drawn = run(tmp_path, "--weights w.safetensors --random-inputs 1", check=True)
    assert "'target' has no file, and is taken to be 5x4x8" in drawn.stderr


def test_sphere_run_without_files(tmp_path):
    assert "'x' has no file, and is taken to be 1x4x8" in run(tmp_path, "--explain").stderr
    assert "taken to be 6x4x8" in run(tmp_path, "--explain --shapes x=6", check=True).stderr
    assert run(tmp_path, "").stderr.startswith("sphere-run: error: input 'x' is missing")
    assert "cannot read 'no.npy' for input 'x'" in run(tmp_path, "--input x=no.npy").stderr
    assert "extents with --shapes" in run(tmp_path, "--input x=-", input="").stderr
