"""The examples and the manual are true."""

import os
import re
import subprocess
import sys

import pytest

import sphere
from conftest import BUILD, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GRAPHS = [
    pytest.param(text, id=f"{page.name}-{index}")
    for page in PAGES
    for index, text in enumerate(re.findall(r"```mlir\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ([BUILD / "bin" / "example-mean"], "mean 0.333333333"),
        ([BUILD / "bin" / "example-layer"], "tanh(0.5) = 0.462117"),
        ([sys.executable, ROOT / "examples" / "refine.py"], "[90.   78.75 67.5 ]"),
        ([sys.executable, ROOT / "examples" / "spectrum.py"], "360    0.011352\n"),
    ],
)
def test_examples(command, expected):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    assert expected in subprocess.check_output(command, text=True, env=environment)


@pytest.mark.parametrize("name", ["ops.md", "passes.md"])
def test_the_reference_is_current(name):
    generated = (BUILD / "docs" / name).read_text()
    assert (ROOT / "docs" / name).read_text() == generated, "run 'make docs'"


def test_the_chart_is_current():
    drawn = subprocess.check_output([sys.executable, ROOT / "bench" / "chart.py"], text=True)
    assert (ROOT / "docs" / "speed.svg").read_text() == drawn, "run 'make docs'"


@pytest.mark.parametrize("text", GRAPHS)
def test_each_graph_of_the_manual_compiles(text):
    command = [BUILD / "bin" / "sphere-run", "-", "--explain"]
    assert "output " in subprocess.check_output(command, input=text, text=True)
    if "sphere.mesh" not in text:
        assert sphere.compile(text).outputs


@pytest.mark.parametrize(
    "path", sorted((ROOT / "bench" / "graphs").iterdir()), ids=lambda p: p.stem
)
def test_no_benchmark_stores_an_intermediate_field(path):
    """A round trip on the sphere stores the half spectra of its rings, before and after, and a mix
    between them a third. K-FAC stores its padded input, and the parts of a factor."""
    plan = subprocess.check_output([BUILD / "bin" / "sphere-run", path, "--explain"], text=True)
    spectra = {"sht_roundtrip": "133 MB", "sht_large": "134 MB", "global_block": "199 MB"}
    spectra["kfac_conv"] = "39.5 MB"
    assert re.search(rf"arena ({spectra.get(path.stem, '[0-9.]+ k?B')}),", plan)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "(32, 180, 360) target: cpu"),
        ("docs/reference/files.md", "Grid(kind='legendre_gauss', nlat=90, nlon=180)"),
        ("docs/reference/gradients.md", "(2, 4, 4)"),
        ("docs/reference/hosts.md", "(3,) module"),
        ("docs/reference/kfac.md", "K-FAC of w: disco_conv, groups 1, A of order 8"),
    ],
)
def test_the_example_of_a_page_runs(page, printed, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.startswith(printed)
