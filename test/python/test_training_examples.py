"""Short runs of the two examples, and the code of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from conftest import BUILD, ROOT

FORECAST = BUILD / "bin" / "example-forecast"
WINDS = Path("/usr/share/ferret-vis/data/monthly_navy_winds.cdf")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "[" + "#" * 30 + "]" in done.stderr
    return done.stdout


def count_curves(path):
    return len(ElementTree.parse(path).findall("{*}polyline"))


@pytest.mark.skipif(not WINDS.exists(), reason="it needs Debian's ferret-datasets")
@pytest.mark.slow
def test_the_forecast_beats_its_baselines_on_one_rank_and_on_two():
    def find_losses(*command):
        lines = re.findall(r"(\w+): held-out loss (\S+)", run(*command, "--steps", "15"))
        return {name: float(loss) for name, loss in lines}

    serial = find_losses(FORECAST)
    assert max(serial["adam"], serial["kfac"]) < serial["climatology"] < serial["persistence"]
    assert count_curves("forecast.svg") == 4
    mpirun = [ROOT / "tools" / "mpirun-here.sh", "--timeout", "200", "-n", "2"]
    assert find_losses(*mpirun, FORECAST) == pytest.approx(serial, rel=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--steps"], "cannot use '--steps'\nusage:"),
        (["--seed", "one"], "--seed must be a positive number, but is 'one'"),
        (["--data", "missing.cdf"], "Debian has it in the package ferret-datasets"),
        (["--data", os.devnull], "it is empty"),
    ],
)
def test_the_forecast_refuses_bad_arguments(words, message):
    done = subprocess.run([FORECAST, *words], capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.slow
def test_digits_learnt_upright_are_known_rotated():
    output = run(sys.executable, "-B", ROOT / "examples" / "digits.py", "--steps", "100")
    upright, rotated = map(float, re.findall(r"(\S+)% of 1000", output))
    np.testing.assert_array_less(40, [upright, rotated])
    assert count_curves("digits.svg") == 2
