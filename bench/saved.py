"""How soon a saved FourCastNet 3 starts, and how fast it runs, beside the JIT's."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "examples" / "weather"))

import sphere
from report import finish, format_milliseconds, list_missed, print_row, start_table
from weather import export_graph

ROUNDS = 40
# Each start is timed in a new process, in which no table or kernel is left from another.
START = """
import time, sphere
begin = time.perf_counter()
sphere.{call}
print(time.perf_counter() - begin)
"""


def time_start(call: str, folder: str, cache: str) -> float:
    command = [sys.executable, "-c", START.format(call=call)]
    package = str(Path(sphere.__file__).resolve().parents[1])
    settings = os.environ | {"SPHERE_CACHE_DIR": cache, "PYTHONPATH": package}
    starts = [subprocess.check_output(command, cwd=folder, env=settings) for _ in range(5)]
    return statistics.median(map(float, starts))


def main() -> None:
    text = export_graph("fcn3", "reduced").text()
    jit = sphere.compile(text, threads=1)
    rng = np.random.default_rng(0)
    arrays = {i.name: (0.1 * rng.normal(size=i.shape)).astype(i.dtype) for i in jit.inputs}
    fields = {name: arrays[name] for name in arrays if name.startswith("input")}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.mlir").write_text(text)
        weights = {name: arrays[name] for name in arrays.keys() - fields}
        sphere.save(text, Path(folder, "model.so"), weights=weights)
        megabytes = Path(folder, "model.so").stat().st_size / 1e6
        saved = sphere.load(Path(folder, "model.so"), threads=1)
        cold = time_start("compile('model.mlir', threads=1)", folder, "")
        warm = time_start("compile('model.mlir', threads=1)", folder, f"{folder}/cache")
        loaded = time_start("load('model.so', threads=1)", folder, "")
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for taken, program, given in zip(times, (jit, saved), (arrays, fields), strict=True):
            begin = time.perf_counter()
            program(**given)
            taken.append(time.perf_counter() - begin)
    of_jit, of_saved = map(statistics.median, times)
    start_table("Program", "Start, ms", "Run, ms")
    for name, start, run in [
        ("JIT, with an empty cache", cold, of_jit),
        ("JIT, with its kernels in the cache", warm, of_jit),
        (f"Saved with its weights, {megabytes:.1f} MB", loaded, of_saved),
    ]:
        print_row(name, format_milliseconds(start), f"{1e3 * run:.1f}")
    targets = {
        "starts in a fifth of a cold compile": loaded < cold / 5,
        "runs as fast as the JIT's, within 3%": of_saved < 1.03 * of_jit,
        "gives the JIT's bits": jit(**arrays).tobytes() == saved(**fields).tobytes(),
    }
    finish(list_missed("the saved FourCastNet 3", targets))


if __name__ == "__main__":
    main()
