"""sphere-run reads and writes NetCDF files. test_fields.py has the forms that they take."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sphere
from conftest import ROOT
from graphs import Graph, assert_close
from test_real_files import find
from test_sphere_run import run

FIELD = np.arange(24).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_netcdf(
    path, latitudes, longitudes, fields, kind="classic", element="float", extra="", data=""
):
    """The coordinates are not named after their dimensions."""

    def spell(values):
        return ", ".join(map(str, np.ravel(values)))

    text = f"""netcdf made {{
      dimensions: time = UNLIMITED; y = {len(latitudes)}; x = {len(longitudes)};
      variables: float lat(y); float lon(x);
        {"".join(f"{element} {name}(time, y, x); " for name in fields)} {extra}
      data: lat = {spell(latitudes)}; lon = {spell(longitudes)}; {data}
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
        ({"latitudes": [-10, 0, 10]}, "x.nc", "not the whole globe"),
        ({"extra": "u:missing_value = 5.f;"}, "x.nc", "it has missing values"),
        ({"extra": "u:_FillValue = -99.9f;", "fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"extra": "u:_FillValue = NaNf;", "fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"fields": {"u": GAPS}}, "x.nc", "missing values"),
        ({"fields": {"u": GAPS}, "element": "short"}, "x.nc", "missing values"),
        ({}, "short.nc", "it is cut short"),
        ({"kind": "netCDF-4"}, "short.nc", "it is cut short"),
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


USUAL = {
    "latitudes": [-90, 0, 90],
    "longitudes": [22.5, 112.5, 202.5, 292.5],
    "fields": {"u": FIELD},
}
RESAMPLE = """
!x = tensor<2x3x4xf32>
!y = tensor<2x5x8xf32>
sphere.mesh @mesh <polar = 1>
func.func @f(%x: !x {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}, {}]>}, %b: !x)
    -> (!y, !x, tensor<2xf32>, tensor<2x2x2xcomplex<f32>>) {
  %sum = arith.addf %x, %b : !x
  %fine = sphere.resample %sum from <equiangular, 3 x 4> to <legendre_gauss, 5 x 8> : !x -> !y
  %y = arith.negf %fine : !y
  %mean = sphere.integrate %x on <equiangular, 3 x 4> mean : !x -> tensor<2xf32>
  %c = sphere.sht %x on <equiangular, 3 x 4> lmax 2 mmax 2 : !x -> tensor<2x2x2xcomplex<f32>>
  return %y, %sum, %mean, %c : !y, !x, tensor<2xf32>, tensor<2x2x2xcomplex<f32>>
}
"""


@pytest.mark.parametrize(("name", "ranks"), [("o.nc", 1), ("o.nc", 3), ("o.nc4", 2)])
def test_results_are_written_with_coordinates(name, ranks):
    extra = 'int time(time); time:units = "days since 2000-01-01"; u:missing_value = 5.f;'
    write_netcdf("x.nc", **USUAL, extra=extra, data="time = 3, 4;")
    Path("g.mlir").write_text(RESAMPLE)
    outputs = " ".join(f"--output {result}={name}" for result in ("y", "sum", "mean", "c"))
    inputs = "--input x=x.nc --input b=x.nc --fill x=-1 --fill b=0"
    printed = run(f"g.mlir {inputs} {outputs} --units y=m/s --output-dir . --mesh polar={ranks}")
    assert "read x on <equiangular, 3 x 4>, from longitude 22.500" in printed
    y = sphere.read_field(name, "y")
    np.testing.assert_array_equal(y.values, np.load("y.npy"))
    assert (y.grid, y.units, y.first_longitude) == (("legendre_gauss", 5, 8), "m/s", 22.5)
    assert y.axes == (sphere.Axis("time", (3, 4), {"units": "days since 2000-01-01"}),)
    total = sphere.read_field(name, "sum").values
    np.testing.assert_array_equal(total, np.where(FIELD == 5, -1, 2 * FIELD)[:, ::-1])
    dump = subprocess.check_output(["ncdump", name], text=True)
    assert "float mean(time) ;" in dump
    assert "float c(time, degree, order, complex) ;" in dump


@pytest.mark.parametrize(
    ("changes", "words", "message"),
    [
        (
            {"latitudes": [-60, 0, 60]},
            "--input b=other.nc",
            "its grid is <cell_centred, 3 x 4>, but the graph takes it to be <equiangular, 3 x 4>",
        ),
        (
            {"longitudes": [0, 90, 180, 270]},
            "--input b=other.nc",
            "its columns start at longitude 0.000, but those of input 'x' at 22.500",
        ),
        ({}, "--fill b=0", "--fill is given for 'b', which is not read from a file"),
        ({}, "--fill x=mean", "--fill takes a number or nan, but got 'mean'"),
        ({}, "--units y=m --output y=y.npy", "'y', which is not written to a NetCDF file"),
        ({}, "--output y=pipe.nc", "NetCDF needs a file, not a pipe"),
        ({}, "--output y=o.nc --output sum=./o.nc", "would be written twice"),
    ],
)
def test_a_request_that_does_not_fit_is_refused(changes, words, message):
    write_netcdf("x.nc", **USUAL)
    write_netcdf("other.nc", **USUAL | changes)
    os.mkfifo("pipe.nc")
    Path("g.mlir").write_text(RESAMPLE)
    assert message in run(f"g.mlir --random-inputs 0 --input x=x.nc {words}", succeeds=False)


def test_a_query_lies_on_the_grid_of_the_result():
    graph = Graph()
    query, key = (graph.input(FIELD) for _ in range(2))
    clauses = "from <cell_centred, 3 x 4> to <equiangular, 3 x 4>"
    Path("g.mlir").write_text(
        graph.text(graph.op("attention", [query, key, key], clauses, key.shape))
    )
    for name, latitudes in (("poles.nc", [90, 0, -90]), ("cells.nc", [60, 0, -60])):
        write_netcdf(name, latitudes, [0, 90, 180, 270], {"u": FIELD})
    run("g.mlir --input a0=poles.nc --input a1=cells.nc")
    printed = run("g.mlir --input a0=poles.nc --input a1=poles.nc", succeeds=False)
    assert "the graph takes it to be <cell_centred, 3 x 4>" in printed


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
    path = find("cdf/uv300.nc")
    u, v = (read(f"{path}:{name}", (2, 64, 128)) for name in "UV")
    cosine = np.cos(LATITUDES)

    def curl(east, north):
        along = (np.roll(north, -1, 2) - np.roll(north, 1, 2)) * 128 / (4 * np.pi)
        return (along - np.gradient(east * cosine, LATITUDES[:, 0], axis=1)) / (RADIUS * cosine)

    for got, rough in zip(run_the_example(path), (curl(u, v), curl(-v, u)), strict=True):
        assert np.linalg.norm((got - rough)[:, 4:-4]) < 0.2 * np.linalg.norm(got[:, 4:-4])
