"""What NVRTC makes of the benchmarks' kernels, and how much memory they move."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import BUILD, ROOT

BENCHMARKS = {path.stem: path for path in sorted((ROOT / "bench").glob("*graphs/*.mlir"))}
PRECISIONS = ["full", "tf32", "bf16"]
# Each graph takes its turn with one precision, or with SPHERE_ALL_PRECISIONS=1 has all three.
CASES = [
    (name, precision)
    for i, name in enumerate(BENCHMARKS)
    for precision in PRECISIONS
    if precision == PRECISIONS[i % 3] or os.environ.get("SPHERE_ALL_PRECISIONS")
]
ON_TENSOR_CORES = ["disco_local", "disco_published_64", "sht_roundtrip", "so3_roundtrip"]
UNITS = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def run(graph, *words, **settings):
    command = [BUILD / "bin" / "sphere-run", graph, "--target", "cuda", *words]
    return subprocess.check_output(command, text=True, env=os.environ | settings)


def list_flags(name, precision):
    return ["--precision", precision, *(["--derive", "vjp"] if name.startswith("wide_") else [])]


def emit(graph, folder, *words):
    """By the real NVRTC. Returns the source, the PTX and the log of each kernel."""
    run(graph, "--emit-dir", folder, *words, SPHERE_CUDA_LIBRARY_PATH="")
    sources = sorted(folder.glob("kernel*.cu"))
    assert sources
    return [
        [path.with_suffix(end).read_text() for end in (".cu", ".ptx", ".log")] for path in sources
    ]


def assert_no_spills(kernels):
    for _, _, log in kernels:
        assert " 0 bytes stack frame, 0 bytes spill stores" in log


@pytest.mark.parametrize(("name", "precision"), CASES)
def test_benchmark_kernels_keep_to_registers(name, precision, tmp_path):
    kernels = emit(BENCHMARKS[name], tmp_path, *list_flags(name, precision))
    assert_no_spills(kernels)
    for source, ptx, _ in kernels:
        assert ".target sm_90" in ptx
        assert not re.search(r"\b(atom|red)\.", ptx)
        if precision == "full":
            assert "mma." not in ptx
        elif name in ON_TENSOR_CORES and "kPrecision" in source:
            # A transform's table keeps more bits than bf16 has.
            factors = "tf32" if "Wigner" in source else precision
            assert re.search(rf"mma\.sync\.aligned\.m16n8k\d+\.row\.col\.f32\.{factors}", ptx)


@pytest.mark.parametrize(("name", "precision"), CASES)
@pytest.mark.slow
def test_benchmark_kernels_are_coalesced(name, precision, tmp_path):
    """The log has the cache lines of a mean request, for each large tensor of each launch."""
    settings = {"SPHERE_STAND_IN_LINES": str(tmp_path / "log"), "SPHERE_STAND_IN_REAL_NVRTC": "0"}
    run(BENCHMARKS[name], "--random-inputs", "0", *list_flags(name, precision), **settings)
    lines = sorted(map(float, re.findall(r":([\d.]+)", (tmp_path / "log").read_text())))
    # One kernel of K-FAC reads only the columns at the seam, which are far apart.
    if name == "kfac_conv":
        assert lines.pop() < 6.1
    assert lines or name in ("disco_small", "sht_small", "sht_small_128")
    assert max(lines, default=1) <= 4


@pytest.mark.parametrize("name", ["disco_published_64", "disco_depthwise", "attention_heads"])
def test_the_backward_pass_keeps_to_registers(name, tmp_path):
    kernels = emit(BENCHMARKS[name], tmp_path, "--derive", "backward", "--precision", "tf32")
    assert_no_spills(kernels)
    template = "DiscoOuter.cuh" if name.startswith("disco") else "Attend.cuh"
    assert any(template in source and "mma.sync" in ptx for source, ptx, _ in kernels)


def test_the_narrow_stencil_keeps_bf16_in_shared_memory_and_copies_its_weights_ahead(tmp_path):
    kernels = emit(BENCHMARKS["disco_published_64"], tmp_path, "--precision", "bf16")
    (ptx,) = (ptx for source, ptx, _ in kernels if "DiscoWide" in source)
    assert "ldmatrix" in ptx
    assert "cp.async" in ptx


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_100"])
@pytest.mark.parametrize("name", ["disco_local", "sht_roundtrip", "resample"])
def test_other_architectures(name, arch, tmp_path):
    options = ["--arch", arch, "--precision", "tf32", "--mesh", "polar=2"]
    kernels = emit(BENCHMARKS[name], tmp_path, *options)
    assert all(f".target {arch}" in ptx for _, ptx, _ in kernels)
    assert any("mma." in ptx for _, ptx, _ in kernels) == (arch != "sm_75" and name != "resample")


def test_nvrtc_takes_its_builtins_from_its_own_folder(tmp_path):
    """The loader would find none, or on this machine those of the toolkit."""
    found = re.search(r"SPHERE_REAL_NVRTC:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())
    for library in Path(found[1]).parent.glob("libnvrtc*.so.*"):
        (tmp_path / library.name).symlink_to(library)
    settings = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
    words = ["--emit-dir", tmp_path / "kernels"]
    run(BENCHMARKS["resample"], *words, SPHERE_CUDA_LIBRARY_PATH=str(tmp_path), **settings)
    log = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
    assert re.findall(r"calling init: (.*)/libnvrtc-builtins", log) == [str(tmp_path)]


def test_a_tensor_past_32_bit_indices_compiles(tmp_path):
    text = BENCHMARKS["disco_local"].read_text().replace("1x64x360", "300x64x360")
    (tmp_path / "large.mlir").write_text(text)
    kernels = emit(tmp_path / "large.mlir", tmp_path)
    (source,) = (source for source, _, _ in kernels if "Target<float, 4990464000>" in source)
    assert "using Index = long long" in source


# The two larger layers of attention take long, and run the same template as the others.
UNCOUNTED = ("wide_", "kfac_", "attention_down", "attention_heads")


@pytest.mark.parametrize("name", [name for name in BENCHMARKS if not name.startswith(UNCOUNTED)])
@pytest.mark.slow
def test_traffic_is_within_twice_the_cost_model(name, tmp_path):
    """Each kernel at its full size. One that moves less than a megabyte is judged with the rest."""
    plan = run(BENCHMARKS[name], "--explain")
    steps = re.findall(r"step \d+, kernel.*?([\d.]+) (\w?)B moved", plan, re.DOTALL)
    predicted = [float(amount) * UNITS[unit] for amount, unit in steps]
    log = tmp_path / "traffic"
    settings = {"SPHERE_STAND_IN_TRAFFIC": str(log), "SPHERE_STAND_IN_REAL_NVRTC": "0"}
    run(BENCHMARKS[name], "--random-inputs", "0", **settings)
    counted = list(map(int, log.read_text().split()))
    print(name, [f"{a / b:.2f}" for a, b in zip(counted, predicted, strict=True)])
    for got, expected in [*zip(counted, predicted, strict=True), (sum(counted), sum(predicted))]:
        assert expected < 1e6 or expected / 2 < got < 2 * expected


@pytest.mark.parametrize(("element", "factors"), [("bf16", "bf16"), ("f16", "tf32")])
def test_16_bits_move_in_wide_packs_and_take_tensor_cores(element, factors, tmp_path):
    x, w = f"tensor<24x8192x{element}>", f"tensor<24x24x{element}>"
    (tmp_path / "graph.mlir").write_text(
        f"""func.func @f(%x: {x}, %w: {w}) -> ({x}, {x}) {{
              %y = sphere.linear %x, %w axis 0 : {x}, {w} -> {x}
              %z = math.tanh %x : {x}
              return %y, %z : {x}, {x}
            }}"""
    )
    product, elementwise = kernels = emit(tmp_path / "graph.mlir", tmp_path)
    assert_no_spills(kernels)
    assert re.search(rf"mma\.sync\.aligned\.m16n8k\d+\.row\.col\.f32\.{factors}", product[1])
    for access in ("ld", "st"):
        assert re.search(access + r"\.global(\.nc)?\.(v4\.[fbu]32|v2\.[fbu]64)", elementwise[1])
