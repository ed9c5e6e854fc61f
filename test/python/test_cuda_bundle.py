"""The bundle for a machine with a GPU, run here on the stand-ins."""

import subprocess
import sys

import pytest

from conftest import BUILD, ROOT
from reference import needs_reference

SMALL = """func.func @f(%x: tensor<5xf32>) -> tensor<5xf32> {
  %y = math.tanh %x : tensor<5xf32>
  return %y : tensor<5xf32>
}"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "gpu-check.pyz"
    pack = ROOT / "tools" / "gpu_check" / "pack.py"
    subprocess.check_call([sys.executable, pack, BUILD / "lib" / "libsphere.so", path])
    assert path.stat().st_size < 50e6
    return path


def run(bundle, *words):
    command = [sys.executable, bundle, *words]
    return subprocess.run(command, cwd=bundle.parent, capture_output=True, text=True)


@needs_reference
@pytest.mark.slow
def test_it_runs_each_part_and_reports(bundle, monkeypatch):
    (bundle.parent / "small.mlir").write_text(SMALL)
    sanitizer = bundle.parent / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\ntool=$2; shift 6; "$@"; test $tool != racecheck\n')
    sanitizer.chmod(0o755)
    monkeypatch.setenv("PATH", str(bundle.parent), prepend=":")
    done = run(bundle, "-k", "test_quadrature or zero_triangle", "small.mlir")
    report = [line.split() for line in done.stdout.split("Report\n")[1].splitlines()]
    assert {name: verdict for name, verdict, *_ in report[:7]} == {
        **dict.fromkeys(["device", "reference", "kernels", "memcheck", "synccheck", "bench"], "ok"),
        "racecheck": "FAILED",
    }
    assert [" ".join(line[:-2]) for line in report[8:]] == [
        "small full",
        "small tf32",
        "small, training full",
        "small, training tf32",
    ]
    assert done.returncode == 1


@pytest.mark.slow
def test_without_a_gpu_it_says_why(bundle, monkeypatch):
    monkeypatch.setenv("SPHERE_STAND_IN_DEVICES", "0")
    done = run(bundle)
    assert "FAILED  the CUDA driver does not start" in done.stdout
    assert done.returncode == 1
