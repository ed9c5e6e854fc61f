"""The example of a Fortran model, from PyTorch to four ranks of each MPI."""

import os
import re
import runpy
import subprocess

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import sphere
from conftest import BUILD, ROOT
from saved_programs import on_each_mpi

EXAMPLE = ROOT / "examples" / "fortran"


def step_model(network):
    """Does what model.f90 does, and returns what it prints."""
    waves, colatitude, longitude = np.ix_(
        np.arange(1, 5), np.linspace(0, np.pi, 33), np.arange(64) * 2 * np.pi / 64
    )
    balance = np.float32(np.cos(colatitude) + np.sin(colatitude) * np.cos(waves * longitude))[None]
    state, distances = balance, []
    for _ in range(10):
        state = state + 0.25 * (network(state) + 0.125 * (balance - state))
        distances.append(np.sqrt(np.mean(np.float64(state - balance) ** 2)))
    return distances


@pytest.mark.slow
@on_each_mpi
def test_the_model_gives_the_numbers_of_the_jit_and_of_pytorch(mpi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(str(EXAMPLE / "export_network.py"), run_name="__main__")
    settings = [
        f"-DCMAKE_PREFIX_PATH={tmp_path}/sphere",
        f"-DMPI_Fortran_COMPILER={mpi.find('mpifort')}",
        "-DCMAKE_Fortran_FLAGS=-O2 -ffpe-trap=invalid,zero,overflow",
    ]
    weights = ["--weights", "network.safetensors"]
    for command in [
        ["cmake", "--install", BUILD, "--prefix", "sphere"],
        ["sphere/bin/sphere-run", "network.mlir", *weights, "--save", "network.so"],
        ["cmake", "-S", EXAMPLE, "-B", "out", *settings],
        ["cmake", "--build", "out"],
    ]:
        subprocess.check_call(command)
    os.remove("sphere/lib/libsphere.so.1")
    told = subprocess.check_output([*mpi.launch(4), "out/model", "network.so"], text=True)
    distances = list(map(float, re.findall(r"off balance by (\S+)", told)))

    jit = sphere.compile("network.mlir", mesh={"polar": 1, "azimuth": 1})
    arrays = load_file("network.safetensors")
    np.testing.assert_allclose(distances, step_model(lambda x: jit(x, **arrays)), 1e-6)
    eager = script["build_network"]().requires_grad_(False)
    np.testing.assert_allclose(
        distances, step_model(lambda x: eager(torch.tensor(x)).numpy()), 1e-5
    )
