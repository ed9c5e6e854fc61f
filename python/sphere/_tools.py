"""The commands `sphere-run` and `sphere-opt` that the wheel installs, which start the binaries."""

import os
import signal
import sys
from typing import NoReturn

from sphere._library import PREFIX


def _become(tool: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PREFIX / "bin" / tool, [tool, *sys.argv[1:]])


def run() -> NoReturn:
    _become("sphere-run")


def opt() -> NoReturn:
    _become("sphere-opt")
