"""Packs the library, the tests of the CUDA back end and the benchmarks into one Python archive."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMIT_BYTES = 50_000_000
# pytest and what it imports. None of them has compiled code.
PACKAGES = ["pytest", "_pytest", "iniconfig", "packaging", "pluggy", "py", "pygments"]
FOLDERS = ["python", "test/python", "tools/gpu_check", "bench/graphs", "examples/weather"]
# Python runs this from the archive; a library must be a file of its own to be loaded.
LAUNCHER = """
import os, subprocess, sys, tempfile, zipfile
with tempfile.TemporaryDirectory() as folder:
    zipfile.ZipFile(sys.argv[0]).extractall(folder)
    def extend(name, *parts):
        paths = [f"{folder}/{part}" for part in parts] + [os.environ.get(name)]
        os.environ[name] = os.pathsep.join(filter(None, paths))
    extend("PYTHONPATH", "python", "packages", "tools/gpu_check", "examples/weather")
    extend("LD_LIBRARY_PATH", "build/lib")
    os.environ["SPHERE_LIBRARY"] = folder + "/build/lib/libsphere.so"
    sys.exit(subprocess.call([sys.executable, "-m", "check", *sys.argv[1:]]))
"""


def list_files(source: Path, name: str) -> Iterator[tuple[Path, str]]:
    for path in [source] if source.is_file() else sorted(source.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            yield path, str(name / path.relative_to(source))


def list_contents(library: Path) -> Iterator[tuple[Path, str]]:
    reference = Path(os.environ.get("SPHERE_REFERENCE", ROOT.parent / "shared" / "reference"))
    yield from list_files(reference if reference.is_dir() else ROOT / "test/reference", "reference")
    for name in [*FOLDERS, "pyproject.toml", "LICENSE"]:
        yield from list_files(ROOT / name, name)
    for package in PACKAGES:
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            sys.exit(f"{package} is not installed")
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        yield from list_files(source, f"packages/{source.name}")
    needed = subprocess.check_output(["ldd", library], text=True)
    for name, path in re.findall(r"(lib(?:z|png)\S*) => (/\S+)", needed):
        yield Path(path), f"build/lib/{name}"


def pack(library: Path, bundle: Path) -> None:
    with tempfile.TemporaryDirectory(dir=bundle.parent) as folder:
        stripped, staged = Path(folder, library.name), Path(folder, bundle.name)
        subprocess.check_call(["llvm-strip", library, "-o", stripped])
        with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("__main__.py", LAUNCHER)
            archive.write(stripped, "build/lib/libsphere.so")
            for path, name in list_contents(library):
                archive.write(path, name)
        size = staged.stat().st_size
        if size > LIMIT_BYTES:
            sys.exit(f"the bundle has {size} bytes, but must stay under {LIMIT_BYTES}")
        staged.replace(bundle)
    print(f"wrote {bundle}, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    pack(*map(Path, sys.argv[1:]))
