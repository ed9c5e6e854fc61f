"""Constants whose numbers are a `dense_resource`."""

import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD

ELEMENTS = {"f16": "f2", "f32": "f4", "f64": "f8", "complex<f32>": "c8", "complex<f64>": "c16"}


def write_graph(element, weights):
    """Two constants share one blob, and the graph returns their sum."""
    tensor = f"tensor<{weights.size}x{element}>"
    return f"""
      func.func @f() -> {tensor} {{
        %a = arith.constant dense_resource<w> : {tensor}
        %b = arith.constant dense_resource<w> : {tensor}
        %y = sphere.add %a, %b : {tensor}
        return %y : {tensor}
      }}
      {{-# dialect_resources: {{ builtin: {{ w: "0x08000000{weights.tobytes().hex()}" }} }} #-}}"""


@pytest.mark.parametrize("element", ELEMENTS)
def test_the_numbers_arrive_and_survive_printing(element, tmp_path):
    weights = np.arange(150) * (1 + 0.5j if "complex" in element else 1) / 8
    weights = weights.astype(ELEMENTS[element])
    source = write_graph(element, weights)
    for target in ("cpu", "interpreter"):
        assert np.array_equal(sphere.compile(source, target=target)(), 2 * weights)
    for flags in ([], ["--emit-bytecode"]):
        command = [BUILD / "bin" / "sphere-opt", "-o", tmp_path / "printed", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        assert np.array_equal(sphere.compile(tmp_path / "printed")(), 2 * weights)


@pytest.mark.usefixtures("without_real_nvrtc")
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_the_cache_does_not_confuse_blobs_of_one_name(target):
    for weights in np.float32([[1, 2, 3], [4, 5, 6], [7, 7, 7], [8, 8, 8]]):
        program = sphere.compile(write_graph("f32", weights), target=target)
        assert np.array_equal(program(), 2 * weights)


def test_a_mask_has_a_byte_for_each_element():
    source = """
      func.func @f() -> tensor<3xf32> {
        %mask = arith.constant dense_resource<m> : tensor<3xi1>
        %y = arith.uitofp %mask : tensor<3xi1> to tensor<3xf32>
        return %y : tensor<3xf32>
      }
      {-# dialect_resources: { builtin: { m: "0x01000000010001" } } #-}"""
    assert sphere.compile(source)().tolist() == [1, 0, 1]
