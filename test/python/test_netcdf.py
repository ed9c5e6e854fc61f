"""sphere-run reads NetCDF files: some that ncgen makes, and real winds where they are installed."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import ROOT
from graphs import Graph, assert_close
from test_sphere_run import run

FIELD = np.arange(24).reshape(2, 3, 4)
NCAR = Path("/usr/share/ncarg/data/cdf")
FERRET = Path("/usr/share/ferret-vis/data")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_netcdf(path, latitudes, longitudes, fields, kind="classic", element="float", extra=""):
    """The coordinates are not named after their dimensions."""

    def spell(values):
        return ", ".join(map(str, np.ravel(values)))

    text = f"""netcdf made {{
      dimensions: time = UNLIMITED; y = {len(latitudes)}; x = {len(longitudes)};
      variables: float lat(y); float lon(x);
        {"".join(f"{element} {name}(time, y, x); " for name in fields)} {extra}
      data: lat = {spell(latitudes)}; lon = {spell(longitudes)};
        {"".join(f"{name} = {spell(values)}; " for name, values in fields.items())}
    }}"""
    subprocess.run(["ncgen", "-k", kind, "-o", path], input=text, text=True, check=True)


def read(source, shape, mesh=(1, 1), succeeds=True, **options):
    graph = Graph()
    x = graph.input(np.zeros(shape))
    y = graph.map("arith.negf", x)
    graph.tile(mesh, x, y)
    Path("g.mlir").write_text(graph.text(y))
    printed = run(f"g.mlir --input a0={source} --output v0=y.npy", succeeds, **options)
    return -np.load("y.npy") if succeeds else printed


@pytest.mark.parametrize("kind", ["classic", "64-bit offset", "cdf5", "netCDF-4"])
@pytest.mark.parametrize("mesh", [(1, 1), (2, 3)])
def test_a_field_is_turned_north_up_and_east_from_zero(kind, mesh):
    stored = np.roll(FIELD[:, ::-1], 1, axis=2)
    fields = {"u": 0 * stored, "v": stored}
    write_netcdf("x.nc", [-90, 0, 90], [-90, 0, 90, 180], fields, kind)
    np.testing.assert_array_equal(read("x.nc:v", FIELD.shape, mesh), FIELD)


def test_a_packed_field_from_the_north_with_a_repeated_column():
    stored = np.concatenate([FIELD, FIELD[..., :1]], axis=2)
    extra = "u:scale_factor = -0.5; u:add_offset = 3.0; u:_FillValue = -9s;"
    longitudes = [0, 90, 180, 270, 360]
    write_netcdf("a:b.nc", [60, 0, -60], longitudes, {"u": stored}, element="short", extra=extra)
    for source in ("a:b.nc", "a:b.nc:u"):
        np.testing.assert_array_equal(read(source, FIELD.shape), 3 - FIELD / 2)


GAPS = np.where(FIELD == 7, "_", FIELD.astype(str))


@pytest.mark.parametrize(
    ("changes", "source", "message"),
    [
        ({"fields": {"u": FIELD, "v": FIELD}}, "x.nc", "as FILE:VARIABLE: u, v"),
        ({}, "x.nc:lat", "it has no field 'lat'; it has: u"),
        ({"fields": {}}, "x.nc", "no variable with two or more axes"),
        ({}, "g.mlir:u", "only a NetCDF file has variables"),
        ({"fields": {"u": FIELD[:1]}}, "x.nc", "its shape is 1x3x4, but the graph expects 2x3x4"),
        ({"latitudes": [-10, 0, 10]}, "x.nc", "no latitudes from pole to pole"),
        ({"latitudes": [-90, -5, 80]}, "x.nc", "no latitudes from pole to pole"),
        ({"longitudes": [0, 10, 20, 30]}, "x.nc", "no even longitudes all around"),
        ({"longitudes": [45, 135, 225, 315]}, "x.nc", "no column at longitude 0"),
        ({"extra": "u:missing_value = 5.f;"}, "x.nc", "'u' has missing values"),
        ({"extra": "u:_FillValue = -99.9f;", "fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"extra": "u:_FillValue = NaNf;", "fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"fields": {"u": GAPS}, "element": "short"}, "x.nc", "missing values"),
        ({}, "short.nc", "it is cut short"),
        ({"kind": "netCDF-4"}, "short.nc", "HDF error"),
    ],
)
def test_a_file_that_is_no_global_field_is_refused(changes, source, message):
    usual = {"latitudes": [-90, 0, 90], "longitudes": [0, 90, 180, 270], "fields": {"u": FIELD}}
    write_netcdf("x.nc", **usual | changes)
    Path("short.nc").write_bytes(Path("x.nc").read_bytes()[:-30])
    assert message in read(source, FIELD.shape, succeeds=False)


def test_a_missing_library_is_named():
    write_netcdf("x.nc", [-90, 0, 90], [0, 90, 180, 270], {"u": FIELD})
    environment = {**os.environ, "SPHERE_NETCDF_LIBRARY": "./absent.so"}
    assert "cannot load libnetcdf" in read("x.nc", FIELD.shape, succeeds=False, env=environment)


def skip_without(path):
    if not path.exists():
        pytest.skip(f"{path} is not installed")


@pytest.mark.parametrize(
    ("path", "name", "shape", "stored_columns", "zero"),
    [
        (NCAR / "uv300.nc", "U", (2, 64, 128), 128, 64),
        (NCAR / "nc4uvt.nc", "V", (14, 64, 128), 128, 64),
        (NCAR / "ex01B1_uv300.hs.nc", "U", (2, 1, 64, 128), 129, 0),
        (NCAR / "941110_UV.cdf", "u", (73, 72), 73, 36),
        (FERRET / "monthly_navy_winds.cdf", "VWND", (132, 73, 144), 144, 136),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_real_winds_are_read_as_ncdump_prints_them(path, name, shape, stored_columns, zero):
    skip_without(path)
    dump = subprocess.check_output(["ncdump", "-p", "9", "-v", name, path], text=True)
    numbers = dump.split(f"\n {name} =")[1].split(";")[0].split(",")
    stored = np.array(numbers, np.float32).reshape(*shape[:-1], stored_columns)
    expected = np.roll(stored[..., ::-1, : shape[-1]], -zero, axis=-1)
    np.testing.assert_array_equal(read(f"{path}:{name}", shape), expected)


def run_the_example(path):
    inputs = ["--input", f"east={path}:U", "--input", f"north={path}:V"]
    printed = run([ROOT / "examples" / "winds.mlir", *inputs, "--output-dir", "."])
    assert re.search(r"vorticity: f64\[2, 64, 128\]", printed)
    return np.load("vorticity.npy"), np.load("divergence.npy")


RADIUS = 6.37122e6
LATITUDES = np.arcsin(np.polynomial.legendre.leggauss(64)[0])[::-1, None]


def test_the_example_on_a_solid_rotation_and_a_flow_to_the_north():
    speed = np.cos(LATITUDES) * np.ones((2, 64, 128))
    fields = {"U": 30 * speed, "V": 2 * speed}
    write_netcdf(
        "x.nc", np.degrees(LATITUDES), np.arange(128) * 360 / 128, fields, element="double"
    )
    vorticity, divergence = run_the_example("x.nc")
    shape = 2 / RADIUS * np.sin(LATITUDES) * np.ones((2, 64, 128))
    assert_close(vorticity, 30 * shape, 1e-10)
    assert_close(divergence, -2 * shape, 1e-10)


def test_the_example_on_real_winds_agrees_with_finite_differences():
    path = NCAR / "uv300.nc"
    skip_without(path)
    u, v = (read(f"{path}:{name}", (2, 64, 128)) for name in "UV")
    cosine = np.cos(LATITUDES)

    def curl(east, north):
        along = (np.roll(north, -1, 2) - np.roll(north, 1, 2)) * 128 / (4 * np.pi)
        return (along - np.gradient(east * cosine, LATITUDES[:, 0], axis=1)) / (RADIUS * cosine)

    for got, rough in zip(run_the_example(path), (curl(u, v), curl(-v, u)), strict=True):
        assert np.linalg.norm((got - rough)[:, 4:-4]) < 0.2 * np.linalg.norm(got[:, 4:-4])
