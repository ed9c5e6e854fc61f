import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPHERE_BUILD_DIR", ROOT / "build"))
os.environ.setdefault("SPHERE_LIBRARY", str(BUILD / "lib" / "libsphere.so"))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["SPHERE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
