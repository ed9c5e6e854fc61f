"""sphere-run fills arguments from safetensors files."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from graphs import Graph, assert_close
from models import CLASSIFIER, draw_examples
from random_graph import random_mesh, random_sharding
from test_checkpoints import entry, pack, train
from test_sphere_run import run

SCALE = """
func.func @scale(%x: tensor<2x3xf32>, %weight: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = arith.mulf %x, %weight : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
"""
W = np.array([[0, 1, 2], [3, 4, 112]], np.float32)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.mlir").write_text(SCALE)
    np.save("x.npy", np.ones((2, 3)))


def read_back(shape, element, options=""):
    """Returns what the argument `w` gets from the file `w`."""
    tensor = f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"
    Path("g.mlir").write_text(f"func.func @f(%w: {tensor}) -> {tensor} {{ return %w : {tensor} }}")
    assert "read 1 weight from w\n" in run(f"g.mlir --weights w --output-dir . {options}")
    return np.load("w.npy")


@pytest.mark.parametrize(
    "stored", ["f4", "f2", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "?"]
)
def test_numbers_of_each_type_are_converted(stored):
    array = (W * (-1 if stored[0] in "fi" else 1)).astype(stored)
    save_file({"w": array}, "w")
    np.testing.assert_array_equal(read_back((1, 2, 3), "f64")[0], array)


@pytest.mark.parametrize(
    ("stored", "data"),
    [("BF16", b"\x80\x3f\x20\xc0"), ("F8_E4M3", b"\x38\xc2"), ("F8_E5M2", b"\x3c\xc1")],
)
@pytest.mark.parametrize("element", ["f32", "bf16", "f16"])
def test_types_that_numpy_lacks_are_read_unaligned(stored, data, element):
    Path("w").write_bytes(pack({"w": entry(stored, [2], 0, len(data))}, data))
    assert read_back((2,), element).tolist() == [1, -2.5]


def test_a_weight_is_rounded_once_and_keeps_what_is_not_finite():
    array = np.array([1 + 2**-11 + 2**-40, np.inf, np.nan, 65504])
    save_file({"w": array}, "w")
    np.testing.assert_array_equal(read_back((4,), "f16"), array.astype("f2"), strict=True)


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_complex_weights_come_whole_or_as_pairs(element):
    z = W + 1j * W[::-1]
    for stored in z, np.stack([z.real, z.imag], -1).astype("f8"):
        save_file({"w": stored}, "w")
        np.testing.assert_array_equal(read_back((2, 3), f"complex<{element}>"), z)


@pytest.mark.parametrize(("seed", "target"), [*((seed, "cpu") for seed in range(5)), (5, "cuda")])
def test_each_rank_gets_its_part(seed, target, without_real_nvrtc):
    """The first is longer than what is read at once."""
    rng = np.random.default_rng(seed)
    shape = (3, 301, 299) if seed == 0 else tuple(rng.integers(1, 8, 3).tolist())
    graph = Graph(np.float32)
    graph.mesh = random_mesh(rng)
    arguments = [graph.input(rng.normal(size=shape)) for _ in range(2)]
    graph.argument_shardings = {a: random_sharding(rng, graph.mesh, shape) for a in arguments}
    Path("g.mlir").write_text(graph.text(graph.map("arith.subf", *arguments)))
    save_file({"a0": graph.arrays[0]}, "first")
    save_file({"a1": graph.arrays[1].astype("f8")}, "second")
    run(f"g.mlir --weights first --weights second --output v0=y.npy --target {target}")
    np.testing.assert_array_equal(np.load("y.npy"), graph.arrays[0] - graph.arrays[1])


def test_a_checkpoint_of_the_trainer_is_read_and_checked():
    trainer = train(3)
    trainer.save("c")
    Path("g.mlir").write_text(CLASSIFIER)
    command = "g.mlir --weights c --output-dir out"
    for name, array in zip(("x", "labels"), draw_examples(3), strict=True):
        np.save(name, array)
        command += f" --input {name}={name}.npy"
    assert "warning" not in run(command, stderr_too=True)
    assert_close(np.load("out/loss.npy"), trainer.step(*draw_examples(3))[0], 1e-12)
    content = Path("c").read_bytes()
    Path("c").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert "weights in 'c': it is corrupt: its tensors do not match" in run(command, False)


def test_a_file_of_weights_is_no_input():
    save_file({"x": W}, "w.safetensors")
    assert "reads with --weights" in run("g.mlir --random-inputs 0 --input x=w.safetensors", False)


def test_tensors_that_fill_nothing_give_a_warning():
    save_file({"Weight": W, "Bias": W, "x": W}, "w")
    assert (
        "warning: the graph has no input for the tensor 'Weight' in 'w', nor for 1 more; "
        "did you mean 'weight'?\n"
    ) in run("g.mlir --weights w --random-inputs 0", stderr_too=True)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({}, "", "input 'weight' is missing; it has no --input, and is not in 'w'\n"),
        ({"module.weight": W}, "", "is not in 'w'; did you mean 'module.weight'?"),
        (
            {"weight": W.T.copy()},
            "",
            "'weight' in 'w': its shape is 3x2, but the graph expects f32",
        ),
        ({"weight": W * 1j}, "", "it is complex, but the graph expects real numbers"),
        ({"weight": W * np.float64(1e300)}, "", "holds 1.00E+300, which is too large for f32"),
        ({"weight": W, "x": W}, "", "input 'x' is given twice, by --input and in 'w'"),
        ({"weight": W}, "--weights ./w", "input 'weight' is given twice, in 'w' and in './w'"),
        ({"weight": W}, "--fill weight=0", "--fill is given for 'weight'"),
        ({}, "--weights absent", "cannot read the weights in 'absent': No such file"),
        ({}, "--weights .", "cannot read the weights in '.': Is a directory"),
        ({}, "--weights x.npy", "it is corrupt, or no safetensors file"),
        (b"", "", "it is cut short"),
        (pack({"weight": entry("F32", [2, 3], 0, 24)}, bytes(20)), "", "it is cut short"),
        (pack({"weight": entry("F32", [2, 3], 0, 20)}, bytes(20)), "", "do not match its shape"),
        (pack(b"{weight"), "", "its header is not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(content, options, message):
    if isinstance(content, bytes):
        Path("w").write_bytes(content)
    else:
        save_file(content, "w")
    assert message in run(f"g.mlir --input x=x.npy --weights w --output y=y.npy {options}", False)
    assert not Path("y.npy").exists()
