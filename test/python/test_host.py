"""The Python interface."""

import copy
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sphere
from conftest import BUILD
from graphs import Graph, Grid

SUBTRACT = """
func.func @subtract(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %difference = arith.subf %a, %b : tensor<2x3xf32>
  return %difference : tensor<2x3xf32>
}
"""
A = np.arange(6, dtype=np.float32).reshape(2, 3)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture(scope="module")
def subtract():
    return sphere.compile(SUBTRACT)


def test_arguments_go_by_position_or_by_name(subtract):
    assert subtract.outputs == (sphere.TensorInfo("difference", (2, 3), np.dtype("float32")),)
    for result in (subtract(3 * A, A), subtract(3 * A, b=A), subtract(b=A, a=3 * A)):
        np.testing.assert_array_equal(result, 2 * A)


@pytest.mark.parametrize(
    "array", [OnlyDLPack(A), np.asfortranarray(A), A.astype(">f4"), A.repeat(2, axis=1)[:, ::2]]
)
def test_any_layout_of_the_right_type_is_read(subtract, array):
    np.testing.assert_array_equal(subtract(array, np.zeros_like(A)), A)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((A,), r"takes \(a, b\), but got 1 by position"),
        ((A, A.T), r"input 'b' must be f32\[2, 3\], but is f32\[3, 2\]"),
        ((A, A.astype(float)), "input 'b' must hold float32, but holds float64"),
        ((A, A.tolist()), "input 'b' must be a NumPy array or a DLPack tensor"),
        ((A, np.ma.masked_less(A, 1)), "input 'b' has masked values"),
    ],
)
def test_wrong_arguments_are_refused(subtract, arguments, message):
    with pytest.raises(sphere.Error, match=message):
        subtract(*arguments)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SUBTRACT.replace("%a, %b :", "%a, %c :"), {}, "<graph>:3:32: error: use of undeclared"),
        ("", {}, "has no func.func"),
        pytest.param("#a = " + "[" * 10**5, {}, "<graph>:1:1: error: brackets nest", id="nested"),
        ("absent.mlir", {}, "cannot read 'absent.mlir': No such file"),
        (SUBTRACT + SUBTRACT.replace("@subtract", "@twin"), {}, "choose one of: subtract, twin"),
        (SUBTRACT, {"function": "add"}, "no function is named 'add'"),
        (SUBTRACT, {"threads": 0}, "threads must be a whole number from 1 to 1024"),
        (SUBTRACT, {"target": "tpu"}, "no target 'tpu'"),
    ],
)
def test_wrong_graphs_and_options_are_refused(source, options, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.compile(source, **options)


def test_a_program_is_not_copied(subtract):
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(subtract)


def test_threads_share_one_program():
    rng = np.random.default_rng(0)
    graph, grid = Graph(np.float32), Grid("legendre_gauss", 45, 90)
    x, weight = graph.input(np.zeros((8, *grid.shape))), graph.input(rng.normal(size=(8, 8, 9)))
    for _ in range(2):
        x = graph.disco(x, weight, None, grid, grid, "basis <harmonic, 3> cutoff 0.2")
    program = sphere.compile(graph.text(x), threads=2)
    fields = rng.standard_normal((32, 8, *grid.shape), np.float32)
    expected = [program(field, graph.arrays[1]) for field in fields]
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda field: program(field, graph.arrays[1]), fields))
    np.testing.assert_array_equal(got, expected)


def test_the_library_exports_only_its_interface():
    library = BUILD / "lib" / "libsphere.so"
    symbols = subprocess.check_output(["llvm-nm", "-DUj", library], text=True).split()
    assert "sphere_compile" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("sphere_")] == []
    needed = subprocess.check_output(
        ["llvm-readelf", "--needed-libs", os.fspath(library)], text=True
    )
    assert not any(name in needed for name in ("libstdc++", "LLVM", "MLIR", "omp"))
