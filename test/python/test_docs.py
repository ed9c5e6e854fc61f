"""The examples and the manual are true."""

import os
import re
import subprocess
import sys

import pytest

import manual
import sphere
from conftest import BUILD, ROOT

GRAPHS = [
    pytest.param(block["body"], id=f"{manual.name_page(page)}-{index}")
    for page in manual.PAGES
    for index, block in enumerate(manual.list_blocks(page))
    if block["language"] == "mlir" and not block["file"]
]
# These install, build, or need a real GPU.
NOT_RUN = re.compile(r"(make|cmake|source|export|pip|sphere-gpu-check)\b")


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
    assert (ROOT / "docs" / "reference" / name).read_text() == generated, "run 'make docs'"


def test_the_pictures_are_current(tmp_path):
    command = [sys.executable, ROOT / "tools" / "manual" / "pictures.py", tmp_path]
    subprocess.check_call(command, env={**os.environ, "PYTHONPATH": str(ROOT / "python")})
    drawn, kept = (
        {path.name: path.read_text() for path in folder.glob("*.svg")}
        for folder in (tmp_path, ROOT / "docs" / "images")
    )
    assert drawn.keys() == kept.keys()
    assert [name for name in drawn if drawn[name] != kept[name]] == [], "run 'make docs'"


@pytest.mark.parametrize("page", manual.list_pages(with_torch=False), ids=manual.name_page)
def test_a_page_shows_what_its_examples_print(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual.check_page(page)


def test_no_example_escapes_the_tests():
    for page in manual.PAGES:
        blocks = manual.list_blocks(page)
        for before, block in zip([None, *blocks], blocks, strict=False):
            if block["language"] == "sh":
                assert all(map(NOT_RUN.match, block["body"].splitlines())), page
            elif block["language"] == "text" and page.name not in ("ops.md", "passes.md"):
                assert before["language"] == "python", page
            else:
                known = ("cmake", "console", "mlir", "python", "text")
                assert block["file"] or block["language"] in known, page


@pytest.mark.parametrize(
    ("shown", "printed", "is_match"),
    [
        ("loss 0.25", "loss 0.26", True),
        ("loss 0.25", "loss 0.28", False),
        ("sent 138 kB", "sent 139 kB", False),
        ("shape 8x16", "shape 8x32", False),
        ("differs by 1e-07", "differs by 4e-07", True),
        ("differs by 0", "differs by 0.001", False),
        ("run 1.4 ms", "run 90.2 ms", True),
        ("a\n...\nd ... f", "a\nb\nc\nd e f", True),
        ("a\n...\nd", "a\nb\nc", False),
        ("a", "a\nwarning", False),
        ("", "anything", False),
    ],
)
def test_how_output_is_compared(shown, printed, is_match):
    assert manual.matches(shown, printed) == is_match


def test_a_page_with_wrong_output_or_a_failing_command_is_caught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text("```console\n$ echo 1\n1\n$ echo 2\n3\n$ false\n```\n```python\n1 / 0\n```\n")
    wrong = [example.code.strip() for example, _ in manual.find_wrong_outputs(page)]
    assert wrong == ["echo 2", "false", "1 / 0"]


@pytest.mark.parametrize("text", GRAPHS)
def test_each_graph_of_the_manual_compiles(text):
    command = [BUILD / "bin" / "sphere-run", "-", "--explain"]
    assert "output " in subprocess.check_output(command, input=text, text=True)
    if "sphere.mesh" not in text:
        assert sphere.compile(text).outputs


# The wide ones store fields on purpose, so that their products run on large blocks. So does
# attention with several heads, each of which would otherwise read the whole input.
STORING = ("wide_", "attention_down", "attention_global", "attention_heads")
NARROW = [p for p in sorted((ROOT / "bench/graphs").iterdir()) if not p.stem.startswith(STORING)]


@pytest.mark.parametrize("path", NARROW, ids=lambda p: p.stem)
def test_no_benchmark_stores_an_intermediate_field(path):
    """A round trip on the sphere stores the half spectra of its rings, before and after, in strips
    that may be padded. K-FAC stores its padded input, and the parts of a factor."""
    plan = subprocess.check_output([BUILD / "bin" / "sphere-run", path, "--explain"], text=True)
    spectra = {"sht_roundtrip": "13[3-6] MB", "sht_large": "134 MB", "global_block": "13[3-6] MB"}
    spectra |= {"sht_healpix": "67 MB", "sht_octahedral": "105 MB"}
    spectra |= {"kfac_conv": "39.5 MB", "sht_small": "[0-9.]+ [kM]?B"}
    assert re.search(rf"arena ({spectra.get(path.stem, '[0-9.]+ k?B')}),", plan)
