"""The commands of the manual work as they are written, in the order of their page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import BUILD, ROOT, STAND_INS

GEOID = "/usr/share/proj/egm96_15.gtx"
WINDS = Path("/usr/share/ncarg/data/cdf/uv300.nc")
# These build, train at length, need PyTorch or need a GPU. Other tests run what they can of them.
LEFT_OUT = re.compile(
    r"^(make|cmake|source|pip|taskset|python3 gpu-check)|example-forecast|digits\.py|fcn3"
    r"|--target cuda(?!.*--explain)"
)


def list_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def list_commands(page):
    lines = "".join(list_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if not LEFT_OUT.search(line)]


def run_page(page, folder):
    for name, target in {"build": BUILD, "uv300.nc": WINDS}.items():
        (folder / name).symlink_to(target)
    for name in ("api", "bench", "examples"):
        (folder / name).symlink_to(ROOT / name)
    for graph in list_blocks(page, "mlir"):
        (folder / (re.search(r"func.func @(\w+)", graph)[1] + ".mlir")).write_text(graph)
    environment = {
        "SPHERE_GEOID": GEOID,
        **os.environ,
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
        "CPATH": os.environ.get("CMAKE_PREFIX_PATH", "/usr") + "/include",
    }
    for command in list_commands(page):
        if ("uv300" in command and not WINDS.exists()) or (
            "cuda" in command and not STAND_INS.is_dir()
        ):
            continue
        command = re.sub(r"^mpirun", '"$0"', command.replace(GEOID, '"$SPHERE_GEOID"'))
        command = re.sub(r"^cc ", "clang-22 ", command)
        words = ["bash", "-o", "pipefail", "-c", command, ROOT / "tools" / "mpirun-here.sh"]
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
    return environment


@pytest.mark.parametrize(
    "page",
    [p for p in sorted((ROOT / "docs").glob("*.md")) if list_commands(p) and p.stem != "tutorial"],
    ids=lambda page: page.stem,
)
def test_the_commands_of_a_page(page, tmp_path):
    run_page(page, tmp_path)


def test_the_tutorial(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    environment = run_page(page, tmp_path)
    (code,) = list_blocks(page, "python")
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    first, last = map(float, re.findall(r"\d[\d.]*", printed)[:2])
    assert last < first / 100
    for name in ("smooth.nc", "smooth.png", "four/smooth.npy", "filter.safetensors"):
        assert (tmp_path / name).stat().st_size > 0


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {name}#{anchor}"
