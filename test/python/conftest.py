import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPHERE_BUILD_DIR", ROOT / "build"))
os.environ.setdefault("SPHERE_LIBRARY", str(BUILD / "lib" / "libsphere.so"))

# Tests with "cuda" in their ids run on the stand-ins, or with SPHERE_TEST_GPU=1 on a real GPU.
ON_GPU = os.environ.get("SPHERE_TEST_GPU") == "1"
STAND_INS = BUILD / "lib" / "stand-ins"
if not ON_GPU:
    os.environ["SPHERE_CUDA_LIBRARY_PATH"] = str(STAND_INS)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests of `make check`")


def pytest_collection_modifyitems(config, items):
    """The quick tests are the first case of each test that is not marked slow."""
    if not config.getoption("--quick"):
        return
    firsts = {}
    for item in items:
        if not item.get_closest_marker("slow"):
            firsts.setdefault((item.path, item.originalname), item)
    quick = set(firsts.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in quick])
    items[:] = firsts.values()


def pytest_runtest_setup(item):
    if "cuda" in item.path.name + item.name and not (ON_GPU or STAND_INS.is_dir()):
        pytest.skip("the stand-ins for CUDA need its toolkit")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["SPHERE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["TMPDIR"] = str(tmp_path_factory.mktemp("t"))


@pytest.fixture
def without_real_nvrtc(monkeypatch):
    """For tests of numbers, whose templates NVRTC compiles in others. It takes most of the time."""
    name = "SPHERE_STAND_IN_REAL_NVRTC"
    monkeypatch.setenv(name, os.environ.get(name, "0"))


@pytest.fixture
def optimised_emulation(monkeypatch):
    monkeypatch.setenv("SPHERE_STAND_IN_OPTIMISE", "1")
