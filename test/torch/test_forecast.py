"""An exported model forecasts from a NetCDF file in one command, as it does under PyTorch."""

import subprocess

import numpy as np
import pytest
import torch
import xarray as xr
from torch import nn

import sphere.torch as th
from conftest import BUILD
from graphs import assert_close

SHAPE, STEPS = (17, 32), 6


class Model(nn.Module):
    """Has weights that are real, complex, of 16 bits and boolean."""

    def __init__(self, dtype):
        super().__init__()
        self.convolve = th.DiscreteContinuousConvS2(3, 3, SHAPE, SHAPE, 3).to(dtype)
        self.filter = nn.Parameter(torch.randn(17, dtype=dtype.to_complex()))
        self.scale = nn.Parameter(torch.rand(3, 1, 1, dtype=torch.bfloat16))
        self.register_buffer("land", torch.rand(SHAPE) < 0.3)

    def forward(self, x):
        change = torch.fft.irfft(torch.fft.rfft(self.convolve(x).tanh()) * self.filter)
        return x + (change * self.scale).where(self.land, 0.1 * change), x.mean((-2, -1))


def save_state(x, path):
    """As many files are: from the south, and from longitude -180."""
    coordinates = {
        "time": [np.datetime64("2020-01-01T12", "ns")],
        "level": ("level", [850.0, 500.0, 250.0], {"units": "hPa"}),
        "lat": np.linspace(90, -90, SHAPE[0]),
        "lon": (np.arange(SHAPE[1]) * 360 / SHAPE[1] + 180) % 360 - 180,
    }
    state = xr.DataArray(x.numpy(), coordinates, list(coordinates), "t", {"units": "K"})
    state.sortby(["lat", "lon"]).to_netcdf(path, engine="scipy")


@pytest.mark.parametrize(
    ("dtype", "options"),
    [(torch.float32, ""), (torch.float64, "--mesh polar=2,azimuth=2")],
    ids=["f32", "f64-mesh"],
)
def test_a_forecast_matches_pytorch(dtype, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    model, x = Model(dtype).eval(), torch.randn(1, 3, *SHAPE, dtype=dtype)
    graph = th.export(model, x, weights="model.safetensors")
    graph.mesh({"polar": 1, "azimuth": 1})
    graph.shard_input("input0", "[{}, {}, {polar}, {azimuth}]")
    (tmp_path / "model.mlir").write_text(graph.text())
    save_state(x, "state.nc")
    command = (
        f"model.mlir --weights model.safetensors --input input0=state.nc:t --steps {STEPS} "
        "--feed output0=input0 --step-length 6h --output output0=out.nc --output output1=out.nc"
    )
    subprocess.check_call([BUILD / "bin" / "sphere-run", *command.split(), *options.split()])

    states, means = [x], []
    with torch.no_grad():
        for _ in range(STEPS):
            state, mean = model(states[-1])
            states.append(state)
            means.append(mean)
    tolerance = 1e-5 if dtype == torch.float32 else 1e-12
    with xr.open_dataset("out.nc", decode_timedelta=True) as out:
        assert_close(out.output0.values, torch.stack(states[1:]).numpy(), tolerance)
        assert_close(out.output1.values, torch.stack(means).numpy(), tolerance)
        assert out.output0.dims == ("step", "time", "level", "lat", "lon")
        assert (out.output0.units, out.level.values.tolist()) == ("K", [850, 500, 250])
        assert (out.time + out.step).values[0, -1] == np.datetime64("2020-01-03T00")
