"""The time and memory of the mean spectrum of a Zarr store under Dask, for few and many steps."""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import dask.array
import numpy as np
import xarray as xr

import sphere.xarray  # noqa: F401  It adds the accessor.
from report import finish, list_missed, print_row, start_table

STEPS = (200, 2000)
# WeatherBench 2's copy of ERA5 at 1.5 degrees has these dimensions and chunks.
COORDINATES = {
    "level": np.arange(13),
    "longitude": np.arange(240) * 1.5,
    "latitude": np.linspace(-90, 90, 121),
}
CHUNK = 8


def write_store(path: Path, steps: int) -> int:
    """Returns the size of its values in bytes."""
    shape = (steps, *map(len, COORDINATES.values()))
    generator = dask.array.random.default_rng(0)  # type: ignore[no-untyped-call]
    values = generator.random(shape, np.float32, chunks=(CHUNK, -1, -1, -1))
    field = xr.DataArray(values, {"time": np.arange(steps), **COORDINATES})
    field.to_dataset(name="temperature").to_zarr(path)
    return field.nbytes


def analyse_store(path: str) -> None:
    """Prints the seconds and the megabytes. A first chunk has compiled the graph."""
    field = xr.open_zarr(path).temperature
    field[:CHUNK].sphere.spectrum().compute()
    start = time.perf_counter()
    field.sphere.spectrum().mean("time").compute()
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3]))


def main() -> None:
    start_table("Steps", "Values, MB", "Time, s", "Peak memory, MB")
    results = []
    for steps in STEPS:
        with tempfile.TemporaryDirectory() as folder:
            # The peak memory of a process counts that of its parent, so this one stays small.
            size = subprocess.check_output([sys.executable, __file__, folder, str(steps)])
            command = [sys.executable, __file__, folder]
            results.append(min(json.loads(subprocess.check_output(command)) for _ in range(3)))
        seconds, megabytes = results[-1]
        print_row(str(steps), f"{int(size) / 1e6:.0f}", f"{seconds:.2f}", f"{megabytes:.0f}")
    growth = np.divide(results[1], results[0])
    targets = {"linear time": growth[0] <= 1.2 * STEPS[1] / STEPS[0], "memory": growth[1] <= 1.1}
    finish(list_missed("ten times the steps", targets))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Consolidated metadata")
    match sys.argv[1:]:
        case [store, count]:
            print(write_store(Path(store), int(count)))
        case [store]:
            analyse_store(store)
        case _:
            main()
