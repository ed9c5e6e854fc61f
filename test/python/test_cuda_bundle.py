"""The check of a GPU and its bundle, rehearsed on the stand-ins."""

import argparse
import json
import signal
import subprocess
import sys
import time

import pytest

from conftest import BUILD, ROOT
from reference import needs_reference
from sphere._gpu_check.runner import Part, run_parts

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
    command = [sys.executable, bundle, "--small", *words]
    done = subprocess.run(command, cwd=bundle.parent, capture_output=True, text=True)
    return done, json.loads((bundle.parent / "gpu-check.json").read_text())


def list_records(report, status):
    return [(r["part"], r["name"]) for r in report["records"] if r["status"] == status]


@needs_reference
@pytest.mark.slow
@pytest.mark.usefixtures("without_real_nvrtc")
def test_it_runs_each_part_and_reports(bundle, monkeypatch):
    """There is no PyTorch here. `test/torch` rehearses the parts that need it."""
    (bundle.parent / "small.mlir").write_text(SMALL)
    sanitizer = bundle.parent / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\ntool=$2; shift 6; "$@"; test $tool != racecheck\n')
    sanitizer.chmod(0o755)
    monkeypatch.setenv("PATH", str(bundle.parent), prepend=":")
    done, report = run(
        bundle, "--seconds", "3000", "-k", "test_quadrature or zero_triangle", "small.mlir"
    )
    assert (done.returncode, report["verdict"]) == (1, "FAILED")
    assert list_records(report, "FAILED") == [("sanitizer", "racecheck"), ("sanitizer", "process")]
    assert ("torch", "PyTorch") in list_records(report, "skipped")
    passed = list_records(report, "ok")
    parts = ["smoke", "bench", "reference", "kernels", "sanitizer"]
    assert list(dict(passed)) == parts
    timed = [record for record in report["records"] if record["part"] == "bench"]
    assert [record["precision_of_products"] for record in timed] == ["full", "tf32"] * 2
    assert all(record["ms"] > 0 and record["steps"][0]["ms"] > 0 for record in timed)


@pytest.mark.slow
def test_without_a_gpu_it_says_why_and_stops(bundle, monkeypatch):
    monkeypatch.setenv("SPHERE_STAND_IN_DEVICES", "0")
    done, report = run(bundle)
    assert "device: the CUDA driver does not start" in done.stdout
    assert (done.returncode, len(report["records"])) == (1, 1)


def test_a_part_that_hangs_or_crashes_loses_nothing_and_holds_nobody_up(tmp_path):
    def make_part(name, end, is_long=False):
        line = json.dumps({"name": "first", "status": "ok", "text": ""})
        return Part(name, 1, [["sh", "-c", f"echo '@record {line}'; {end}"]], is_long)

    parts = [
        make_part("hangs", "sleep 600 & wait"),
        make_part("long", "sleep 600", True),
        make_part("crashes", "echo last words; kill -SEGV $$"),
        make_part("works", "true"),
    ]
    path, start = tmp_path / "report.json", time.monotonic()
    assert run_parts(parts, argparse.Namespace(part=None, report=path, seconds=8)) == 1
    assert time.monotonic() - start < 300
    report = json.loads(path.read_text())
    assert list_records(report, "ok") == [(part.name, "first") for part in parts]
    assert list_records(report, "FAILED") == [("hangs", "time-out"), ("crashes", "process")]
    assert list_records(report, "unfinished") == [("long", "time-out")]
    assert "last words" in path.read_text()


def test_ctrl_c_stops_the_running_part_and_keeps_its_records(tmp_path):
    line = json.dumps({"name": "first", "status": "ok", "text": ""})
    script = f"echo '@record {line}'; sleep 1; kill -INT $PPID; sleep 30; touch {tmp_path}/late"
    arguments = argparse.Namespace(part=None, report=tmp_path / "report.json", seconds=600)
    # A job that a shell has started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_parts([Part("slow", 1, [["sh", "-c", script]])], arguments)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not (tmp_path / "late").exists()
    report = json.loads(arguments.report.read_text())
    assert report["verdict"] == "unfinished"
    assert list_records(report, "ok") == [("slow", "first")]
