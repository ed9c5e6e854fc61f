"""What pip installs works by itself, outside the checkout. Run by `make test-wheel`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / "build" / "wheel"


def find_wheel():
    (wheel,) = BUILT.glob("sphere_mlir-*-py3-none-manylinux_2_28_*.whl")
    return wheel


@pytest.fixture(scope="module", params=["wheel", "git"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    subprocess.check_call([sys.executable, "-m", "venv", folder / "venv"])
    place = find_wheel().as_uri() if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    pip = [folder / "venv" / "bin" / "pip", "install", "-q", "--no-compile"]
    subprocess.check_call([*pip, place, "torch"], cwd=folder)
    clean = {"PATH": f"{folder}/venv/bin:/usr/bin:/bin", "HOME": str(folder)}
    return lambda *command: subprocess.check_output(command, cwd=folder, text=True, env=clean)


def test_the_example_of_the_readme(run):
    pattern = r"```python\n(.*?)```\n\n```text\n(.*?)```"
    code, shown = re.search(pattern, (ROOT / "README.md").read_text(), re.DOTALL).groups()
    assert run("python", "-c", code) == shown


def test_netcdf_and_kfac_use_the_libraries_that_pip_installed(run):
    assert re.search(r"lapack: works; .*site-packages", run("sphere-run", "--info"))
    told = run("python", ROOT / "test" / "hosts" / "installed.py")
    assert told.count("site-packages") == 2


def test_the_libraries_look_only_beside_themselves_and_where_their_host_does(run):
    package = Path(run("python", "-c", "import sphere; print(sphere.__path__[0])").strip())
    told = run("readelf", "-d", package / "lib" / "libsphere.so.1")
    assert re.findall(r"\((R\w*PATH)\).*\[(.*)\]", told) == [("RPATH", "$ORIGIN")]


def test_the_wheel_needs_no_newer_c_library_than_rhel_8s():
    auditwheel = BUILT / "source" / "build" / "conda" / "bin" / "auditwheel"
    told = " ".join(subprocess.check_output([auditwheel, "show", find_wheel()], text=True).split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)', told)[1]) <= 28
