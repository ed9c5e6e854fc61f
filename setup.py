"""Builds the library and the tools into the wheel, whose package folder is their CMake prefix."""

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
cmake --build build --target sphere-opt sphere-run
cmake --install build --strip --prefix "$1"
"""


class WithLibrary(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        package = Path(self.build_lib).resolve() / "sphere"
        # pip's isolation would reach into the set-up's own Python.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.check_call(["bash", "-c", _BUILD, "build", package], env=environment)
        # A wheel has no links, so this would be a second copy.
        (package / "lib" / "libsphere.so").unlink()
        needed = subprocess.check_output(["ldd", "build/lib/libsphere.so"], text=True)
        for name, path in re.findall(r"(lib(?:png|zstd)\S*) => (/\S+)", needed):
            shutil.copy(path, package / "lib" / name)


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
