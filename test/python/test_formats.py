"""What a release has stored still opens, and gives the same numbers.

Never change a file in test/formats: add a folder. Then record its numbers with that release, by
`python test/python/test_formats.py FOLDER SPHERE_RUN`. A folder that only adds ops to a version
needs no trained forecast and no checkpoints. test_saved.py opens the saved programs.
"""

import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import sphere
from conftest import BUILD, ROOT
from graphs import assert_close, on_threads
from models import advance_forecast, draw_forecast_weights, read_all
from sphere._types import make_array

FOLDERS = sorted(path.parent for path in (ROOT / "test" / "formats").glob("*/ops.mlir"))
WITH_FIXED_EXTENTS = [folder for folder in FOLDERS if "open" not in folder.name]
WITH_CHECKPOINTS = [folder for folder in FOLDERS if (folder / "forecast.mlir").exists()]
# Each checkpoint was saved after three steps of `advance_forecast` with these options.
TRAININGS = {
    "momentum": {"optimiser": "sgd", "momentum": 0.9},
    "adam": {},
    "kfac": {"kfac": True, "use_pi": True, "update_intervals": 2},
}
ARGUMENT = re.compile(r'%(arg\d+): tensor<((?:[\d?]+x)*)(\w+)\S*(?: \{sphere.name = "(\w+))?')


def list_ops(text):
    return set(re.findall(r"\bsphere\.(\w+) ", text))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def draw_inputs(text):
    """NumPy promises never to change the numbers of RandomState."""
    rng = np.random.RandomState(0)
    inputs = {}
    for value, extents, element, name in ARGUMENT.findall(text):
        shape = map(int, extents.replace("?", "3").split("x")[:-1])
        real, imaginary = rng.uniform(-1, 1, (2, *shape))
        inputs[name or value] = real + 1j * imaginary if element == "complex" else real
    if "sphere.cross_entropy" in text:
        inputs["arg1"] = rng.randint(inputs["arg0"].shape[-1], size=inputs["arg1"].shape) * 1.0
    if "sphere.kfac_inverse" in text:
        inputs["arg1"] += 20  # The damping makes the matrices positive definite.
    return inputs


def draw_typed_inputs(text):
    """Returns the graph, inputs of its very types, and its number of ranks."""
    sizes = re.findall(r"= (\d+)", "".join(re.findall(r"sphere.mesh @.*", text)))
    ranks = math.prod(map(int, sizes))
    infos = on_threads(ranks, lambda end: sphere.compile(text, communicator=end).inputs)[0]
    drawn = zip(infos, draw_inputs(text).values(), strict=True)
    return text, {info.name: make_array(x, info.dtype) for info, x in drawn}, ranks


def sample_results(folder, runner):
    """Yields up to 200 elements of each result of each graph, which runs on the mesh it states."""
    texts = (folder / "ops.mlir").read_text().split("// -----\n")
    texts += [path.read_text() for path in folder.glob("forecast.mlir")]
    for number, text in enumerate(texts):
        with tempfile.TemporaryDirectory() as work:
            command = [runner, "-", "--output-dir", "out", "--threads", "1"]
            for name, values in draw_inputs(text).items():
                np.save(Path(work, f"{name}.npy"), values)
                command += ["--input", f"{name}={name}.npy"]
            subprocess.check_output(command, input=text, text=True, cwd=work)
            for path in sorted(Path(work, "out").iterdir()):
                values = np.load(path).ravel()
                chosen = np.random.RandomState(0).permutation(values.size)[:200]
                yield f"{number}.{path.stem}", values[chosen]


def locate_results(folder):
    return ROOT / "test" / "reference" / f"formats-{folder.name}.npz"


@pytest.mark.slow
def test_stored_graphs_give_the_numbers_of_their_release(folder):
    expected = np.load(locate_results(folder))
    got = dict(sample_results(folder, BUILD / "bin" / "sphere-run"))
    assert got.keys() == expected.keys()
    for name, values in got.items():
        assert values.dtype == expected[name].dtype
        assert_close(values, expected[name], 100 * np.finfo(values.dtype).eps, name)


def test_every_model_op_is_stored():
    stored = set().union(*(list_ops((folder / "ops.mlir").read_text()) for folder in FOLDERS))
    documented = re.findall(
        r"### `sphere\.(\w+)", (ROOT / "docs" / "reference" / "ops.md").read_text()
    )
    assert set(documented) <= stored


@pytest.mark.parametrize("name", TRAININGS)
@pytest.mark.parametrize("folder", WITH_CHECKPOINTS, ids=lambda folder: folder.name)
def test_stored_checkpoints_resume(folder, name):
    def start():
        return sphere.Trainer(folder / "forecast.mlir", draw_forecast_weights(), **TRAININGS[name])

    uninterrupted, resumed = start(), start()
    resumed.load(folder / f"{name}.safetensors")
    expected = advance_forecast(uninterrupted, 5)[3:]
    assert_close(np.array(advance_forecast(resumed, 2)), expected, 1e-10)
    for key, values in read_all(uninterrupted).items():
        assert_close(resumed.get(key), values, 1e-9, key)


if __name__ == "__main__":
    stored, release = (Path(word).resolve() for word in sys.argv[1:])
    np.savez(locate_results(stored), **dict(sample_results(stored, release)))
