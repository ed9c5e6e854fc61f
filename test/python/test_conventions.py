"""The rarer conventions of NetCDF files, selections, and the formats that sphere only names."""

import dataclasses
from pathlib import Path

import healpy
import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sphere
from test_fields import GLOBE, PLAIN, X, make, read

REDUCED = sphere.RingGrid("reduced_gauss", [4, 6, 6, 4])
POINTS = np.arange(20)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("element", "marks", "stored", "value"),
    [
        ("byte", "u:valid_range = 0s, 255s;", -56, 200),
        ("byte", 'u:valid_range = 0s, 255s; u:_Unsigned = "false";', -56, np.nan),
        ("short", 'u:_Unsigned = "true";', "_", np.nan),
        ("short", "u:scale_factor = 0.01f; u:valid_range = 0., 30000.;", 28000, 280),
        ("short", "u:scale_factor = 0.01f; u:valid_range = 0.f, 300.f;", 28000, 280),
        ("short", "u:scale_factor = 0.01f; u:valid_max = 250.5;", 28000, np.nan),
    ],
)
def test_unsigned_values_and_ranges(element, marks, stored, value):
    variables = PLAIN.replace("float u", f"{element} u") + marks
    field = sphere.read_field(make(variables, u=[stored, *[1] * 23], **GLOBE), fill=np.nan)
    assert field.values.flat[0] == pytest.approx(value, nan_ok=True)
    assert field.filled == np.isnan(value)


def test_a_fill_that_replaces_everything_says_why():
    path = make(PLAIN + "u:valid_min = 50.f;", u=X, **GLOBE)
    with pytest.warns(UserWarning, match=r"24 of 24 values \(100.0%\).* the attribute valid_min"):
        read(path, fill=0)


def test_written_gaps_are_marked():
    field = sphere.Field(np.where(X == 5, np.nan, X), sphere.Grid("equiangular", 3, 4))
    sphere.write_fields("y.nc", {"u": field})
    with netCDF4.Dataset("y.nc") as file:
        assert_array_equal(file["u"][:].mask, X == 5)


def test_units_that_point_west_and_south():
    marks = 'lat:units = "degrees_south"; lon:units = "degrees_W";'
    assert_array_equal(read(make(PLAIN + marks, u=X, **GLOBE)), X[:, ::-1, [0, 3, 2, 1]])


def test_axes_of_one_entry_may_come_anywhere():
    variables = "float a(y); float b(x); float u(y, t, x, z);"
    path = make(
        variables, sizes="t = 1; y = 3; x = 4; z = 1;", a=[90, 0, -90], b=GLOBE["lon"], u=X[0]
    )
    assert_array_equal(read(path), X[None, :1])


@pytest.mark.parametrize("order", ["y, x", "x, y"])
def test_coordinates_that_repeat_along_the_other_axis(order):
    places = np.meshgrid([-90, 0, 90], GLOBE["lon"], indexing="ij" if order == "y, x" else "xy")
    variables = f"float lat({order}); float lon({order}); float u(t, y, x);"
    assert_array_equal(read(make(variables, lat=places[0], lon=places[1], u=X)), X[:, ::-1])


def test_half_cells_at_the_poles():
    latitudes = [-89, *range(-86, 87, 4), 89]
    path = make(sizes="t = 1; y = 46; x = 4;", lat=latitudes, lon=GLOBE["lon"], u=np.ones(184))
    assert sphere.read_field(path).grid == ("equiangular", 46, 4)


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    "marks",
    [
        'c:indexing_scheme = "{}"; c:refinement_level = 1;',
        'c:healpix_order = "{:.4}"; c:healpix_nside = 2;',
        None,
    ],
)
def test_healpix(marks, is_nested):
    variables, data = "float u(t, p);", {"u": np.arange(96)}
    if marks:
        variables += 'int c; u:grid_mapping = "c"; c:grid_mapping_name = "healpix";'
        variables += marks.format("nested" if is_nested else "ring")
    else:
        variables += "double lat(p); double lon(p);"
        data["lon"], data["lat"] = healpy.pix2ang(2, np.arange(48), is_nested, lonlat=True)
    field = sphere.read_field(make(variables, sizes="t = 2; p = 48;", **data))
    assert field.grid == sphere.RingGrid("healpix_nested" if is_nested else "healpix", 2)
    assert_array_equal(field.values.ravel(), np.arange(96))


@pytest.mark.parametrize(
    ("marks", "counts"),
    [
        ('c:points_per_latitude = "n";', [4, 6, 6, 4]),
        ('c:accumulated_points_per_latitude = "n";', [4, 10, 16, 20]),
        ('u:CDI_grid_type = "gaussian_reduced"; u:CDI_grid_reduced_points = "n";', [4, 6, 6, 4]),
    ],
)
def test_a_reduced_gaussian_grid_by_its_lengths(marks, counts):
    variables = f'float u(p); int n(y); int c; c:grid_mapping_name = "reduced_gaussian"; {marks}'
    field = sphere.read_field(make(variables, sizes="y = 4; p = 20;", u=POINTS, n=counts), "u")
    assert field.grid == REDUCED
    assert_array_equal(field.values, POINTS)


def test_the_points_of_a_ring_grid_may_come_in_any_order():
    order = np.random.default_rng(0).permutation(20)
    north, east = np.rad2deg(REDUCED.latitudes())[order], np.rad2deg(REDUCED.longitudes())[order]
    variables, sizes = "float u(p); float lat(p); float lon(p);", "p = 20;"
    assert_array_equal(
        read(make(variables, sizes=sizes, u=order, lat=north, lon=east - 360)), POINTS
    )
    with pytest.raises(sphere.Error, match=r"longitudes at the latitude .* are not those of"):
        read(make(variables, sizes=sizes, u=order, lat=north, lon=east / 2))


def test_a_grid_stated_by_hand():
    grid = sphere.Grid("cell_centred", 3, 4)
    field = sphere.read_field(make(u=X, lat=[-70, 0, 70], lon=[45, 135, 225, 315]), grid=grid)
    assert (field.grid, field.placed_grid) == (grid, grid._replace(first_longitude=45))
    assert_array_equal(field.values, X[:, ::-1])
    assert_array_equal(read(make("float u(p);", sizes="p = 20;", u=POINTS), grid=REDUCED), POINTS)
    with pytest.raises(sphere.Error, match="does not have the extents of <healpix, 1>"):
        read("x.nc", grid=sphere.RingGrid("healpix", 1))


@pytest.mark.parametrize(
    ("calendar", "entries", "picked"),
    [
        ("standard", 60, [1]),
        ("standard", ["@-1", "@0"], [1, 0]),
        ("standard", "2000-03-01", [1]),
        ("standard", np.datetime64("2000-01-01T12:00"), [0]),
        ("noleap", "2000-03-02", [1]),
        ("360_day", "2000-03-01", [1]),
    ],
)
def test_selection(calendar, entries, picked):
    marks = f'double t(t); t:units = "days since 2000-1-1"; t:calendar = "{calendar}";'
    field = sphere.read_field(make(PLAIN + marks, u=X, t=[0.5, 60], **GLOBE), select={"t": entries})
    assert_array_equal(field.values, X[picked])
    assert_array_equal(field.axes[0].values, np.array([0.5, 60])[picked])


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ({"t": 7}, "'t' has no entry 7; it has 500, 850"),
        ({"t": "@2"}, "'t' has 2 entries, so none is at @2"),
        ({"t": []}, "names no entry"),
        ({"y": 0}, "no axis 'y' to select from; it has t"),
    ],
)
def test_a_selection_that_finds_nothing(select, message):
    with pytest.raises(sphere.Error, match=message):
        read(make(PLAIN + "int t(t);", u=X, t=[500, 850], **GLOBE), select=select)


@pytest.mark.parametrize("path", ["y.nc", "y.nc4"])
def test_names_and_scalars_come_back(path):
    axes, height = (sphere.Axis("variable", texts=("t2m", "ü")),), sphere.Axis("height", (2,))
    field = sphere.Field(np.ones((2, 20)), REDUCED, "K", axes=axes, scalars=(height,))
    sphere.write_fields(path, {"u": field})
    back = sphere.read_field(path)
    assert (back.grid, back.axes, back.scalars) == (REDUCED, axes, (height,))
    assert read(path, select={"variable": "ü"}).shape == (1, 20)
    with pytest.raises(sphere.Error, match="must have one entry"):
        sphere.write_fields(path, {"u": dataclasses.replace(field, scalars=axes)})


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("x", b"GRIB", 'a GRIB file; open it with xarray.open_dataset.path, engine="cfgrib"'),
        ("x/zarr.json", b"{}", "a Zarr store; open it with xarray.open_zarr"),
        ("x", b"\x0e\x03\x13\x01", "an HDF4 file"),
        ("x", b"II*\0", "a TIFF file"),
        ("x", b"SIMPLE  = T", "a FITS file"),
        ("x", b'\x10\0\0\0\0\0\0\0{"w":{"dtype":1', "a safetensors file"),
        ("x", b"version https://git-lfs.example", "a pointer of Git LFS"),
        ("x", b"\n<!DOCTYPE html>", "a web page"),
        ("x", b"", "it is empty"),
    ],
)
def test_another_format_is_named(name, start, message):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(start)
    with pytest.raises(sphere.Error, match=message):
        read("x")
