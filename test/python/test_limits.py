"""What is too large is refused with an estimate, and can still be planned."""

import re
import resource
from pathlib import Path

import pytest

import sphere
from test_faults import limit, start_python
from test_sphere_run import run

FULL_SIZE = """
#era5 = #sphere.grid<equiangular, 721 x 1440>
!x = tensor<64x677x721x1440xf32>
!w = tensor<677x677x9xf32>
sphere.mesh @mesh <batch = 64, polar = 8, azimuth = 4>
func.func @f(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{batch}, {}, {polar}, {azimuth}]>},
             %w: !w) -> !x {
  %y = sphere.disco_conv %x, %w from #era5 to #era5 basis <morlet, 3 x 3> cutoff 0.01 : !x, !w -> !x
  return %y : !x
}
"""
ONE_GIGABYTE = {"preexec_fn": limit(resource.RLIMIT_AS, 10**9)}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_planning_needs_none_of_the_memory_that_a_run_does():
    Path("g.mlir").write_text(FULL_SIZE)
    assert "rank 0 of 2048" in run("g.mlir --derive vjp --explain", **ONE_GIGABYTE)
    error = run("g.mlir --random-inputs 0", succeeds=False, **ONE_GIGABYTE)
    assert "inputs and outputs needs 360 GB of memory, but " in error


def test_a_host_is_refused_before_a_table_is_built():
    side = "<equiangular, 1024 x 2048>"
    text = f"""func.func @f(%x: tensor<1024x2048xf32>) -> tensor<1024x1024xcomplex<f32>> {{
      %y = sphere.sht %x on {side} lmax 1024 mmax 1024 functions table
          : tensor<1024x2048xf32> -> tensor<1024x1024xcomplex<f32>>
      return %y : tensor<1024x1024xcomplex<f32>>
    }}"""
    Path("g.mlir").write_text(text)
    code = """
import resource
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 3 * 10**8,) * 2)
sphere.compile("g.mlir")
"""
    printed = start_python(code).communicate()[0]
    assert re.search(r"the graph needs \S+ .B of memory, but the address space .* avail", printed)


def test_ranks_that_fit_alone_are_refused_together():
    """Each holds all of a tensor that takes 1/32 of the memory. No input is given to fill it."""
    sizes = dict(re.findall(r"(\w+): +(\d+) kB", Path("/proc/meminfo").read_text()))
    elements = (int(sizes["MemTotal"]) + int(sizes["SwapTotal"])) * 1024 // 4 // 32
    Path("g.mlir").write_text(
        f"sphere.mesh @mesh <a = 40>\nfunc.func @f(%x: tensor<{elements}xf32>) {{ return }}"
    )
    error = run("g.mlir", succeeds=False)
    assert re.search(r"40 ranks together need \S+ .B of memory, but .* available", error)


def test_the_sum_of_all_tensors_has_a_limit():
    huge = f"tensor<{2**44}xf64>"
    arguments = ", ".join(f"%x{i}: {huge}" for i in range(1025))
    with pytest.raises(sphere.Error, match=r"1:1: error: .* together are past the limit of 2\^54"):
        sphere.compile(f"func.func @f({arguments}) {{ return }}")
