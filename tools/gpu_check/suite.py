"""Runs one file of tests on the GPU, perhaps under a tool of `compute-sanitizer`.

It reports each failure at once, since the time may run out before the last test.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from sphere._gpu_check.records import FAILED, OK, SKIPPED, record

ROOT = Path(__file__).resolve().parents[2]


class Recorder:
    def __init__(self) -> None:
        self.passed = 0

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.passed += report.passed and report.when == "call"
        if report.failed:
            record(report.nodeid, FAILED, report.longreprtext[-3000:])


def sanitize(name: str, selection: str, tool: str) -> int:
    program = shutil.which("compute-sanitizer", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    if not program:
        record(tool, SKIPPED, "compute-sanitizer is not on the PATH")
        return 0
    launcher = [program, "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
    code = subprocess.call([*launcher, sys.executable, "-u", __file__, name, selection, ""])
    record(tool, FAILED if code else OK, f"ended with status {code}")
    return code


def main() -> int:
    name, selection, tool = sys.argv[-3:]
    if tool:
        return sanitize(name, selection, tool)
    os.chdir(ROOT)
    recorder = Recorder()
    options = ["-q", "--tb=short", "--disable-warnings", "--maxfail=20", "-k", selection]
    code = pytest.main(
        [*options, "-p", "no:cacheprovider", f"test/python/test_{name}.py"], [recorder]
    )
    if code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return code
    record(name, OK if recorder.passed else SKIPPED, f"{recorder.passed} tests passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
