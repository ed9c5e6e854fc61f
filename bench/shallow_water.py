"""Times the tendencies of a shallow-water model, against the transforms alone that ducc0 needs."""

from pathlib import Path
from typing import Any

import ducc0
import numpy as np

import sphere
from report import finish, list_missed, name_verdict, print_row, start_table
from timing import time_in_turns

GRAPH = Path(__file__).parents[1] / "examples" / "shallow_water.mlir"
MUST, GOAL, LEAST_GAIN_ON_TWO_THREADS = 1.2, 2, 1.6
TOLERANCE = 1e-11
GRID, DEGREES = (128, 256), 86
RADIUS, TWICE_OMEGA = 6.37122e6, 1.4584e-4
# ducc0 lists the coefficients order by order.
M, L = np.triu_indices(DEGREES)
OPTIONS = {"lmax": DEGREES - 1, "geometry": "GL", "nthreads": 1}


def synthesise(coefficients: Any) -> Any:
    """One row of coefficients gives a scalar field, and two a southward and an eastward wind."""
    spin = len(coefficients) - 1
    return ducc0.sht.synthesis_2d(
        alm=coefficients, spin=spin, ntheta=GRID[0], nphi=GRID[1], **OPTIONS
    )


def analyse(fields: Any) -> Any:
    return ducc0.sht.analysis_2d(map=fields, spin=len(fields) - 1, **OPTIONS)


def draw_state() -> Any:
    """The sizes are such that no term of the equations is lost beside the others."""
    rng = np.random.default_rng(0)
    state = np.tril(rng.standard_normal((3, DEGREES, DEGREES, 2)) @ [1, 1j])
    state[:, :, 0].imag = state[:, 0] = 0
    return state * np.array([1e-6, 1e-6, 1])[:, None, None]


def compute_tendencies(state: Any) -> tuple[Any, list[Any], list[Any]]:
    """Returns the tendencies, and the operands of the syntheses and of the analyses."""
    vorticity, divergence, geopotential = state[:, L, M]
    wavenumbers = np.sqrt(L * (L + 1)) / RADIUS
    potentials = -np.stack([divergence, vorticity]) / np.where(L > 0, wavenumbers, np.inf)
    spectra = [potentials, vorticity[None].copy(), geopotential[None].copy()]
    wind, relative, depth = map(synthesise, spectra)
    coriolis = TWICE_OMEGA * np.cos(ducc0.misc.GL_thetas(GRID[0]))[:, None]
    fields = [wind * (relative + coriolis), wind * depth, (wind**2).sum(0, keepdims=True) / 2]
    spin, mass, kinetic = map(analyse, fields)
    tendencies = np.zeros_like(state)
    tendencies[:, L, M] = wavenumbers * np.stack(
        [spin[0], wavenumbers * (kinetic[0] + geopotential) - spin[1], mass[0]]
    )
    return tendencies, spectra, fields


def main() -> None:
    serial, parallel = (sphere.compile(GRAPH, function="tendency", threads=n) for n in (1, 2))
    state = draw_state()
    expected, spectra, fields = compute_tendencies(state)
    result = serial(state)
    difference = (np.abs(result - expected).max((1, 2)) / np.abs(expected).max((1, 2))).max()
    if not difference <= TOLERANCE:
        raise SystemExit(f"shallow_water: differs from ducc0 by {difference:.1e}")
    if not np.array_equal(result, parallel(state)):
        raise SystemExit("shallow_water: the result depends on the number of threads")

    times = time_in_turns(
        {
            "one": lambda: serial(state),
            "two": lambda: parallel(state),
            "ducc0": lambda: [*map(synthesise, spectra), *map(analyse, fields)],
        }
    )
    speed_up, gain = times["ducc0"] / times["one"], times["one"] / times["two"]
    targets = {
        "speed-up": speed_up >= MUST,
        "gain on two threads": gain >= LEAST_GAIN_ON_TWO_THREADS,
    }
    missed = list_missed("shallow_water", targets)
    columns = ("sphere, ms", "ducc0's transforms, ms", "Speed-up", "Required", "Goal", "Verdict")
    start_table("Workload", *columns, "Gain on 2 threads", "Difference")
    print_row(
        "`shallow_water`",
        f"{1e3 * times['one']:.2f}",
        f"{1e3 * times['ducc0']:.2f}",
        f"{speed_up:.1f}",
        f"{MUST:g}",
        f"{GOAL:g}",
        name_verdict(missed, speed_up >= GOAL),
        f"{gain:.2f}",
        f"{difference:.0e}",
    )
    finish(missed)


if __name__ == "__main__":
    main()
