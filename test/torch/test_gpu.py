"""What the layers do on a GPU, as far as that shows without one."""

import json
import subprocess
import sys

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import sphere
import sphere.torch as th
from conftest import ROOT, STAND_INS
from sphere.torch import _compiled, _op
from sphere.torch._formula import find_root, find_switch, write_derivative
from sphere.torch._settings import find_settings

GPU = torch.device("cuda", 0)


@pytest.fixture
def autocast():
    """`torch.autocast` refuses to start without a GPU."""
    yield lambda is_on: torch.set_autocast_enabled("cuda", is_on)
    torch.set_autocast_enabled("cuda", False)


def test_a_transform_under_autocast_takes_tensor_cores_in_both_passes(autocast, monkeypatch):
    formulas, layer = [], th.RealSHT(8, 16, grid="lobatto")
    for name in ("_op", "_call_directly"):
        monkeypatch.setattr(_op, name, lambda formula, _, x: formulas.append(formula) or x)
    with FakeTensorMode():
        for is_on in (False, True, False):
            autocast(is_on)
            layer(torch.empty(2, 8, 16, device=GPU))
    gradient = write_derivative("pull", formulas[1], 1, (0,))
    precisions = [find_settings(GPU, [find_switch(f)]).precision for f in [*formulas, gradient]]
    assert precisions == ["full", "tf32", "full", "tf32"]
    assert find_root(gradient) == find_root(formulas[0])


def test_pytorch_gives_up_its_idle_memory_before_a_compile_fails(monkeypatch):
    events = []

    def fail(*_):
        events.append("compile")
        raise sphere.Error("out of device memory: the tables")

    monkeypatch.setattr(_compiled, "Program", fail)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: events.append("free"))
    graph = sphere.Graph()
    graph.output("y", graph.input("x", (1,), "float32"))
    with pytest.raises(sphere.Error, match="out of device memory"):
        _compiled.Compiled(graph, GPU, find_settings(GPU))
    assert events == ["compile", "free", "compile"]


@pytest.mark.skipif(not STAND_INS.is_dir(), reason="the stand-ins for CUDA need its toolkit")
@pytest.mark.usefixtures("without_real_nvrtc")
def test_the_parts_of_the_gpu_check_that_need_pytorch(tmp_path, monkeypatch):
    folders = ["python", "tools/gpu_check", "examples/weather"]
    monkeypatch.setenv("PYTHONPATH", ":".join(str(ROOT / folder) for folder in folders))
    parts = ["--part=torch", "--part=bench", "--part=model"]
    command = [sys.executable, "-m", "check", "--small", "--seconds=3000", *parts]
    subprocess.check_call(command, cwd=tmp_path)
    records = json.loads((tmp_path / "gpu-check.json").read_text())["records"]
    assert [each["name"] for each in records if each["status"] != "ok"] == ["a captured graph"]
    rivals = [each for each in records if "difference" in each]
    assert len(rivals) == 18
    for each in rivals:
        assert each["difference"] < (3e-2 if each["name"].startswith("wide_") else 1e-3)
