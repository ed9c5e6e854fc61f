"""What a release has stored still opens. Never change a file in test/formats: add a folder."""

import re
import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD, ROOT
from graphs import assert_close
from models import advance_forecast, draw_forecast_weights, read_all

FOLDERS = sorted((ROOT / "test" / "formats").iterdir())
# Each checkpoint was saved after three steps of `advance_forecast` with these options.
TRAININGS = {
    "momentum": {"optimiser": "sgd", "momentum": 0.9},
    "adam": {},
    "kfac": {"kfac": True, "use_pi": True, "update_intervals": 2},
}


def list_ops(text):
    return set(re.findall(r"\bsphere\.(\w+) ", text))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def test_stored_graphs_compile(folder):
    for text in (folder / "ops.mlir").read_text().split("// -----\n"):
        command = [BUILD / "bin" / "sphere-run", "-", "--explain"]
        assert "output " in subprocess.check_output(command, input=text, text=True)


def test_every_model_op_is_stored():
    stored = set().union(*(list_ops((folder / "ops.mlir").read_text()) for folder in FOLDERS))
    documented = re.findall(r"### `sphere\.(\w+)", (ROOT / "docs" / "ops.md").read_text())
    assert set(documented) <= stored


@pytest.mark.parametrize("name", TRAININGS)
def test_stored_checkpoints_resume(folder, name):
    def start():
        return sphere.Trainer(folder / "forecast.mlir", draw_forecast_weights(), **TRAININGS[name])

    uninterrupted, resumed = start(), start()
    resumed.load(folder / f"{name}.safetensors")
    expected = advance_forecast(uninterrupted, 5)[3:]
    assert_close(np.array(advance_forecast(resumed, 2)), expected, 1e-10)
    for key, values in read_all(uninterrupted).items():
        assert_close(resumed.get(key), values, 1e-9, key)
