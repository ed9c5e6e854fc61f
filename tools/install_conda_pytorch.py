"""Installs a small CPU build of PyTorch from conda-forge, with the oldest Python that sphere takes.

The arguments are the version of PyTorch, a prefix and a download folder.
"""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_packages(version: str, prefix: Path, cache: Path) -> None:
    packages = [
        f"pytorch {version}.* cpu_generic*",
        "python 3.10.*",
        "numpy",
        "pytest",
        "safetensors",
    ]
    gateway = Gateway(cache_dir=cache / "index")
    records = await solve(
        ["conda-forge"], packages, gateway, virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_packages(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
