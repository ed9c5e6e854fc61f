"""The commands `sphere-run` and `sphere-opt` that the wheel installs, which start the binaries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from sphere._library import PREFIX


def _become(tool: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Conda's Python finds the environment's libraries, such as its MPI, by a path of its own.
    if Path(sys.base_prefix, "conda-meta").is_dir():
        folders = [os.environ.get("LD_LIBRARY_PATH"), str(Path(sys.base_prefix, "lib"))]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    os.execv(PREFIX / "bin" / tool, [tool, *sys.argv[1:]])


def run() -> NoReturn:
    _become("sphere-run")


def opt() -> NoReturn:
    _become("sphere-opt")
