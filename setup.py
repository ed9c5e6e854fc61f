"""Builds the library and the tools into the wheel, whose package folder is their CMake prefix."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

_BUILD = """
set -euo pipefail
[ -f build/toolchain.sh ] || tools/setup.sh toolchain
source build/toolchain.sh
[ -f build/build.ninja ] || cmake --preset release -DSPHERE_BUILD_TESTS=OFF
cmake --build build --target sphere-opt sphere-run sphere-runtime
cmake --install build --strip --prefix "$1"
# The Clang of conda-forge writes the path of its own libraries into whatever it links.
if [ -d build/conda ]; then
  patchelf --force-rpath --set-rpath '$ORIGIN' "$1"/lib/libsphere*.so.1
  patchelf --set-rpath '$ORIGIN/../lib' "$1"/bin/*
fi
"""
# What the wheel carries of others, with its package in Debian and in conda-forge.
_BUNDLED = {
    "cereal": ("libcereal-dev", "cereal"),
    "dlpack": ("libdlpack-dev", "dlpack"),
    "gcc-runtime": ("libstdc++6", "libstdcxx"),
    "libpng": ("libpng-dev", "libpng"),
    "llvm": ("llvm-22-dev", "llvmdev"),
    "mlir": ("libmlir-22-dev", "mlir"),
    "xxhash": ("libxxhash-dev", "xxhash"),
    "zstd": ("libzstd-dev", "zstd"),
}


def _list_debian_notices(package: str) -> list[Path]:
    """Debian's notice only refers to the texts of common licences."""
    notice = Path("/usr/share/doc", package, "copyright")
    cited = re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", notice.read_bytes())
    return [notice, *(path for name in set(cited) if (path := Path(name.decode())).is_file())]


def _list_conda_notices(package: str) -> list[Path]:
    (record,) = Path("build/conda/conda-meta").glob(f"{package}-[0-9]*.json")
    unpacked = Path(json.loads(record.read_text())["extracted_package_dir"])
    return [path for path in unpacked.glob("*/licenses/**/*") if path.is_file()]


def _copy_notices(folder: Path) -> None:
    is_conda = "CMAKE_PREFIX_PATH" in Path("build/toolchain.sh").read_text()
    for name, (debian, conda) in _BUNDLED.items():
        notices = _list_conda_notices(conda) if is_conda else _list_debian_notices(debian)
        if not notices:
            raise SystemExit(f"the wheel needs the licence of {name}, but its package has none")
        (folder / name).mkdir(parents=True, exist_ok=True)
        for notice in notices:
            shutil.copyfile(notice, folder / name / notice.name)


class WithLibrary(build_py):
    def run(self) -> None:
        if not self.editable_mode:
            self._build_library()
        # Last, since the build generates some of the modules.
        super().run()

    def _build_library(self) -> None:
        package = Path(self.build_lib).resolve() / "sphere"
        # pip's isolation would reach into the set-up's own Python.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.check_call(["bash", "-c", _BUILD, "build", package], env=environment)
        # A wheel has no links, so these would be second copies.
        for link in (package / "lib").glob("libsphere*.so"):
            link.unlink()
        needed = subprocess.check_output(["ldd", "build/lib/libsphere.so"], text=True)
        for name, path in re.findall(r"(lib(?:png|zstd)\S*) => (/\S+)", needed):
            shutil.copy(path, package / "lib" / name)
        _copy_notices(package / "licenses")


class ForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class WithMachineCode(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    cmdclass={"build_py": WithLibrary, "bdist_wheel": ForAnyPython},
    distclass=WithMachineCode,
    options={"build": {"build_base": "build/python"}},
)
