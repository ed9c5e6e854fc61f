"""The shallow-water example, against exact solutions and the laws that it must keep."""

import functools

import numpy as np
import pytest

import sphere
from conftest import ROOT
from graphs import random_complex

RADIUS, OMEGA, DAY = 6.37122e6, 7.292e-5, 86400


@functools.cache
def compile_example(function):
    return sphere.compile(ROOT / "examples" / "shallow_water.mlir", function=function)


def make_steady_flow(geopotential=2.94e4):
    """Test 2 of Williamson et al. (1992): the fluid turns as a solid body, once in 12 days."""
    speed = 2 * np.pi * RADIUS / (12 * DAY)
    dip = RADIUS * OMEGA * speed + speed**2 / 2
    state = np.zeros((3, 86, 86), complex)
    state[0, 1, 0] = 2 * speed / RADIUS * np.sqrt(4 * np.pi / 3)
    state[2, 0, 0] = (geopotential - dip / 3) * np.sqrt(4 * np.pi)
    state[2, 2, 0] = -2 / 3 * dip * np.sqrt(4 * np.pi / 5)
    return state


def make_waves(seed):
    waves = np.zeros((3, 86, 86), complex)
    waves[:, 1:12, :12] = np.tril(random_complex(np.random.default_rng(seed), 3, 11, 12), 1)
    waves[:, :, 0].imag = 0
    return waves * np.array([1e-6, 1e-7, 30])[:, None, None]


def test_a_steady_flow_stays_for_five_days():
    state = start = make_steady_flow()
    for _ in range(10):
        state = compile_example("forecast")(state)
    errors, sizes = (np.linalg.norm(x, axis=(1, 2)) for x in (state - start, start))
    assert (errors < 1e-12 * sizes[[0, 0, 2]]).all(), errors / sizes[[0, 0, 2]]


def test_mass_and_circulation_are_conserved_while_waves_travel():
    start = make_steady_flow() + make_waves(0)
    state = compile_example("forecast")(start)
    assert np.abs(state - start)[2].max() > 30
    assert abs(state[2, 0, 0] - start[2, 0, 0]) <= 4e-16 * abs(start[2, 0, 0])
    assert np.abs(state[:2, 0, 0]).max() < 1e-20


def test_a_gravity_wave_has_its_frequency():
    """A fluid this deep hardly feels the rotation, at a degree this high."""
    depth, degree = 1e5, 20
    start = np.zeros((3, 86, 86), complex)
    start[2, 0, 0], start[2, degree, degree] = depth * np.sqrt(4 * np.pi), 1e-3
    frequency = np.sqrt(depth * degree * (degree + 1)) / RADIUS
    amplitude = abs(compile_example("forecast")(start)[2, degree, degree]) / 1e-3
    assert amplitude == pytest.approx(abs(np.cos(frequency * DAY / 2)), abs=0.05)


@pytest.mark.slow
def test_the_gradient_of_100_steps_recovers_the_start():
    guess = make_steady_flow(1e5)
    truth = guess + make_waves(1)
    observed, misfits = compile_example("forecast")(truth), []
    for _ in range(6):
        guess, misfit = compile_example("recover")(guess, observed)
        misfits.append(misfit)
    assert misfits[-1] < 1e-3 * misfits[0], misfits
    errors, waves = (np.linalg.norm(x, axis=(1, 2)) for x in (guess - truth, make_waves(1)))
    assert (errors < 0.05 * waves).all(), errors / waves
    assert np.allclose(compile_example("recover")(truth, observed)[0], truth, 1e-12, 1e-18)
