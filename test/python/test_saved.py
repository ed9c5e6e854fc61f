"""Programs that are compiled ahead of time give the numbers of the JIT, or are refused."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import sphere
from conftest import BUILD, ON_GPU, ROOT
from graphs import assert_close
from random_graph import make_sharded_graph
from saved_programs import (
    RUNTIME_HOST,
    change_entry,
    count_ranks,
    join_results,
    list_sections,
    name_arrays,
    read_about,
    run_by_host,
    run_on_threads,
)
from test_formats import FOLDERS, WITH_FIXED_EXTENTS, draw_typed_inputs

pytestmark = pytest.mark.filterwarnings("ignore:<graph>")

GRAPH = """
sphere.mesh @mesh <a = 1>
!t = tensor<6xf32>
func.func @f(%x: !t {sphere.sharding = #sphere.sharding<@mesh, [{a}]>},
             %w: !t {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) -> !t {
  %p = arith.mulf %x, %w : !t
  %y = math.tan %p : !t
  return %y : !t
}"""
X, W = np.arange(6, dtype=np.float32), np.full(6, 0.25, np.float32)
OTHER_RUNTIME = "0.0.9+0123456789ab"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sphere_run(*words, succeeds=True):
    done = subprocess.run([BUILD / "bin" / "sphere-run", *words], capture_output=True, text=True)
    assert done.returncode == (0 if succeeds else 1), done.stderr
    return done.stdout if succeeds else done.stderr


def refusal_of_runtime(ranks=1):
    done = subprocess.run([RUNTIME_HOST, "p.so", str(ranks)], capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


def assert_same_bits(got, expected):
    assert [array.tobytes() for array in got] == [array.tobytes() for array in expected]


def test_the_runtime_is_small_and_has_no_compiler():
    library = BUILD / "lib" / "libsphere-runtime.so"
    assert library.stat().st_size < 4e6
    assert not re.search(rb"4llvm|4mlir|libLLVM", library.read_bytes())


@pytest.mark.parametrize("seed", range(2001, 2017))
def test_the_runtime_gives_the_bits_of_the_jit(seed):
    graph, results = make_sharded_graph(seed)
    arrays = name_arrays(graph)
    # The terms of a partial sum that the test makes up would round differently.
    summed = [a.name[1:] for a, text in graph.argument_shardings.items() if "partial" in text]
    weights = [name for name in list(arrays)[seed % 2 :: 2] if name not in summed]
    source = graph.text(*dict.fromkeys(results))
    assert_same_bits(*run_by_host([RUNTIME_HOST], source, arrays, count_ranks(graph), weights))


@pytest.mark.slow
@pytest.mark.parametrize("folder", WITH_FIXED_EXTENTS, ids=lambda folder: folder.name)
def test_every_op_can_be_saved_with_all_its_arguments_as_weights(folder):
    for text in (folder / "ops.mlir").read_text().split("// -----\n"):
        source, arrays, ranks = draw_typed_inputs(text)
        got, expected = run_by_host([RUNTIME_HOST], source, arrays, ranks, list(arrays))
        for pair in zip(got, expected, strict=True):
            assert_close(*pair, 1e-6, text)


@pytest.mark.parametrize("seed", range(2001, 2004))
@pytest.mark.usefixtures("without_real_nvrtc")
def test_a_saved_cuda_program_gives_the_numbers_of_the_jit(seed):
    graph, results = make_sharded_graph(seed)
    source, arrays = graph.text(*dict.fromkeys(results)), name_arrays(graph)
    sphere.save(source, "p.so", target="cuda", weights=dict(list(arrays.items())[1:]))
    got, expected = (
        join_results(run_on_threads(count_ranks(graph), make, arrays))
        for make in (
            lambda end: sphere.load("p.so", communicator=end, transport="host"),
            lambda end: sphere.compile(source, target="cuda", communicator=end, transport="host"),
        )
    )
    for pair in zip(got, expected, strict=True):
        assert_close(*pair, 1e-5)


@pytest.mark.skipif(ON_GPU, reason="it needs a GPU of a known architecture")
def test_another_cuda_architecture_is_refused():
    sphere.save(GRAPH, "p.so", target="cuda", arch="sm_75", weights={"w": W})
    assert "compiled for GPUs of the architecture sm_75, but this one is" in refusal_of_runtime()
    assert_close(sphere.load("p.so", recompile=True, target="cpu")(X), np.tan(X * W), 1e-6)


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v2", "x86-64-v3"])
def test_older_processors_get_only_their_own_instructions(cpu):
    text = (FOLDERS[0] / "forecast.mlir").read_text()
    runs = run_by_host([RUNTIME_HOST], *draw_typed_inputs(text), cpu=cpu)
    for pair in zip(*runs, strict=True):
        assert_close(*pair, 1e-5)
    code = subprocess.check_output(["llvm-objdump", "-d", "p.so"], text=True)
    assert "<kernel0:" in code
    assert "%zmm" not in code
    assert ("%ymm" in code) == (cpu == "x86-64-v3")


def test_another_processor_is_refused_unless_the_graph_is_compiled_again():
    sphere.save(GRAPH, "p.so", cpu="neoverse-v2", weights={"w": W})
    message = "compiled for the processor neoverse-v2, which is aarch64, but this one is x86_64"
    assert message in refusal_of_runtime()
    with pytest.raises(sphere.Error, match=message):
        sphere.load("p.so")
    assert_close(sphere.load("p.so", recompile=True)(X), np.tan(X * W), 1e-6)
    sphere.save(GRAPH, "p.so", cpu="x86-64-v2")
    change_entry("p.so", "feature.0", "avx999")
    assert "the processor x86-64-v2, but this one lacks avx999;" in refusal_of_runtime()


def test_another_mesh_is_refused_unless_the_graph_is_compiled_again():
    sphere.save(GRAPH, "p.so", mesh={"a": 3}, weights={"w": W})
    assert "compiled for the 3 ranks of the mesh a=3, but 2 are running" in refusal_of_runtime(2)
    with pytest.raises(sphere.Error, match="but it was loaded without a communicator"):
        sphere.load("p.so")
    with pytest.raises(sphere.Error, match="not saved with mesh=a=1; the option recompile"):
        sphere.load("p.so", mesh={"a": 1})
    assert_close(sphere.load("p.so", recompile=True, mesh={"a": 1})(X), np.tan(X * W), 1e-6)


def test_ranks_with_other_weights_are_refused():
    for rank in range(2):
        sphere.save(GRAPH, f"{rank}.so", mesh={"a": 2}, weights={"w": W + rank})
    with pytest.raises(sphere.Error, match="rank 1: its graph, mesh, target or version"):
        run_on_threads(2, lambda end: sphere.load(f"{end.rank}.so", communicator=end), {})


def test_only_the_full_library_opens_another_version():
    sphere.save(GRAPH.replace("6x", "?x"), "p.so", shapes={"x": 6, "w": 6}, weights={"w": W})
    change_entry("p.so", "runtime", OTHER_RUNTIME)
    assert f"saved by sphere {OTHER_RUNTIME}, but this is the runtime of" in refusal_of_runtime()
    with pytest.warns(UserWarning, match="so its graph is compiled again"):
        assert_close(sphere.load("p.so")(X), np.tan(X * W), 1e-6)
    sphere_run("p.so", "--save", "p.so")
    assert read_about("p.so")["runtime"] != OTHER_RUNTIME
    assert_close(sphere.load("p.so")(X), np.tan(X * W), 1e-6)
    change_entry("p.so", "format", "2")
    with pytest.raises(sphere.Error, match="the format 2 of a later release"):
        sphere.load("p.so")


def test_the_stored_file_opens():
    """It has a derivative, open extents, a mesh and a weight, and is for Arm."""
    path = ROOT / "test" / "formats" / "saved-1" / "model.so"
    ranks = run_on_threads(
        2,
        lambda end: sphere.load(path, communicator=end, recompile=True),
        {"x": X, "grad_y": np.ones(6, np.float32)},
    )
    y, gradient = join_results(ranks)
    assert_close(y, np.tan(X * W), 1e-6)
    assert_close(gradient, W / np.cos(X * W) ** 2, 1e-6)


def test_a_file_that_is_cut_short_or_changed_is_refused():
    sphere.save(GRAPH, "whole.so", weights={"w": W})
    data = Path("whole.so").read_bytes()

    def check(content, message):
        Path("p.so").write_bytes(content)
        with pytest.raises(sphere.Error, match=f"cannot load 'p.so': it is {message}"):
            sphere.load("p.so")

    for length in [1, 4, 63, 64, *range(1 << 16, len(data), 97), len(data) - 1]:
        check(data[:length], f"cut short, at {length} bytes")
    check(b"", "empty")
    check(GRAPH.encode(), "not a saved program")
    check((BUILD / "lib" / "libsphere-runtime.so").read_bytes(), "not a saved program")
    for name in (".text", ".sphere.about", ".sphere.rank.0", ".sphere.weight.0"):
        changed = bytearray(data)
        changed[list_sections(data)[name].start + 3] ^= 1
        check(changed, f"damaged: the section {name} has changed")


def test_no_damage_to_the_headers_gives_a_wrong_number():
    sphere.save(GRAPH, "whole.so", weights={"w": W})
    data = Path("whole.so").read_bytes()
    expected = sphere.load("whole.so")(X)
    for place in [*range(120), *range(list_sections(data)[".sphere.weight.0"].stop, len(data))]:
        changed = bytearray(data)
        changed[place] ^= 0x41
        Path(f"{place}.so").write_bytes(changed)
        try:
            got = sphere.load(f"{place}.so")(X)
        except sphere.Error:
            continue
        assert (got == expected).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cpu": "znver44"}, "cpu must name a processor .* did you mean 'znver4'"),
        ({"cpu": "generic"}, "cpu must name a processor"),
        ({"arch": "sm_90"}, "the option arch is for the target cuda"),
        ({"target": "interpreter"}, "no machine code to save"),
        ({"weights": {"ww": W}}, "no argument for the weight 'ww'"),
        ({"weights": {"w": W[:3]}}, r"weight 'w' must be f32\[6\], but is f32\[3\]"),
        ({"weights": {"w": [1.0]}}, "weight 'w' must be a NumPy array"),
        ({"cpu": "neoverse-v2", "tune": True}, "the option tune must run the kernels"),
    ],
)
def test_a_failed_save_leaves_the_old_file(options, message):
    Path("p.so").write_text("old")
    with pytest.raises(sphere.Error, match=message):
        sphere.save(GRAPH, "p.so", **options)
    assert (os.listdir(), Path("p.so").read_text()) == (["p.so"], "old")


def test_equal_graphs_give_equal_files():
    graph, results = make_sharded_graph(2001)
    for name in ("a.so", "b.so"):
        sphere.save(graph.text(*dict.fromkeys(results)), name)
    assert Path("a.so").read_bytes() == Path("b.so").read_bytes()


def test_sphere_run_saves_weights_and_rolls_the_file_out():
    Path("g.mlir").write_text(GRAPH)
    save_file({"w": W.astype(np.float64)}, "w.safetensors")
    np.save("x", X)
    saving = ["g.mlir", "--mesh", "a=2", "--weights", "w.safetensors", "--cpu", "x86-64-v2"]
    told = sphere_run(*saving, "--feed", "y=x", "--save", "p.so")
    assert "wrote p.so for x86-64-v2 on the mesh a=2, with 1 weight; it takes (x)" in told
    sphere_run("p.so", "--input", "x=x.npy", "--steps", "2", "--feed", "y=x", "--output", "y=y.npy")
    assert_close(np.load("y.npy")[1], np.tan(np.tan(X * W) * W), 1e-6)
    assert "the weight w" in sphere_run("p.so", "--explain", "--rank", "1")
    optimise = [BUILD / "bin" / "sphere-opt", "g.mlir", "--sphere-pipeline", "-o", "rank.mlir"]
    subprocess.check_call(optimise)
    for words, message in [
        (["p.so", "--explain", "--rank", "2"], "but the option rank is 2"),
        (["p.so", "--emit-dir", "k"], "only the machine code of its kernels; add --recompile"),
        (["p.so", "--steps", "2", "--feed", "y=w"], "the graph has no argument 'w'"),
        (["rank.mlir", "--save", "q.so"], "already compiled, so it cannot be saved"),
        (["g.mlir", "--save", "g.mlir"], "--save would replace the graph"),
        ([*saving, "--save", "q.so", "--plot", "y.png"], "use --plot afterwards"),
        ([*saving, "--save", "q.so", "--feed", "y=w"], "so it cannot be saved as a weight"),
    ]:
        assert message in sphere_run(*words, succeeds=False)
    with pytest.raises(sphere.Error, match="if it is a saved program, load it"):
        sphere.compile(Path("p.so"))
