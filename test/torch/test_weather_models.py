"""The example models, with all their blocks, beside the same code on torch-harmonics."""

import functools
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from agreement import Case, find_largest_difference
from conftest import BUILD, ROOT
from sphere.torch._capture.backend import _compile_with
from weather import ALL_MODELS, export_graph

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module", params=ALL_MODELS)
def case(request):
    return Case.draw(request.param, "tiny", batch=2)


@pytest.fixture(scope="module")
def expected(case):
    return case.differentiate(case.peer)


def check(results, expected):
    assert results.keys() == expected.keys()
    difference, name = find_largest_difference(results, expected)
    assert difference <= 1e-4, name


def test_eager_layers_agree(case, expected):
    check(case.differentiate(case.model), expected)


def test_the_back_end_agrees_with_one_graph_each_way(case, expected):
    report = []
    backend = functools.partial(_compile_with, report)
    check(case.differentiate(torch.compile(case.model, backend=backend)), expected)
    kinds = re.findall(r"^ *(\w+)", "\n".join(report), re.MULTILINE)
    assert kinds == ["forward", "sphere", "backward", "sphere"]


@pytest.mark.slow
def test_the_exported_graph_agrees_on_a_mesh(case, expected):
    check(case.differentiate_on_mesh(2, 2), expected)


def test_the_full_fourcastnet3_has_its_layers_and_no_dead_op():
    text = export_graph("fcn3", "full").text()
    for op, weight, count in [
        ("spectral_conv", "1x677x677x360xcomplex<f32>", 2),
        ("disco_conv", "677x677x9xf32", 8),
        ("linear", "1354x677xf32", 10),
        ("linear", "641x1354xf32", 10),
    ]:
        assert len(re.findall(rf"sphere\.{op} .*tensor<{weight}>", text)) == count
    names = re.findall(r"%\w+", text)
    assert all(names.count(name) > 1 for name in set(names))


@pytest.mark.slow
def test_the_command_writes_a_graph_that_runs_on_random_weights(tmp_path):
    graph = tmp_path / "fcn3.mlir"
    command = [ROOT / "examples" / "weather" / "weather.py", "fcn3", graph, "--size", "tiny"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.check_call([sys.executable, *command], env=environment)
    options = ["--mesh", "polar=2", "--random-inputs", "0", "--output-dir", tmp_path]
    subprocess.check_call([BUILD / "bin" / "sphere-run", graph, *options])
    output = np.load(tmp_path / "output0.npy")
    assert output.shape == (1, 17, 17, 32)
    assert 0 < np.abs(output).max() < 1e6
