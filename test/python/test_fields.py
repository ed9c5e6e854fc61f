"""The reader and the writer of fields, through Python, on files that ncgen makes."""

import dataclasses
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sphere
from graphs import GRID_KINDS

X = np.arange(24).reshape(2, 3, 4)
PLAIN = "float lat(y); float lon(x); float u(t, y, x);"
GLOBE = {"lat": [90, 0, -90], "lon": [0, 90, 180, 270]}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(variables=PLAIN, kind="classic", sizes="t = 2; y = 3; x = 4;", tail="", **data):
    spelt = (f"{name} = {', '.join(map(str, np.ravel(values)))};" for name, values in data.items())
    text = f"netcdf made {{ dimensions: {sizes} variables: {variables} data: {''.join(spelt)}"
    subprocess.run(
        ["ncgen", "-k", kind, "-o", "x.nc"], input=f"{text}\n{tail}}}".encode(), check=True
    )
    return "x.nc"


def read(path, variable=None, **options):
    return sphere.read_field(path, variable, **options).values


@pytest.mark.parametrize(
    ("north", "east", "marks"),
    [
        ("LAT", "Long", ""),
        ("Latitude", "lon_0", ""),
        ("a", "b", 'a:units = "degree_N"; b:units = "Degrees East";'),
        ("a", "b", 'a:standard_name = "latitude"; b:long_name = "Longitude";'),
        ("a", "b", 'a:axis = "Y"; b:axis = "X"; a:units = "degrees";'),
    ],
)
@pytest.mark.parametrize("order", ["txy", "yxt", "xty"])
def test_marked_axes_are_found_in_any_order(north, east, marks, order):
    variables = f"float w(y); float {north}(y); int {east}(x); short u({', '.join(order)}); {marks}"
    stored = np.einsum(f"tyx->{order}", np.roll(X[:, ::-1], 2, axis=2))
    data = {north: [-90, 0, 90], east: [-180, -90, 0, 90], "w": [90, 0, -90]}
    np.testing.assert_array_equal(read(make(variables, u=stored, **data)), X)


def test_unmarked_axes_are_the_last_two():
    variables = "float w(y); float a(y); float b(x); float u(t, y, x);"
    path = make(variables, w=[1, 2, 1], a=[-90, 0, 90], b=GLOBE["lon"], u=X)
    np.testing.assert_array_equal(read(path), X[:, ::-1])


@pytest.mark.parametrize(
    ("longitudes", "columns", "first"),
    [
        ([180, 270, 0, 90], [2, 3, 0, 1], 0),
        ([90, 0, -90, -180], [1, 0, 3, 2], 0),
        ([-0.01, 90.5, 179, 270], [0, 1, 2, 3], 0),
        ([-135, -45, 45, 135], [2, 3, 0, 1], 45),
        ([380, 290, 200, 110], [0, 3, 2, 1], 20),
        ([90, 180, 270, 360, 450], [3, 0, 1, 2], 0),
        ([0, 90, 180, 270, 0], [0, 1, 2, 3], 0),
    ],
)
def test_columns_start_at_or_just_east_of_zero(longitudes, columns, first):
    stored = np.arange(6 * len(longitudes)).reshape(2, 3, -1)
    sizes = f"t = 2; y = 3; x = {len(longitudes)};"
    field = sphere.read_field(make(sizes=sizes, lat=GLOBE["lat"], lon=longitudes, u=stored))
    np.testing.assert_array_equal(field.values, stored[..., columns])
    assert field.first_longitude == first


def test_coordinates_in_radians():
    angles = {name: np.radians(values) for name, values in GLOBE.items()}
    path = make(PLAIN + 'lat:units = "radians"; lon:units = "rad";', u=X, **angles)
    assert sphere.read_field(path).grid == ("equiangular", 3, 4)


@pytest.mark.parametrize(
    ("element", "marks", "stored", "expected"),
    [
        ("short", "u:scale_factor = -0.5; u:add_offset = 3.; u:missing_value = 2s;", [4, 2], 1),
        ("short", 'u:scale_factor = "0.25"; u:missing_value = "-99";', [4, -99], 1),
        ("byte", 'u:_Unsigned = "true"; u:_FillValue = -1b;', [-2, -1], 254),
        ("int", "u:_FillValue = 16777216;", [16777217, 16777216], 16777217),
        ("float", "u:missing_value = -99.9, 1e20;", [5, 1e20], 5),
        ("double", "u:missing_value = -99.9f;", [1e300, -99.9], 1e300),
        ("double", "", [5, "_"], 5),
        ("float", "", [5, "NaNf"], 5),
        ("float", "u:valid_min = -1.8;", [-1.8, -1.9], np.float32(-1.8)),
        ("short", "u:scale_factor = 2.f; u:valid_range = 0s, 10s;", [10, 11], 20),
        ("short", "u:scale_factor = -2.f; u:valid_range = -10.f, 0.f;", [5, 6], -10),
    ],
)
def test_values_are_unpacked_and_gaps_are_found(element, marks, stored, expected):
    variables = PLAIN.replace("float u", f"{element} u") + marks
    path = make(variables, u=np.array([stored[0]] * 23 + [stored[1]], object), **GLOBE)
    with pytest.raises(sphere.Error, match=r"missing values, one at latitude -90.00 and .* 270.00"):
        read(path)
    assert read(path, fill=-7, dtype=np.float64).ravel().tolist() == [expected] * 23 + [-7]


def test_a_download_packed_with_a_fill_value_that_it_cannot_hold():
    """ncgen refuses a `_FillValue` of another type, so it gets its name afterwards."""
    marks = "u:scale_factor = -0.5; u:_FillValuX = NaN;"
    path = Path(make(PLAIN.replace("float u", "short u") + marks, "nc6", u=X - 32767, **GLOBE))
    path.write_bytes(path.read_bytes().replace(b"_FillValuX", b"_FillValue"))
    np.testing.assert_array_equal(read(path), (32767 - X) / 2)


@pytest.mark.parametrize("length", [0, 700, 3000, 9000])
def test_a_header_that_is_longer_than_the_data(length):
    path = make(PLAIN + f':history = "{"h" * length}";', u=X, **GLOBE)
    np.testing.assert_array_equal(read(path), X)
    whole = Path(path).read_bytes()
    for end in (whole.rindex(np.array(23, ">f4").tobytes()) + 3, 60):
        Path(path).write_bytes(whole[:end])
        with pytest.raises(sphere.Error, match="it is cut short"):
            read(path)


def test_a_group_takes_coordinates_from_its_parent():
    data = ", ".join(map(str, X.ravel()))
    group = f'group: g {{ variables: uint64 v(t, y, x); string v:units = "°C"; data: v = {data}; }}'
    path = make("float lat(y); float lon(x);", "nc4", tail=group, **GLOBE)
    for name in (None, "g/v", "/g/v"):
        field = sphere.read_field(path, name)
        assert (field.values.tolist(), field.units) == (X.tolist(), "°C")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lat": [10, 0, -10]}, "it covers latitudes -10.00 to 10.00, not the whole globe"),
        ({"lat": [90, 20, -90]}, "uneven or off centre: they lie up to 20.00 degrees from"),
        ({"lat": [90, "_", -90]}, "some of its latitudes are missing"),
        ({"lon": [0, 10, 20, 30]}, "it covers longitudes 0.00 to 30.00, not the whole globe"),
        ({"lon": [0, 60, 180, 270]}, "its longitudes from 0.00 to 270.00 are uneven"),
        ({"sizes": "t = 2; y = 1; x = 4;", "lat": [0]}, "fewer than two latitudes"),
        ({"sizes": "t = 1; y = 20000; x = 4;"}, "20000 x 4 is past the limit of 16384 x 65536"),
        ({"variables": PLAIN.replace("lon(x)", "lon(y)"), "lon": [0] * 3}, "an unstructured grid"),
        ({"variables": PLAIN.replace("lat(y)", "lat(y, x)")}, "a curvilinear grid: 'lat'"),
        ({"variables": PLAIN + 'lat:standard_name = "grid_latitude";'}, "a rotated pole"),
        (
            {"variables": "float lat(t); float lon(t); float a(y); float u(y, x);", "a": [1, 2, 3]}
            | {"lat": 0, "lon": 0},
            "marked as the latitudes of 'u'; if 'a' holds them, it covers latitudes 1.00 to 3.00",
        ),
        (
            {"kind": "nc4", "sizes": "t = 2000000000; y = 3; x = 4;"}
            | {"variables": PLAIN.replace("u(t", "u(t, t") + "u:_ChunkSizes = 1, 1, 3, 4;"},
            "past the limit of 2^44 elements",
        ),
        (
            {"kind": "nc4", "sizes": "t = 1000000; y = 3; x = 4;"}
            | {"variables": PLAIN.replace("u(t", "u(t, t") + "u:_ChunkSizes = 1, 1, 3, 4;"},
            "the field needs 48 TB of memory",
        ),
    ],
)
def test_what_is_no_global_field_is_refused(changes, message):
    with pytest.raises(sphere.Error, match=f"cannot read 'x.nc': .*{re.escape(message)}"):
        read(make(**GLOBE | changes))


def test_wrong_requests_are_refused():
    np.save("x.npy", X)
    make(PLAIN.replace("u(", "wind("), wind=X, **GLOBE)
    for arguments, options, message in [
        (["x.npy"], {}, "has no coordinates; use numpy.load"),
        (["x.nc", "Wnid"], {}, "it has: wind; did you mean 'wind'"),
        (["x.nc\0"], {}, "holds a null character"),
        (["absent.nc"], {}, "cannot read 'absent.nc': No such file"),
        (["x.nc"], {"dtype": int}, "as float32 or float64, not int64"),
    ]:
        with pytest.raises(sphere.Error, match=message):
            read(*arguments, **options)


@pytest.mark.parametrize("kind", GRID_KINDS)
@pytest.mark.parametrize("name", ["é.nc", "x#mode=zarr.NC4"])
def test_a_written_file_is_read_back(kind, name):
    time = sphere.Axis("time", (0.5, 2.0), {"units": "days since 2000-01-01", "calendar": "noleap"})
    values = np.random.default_rng(0).normal(size=(2, 1, 37, 50))
    field = sphere.Field(values, sphere.Grid(kind, 37, 50), 'K "x"', 3.6, (time, sphere.Axis("z")))
    mask = sphere.Field(np.ma.masked_equal(X.astype("i2"), 5), sphere.Grid("cell_centred", 3, 4))
    sphere.write_fields(name, {"t": field, "lat": mask, "twin": field})
    back = sphere.read_field(name, "twin", dtype=np.float64)
    np.testing.assert_array_equal(back.values, values)
    assert dataclasses.astuple(back)[1:] == dataclasses.astuple(field)[1:]
    np.testing.assert_array_equal(read(name, "lat", fill=5), X)
    Path(name).rename("plain")
    dump = subprocess.check_output(["ncdump", "-h", "plain"], text=True)
    assert "double twin(time, z, lat_2, lon) ;" in dump
    assert "float lat(lat_axis0, lat_3, lon_2) ;" in dump
    made = subprocess.check_output(["ncdump", "-k", "plain"], text=True)
    assert made == ("64-bit offset\n" if name == "é.nc" else "netCDF-4\n")


def test_threads_write_and_read_fields_of_several_slabs(capfd):
    values = np.random.default_rng(0).standard_normal((5, 400, 1100), np.float32)

    def copy(name):
        field = sphere.Field(values, sphere.Grid("lobatto", 400, 1100))
        sphere.write_fields(name, {"x": field})
        return np.array_equal(read(name), values)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(copy, ["a.nc", "b.nc4", "c.nc4", "d.cdf"]))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("path", "name", "changes", "message"),
    [
        ("x.npy", "u", {}, "it must end in .nc, .cdf or .nc4"),
        ("absent/x.nc", "u", {}, "cannot write 'absent/x.nc': No such file"),
        ("x.nc", "a/b", {}, "cannot write 'x.nc': 'a/b': NetCDF: Name contains illegal"),
        ("x.nc", "u", {"values": X[:0]}, "a NetCDF variable cannot be empty"),
        ("x.nc", "u", {"values": X * 1j}, "must hold real numbers"),
        ("x.nc", "u", {"values": X.T}, r"but its grid ends in \(3, 4\)"),
        ("x.nc", "u", {"grid": ("legendre_gaus", 3, 4)}, "did you mean 'legendre_gauss'"),
        ("x.nc", "u", {"axes": [sphere.Axis("t", [1])]}, "do not match its leading shape"),
        ("x.nc", "u", {"axes": [sphere.Axis("t")] * 2}, "do not match its leading shape"),
        ("x.nc", "u", {"first_longitude": np.nan}, "must be finite"),
        ("x.nc", "u", {"units": 1}, "a part of the wrong type: .*units"),
    ],
)
def test_a_field_that_cannot_be_written_leaves_the_old_file(path, name, changes, message):
    Path("x.nc").write_text("earlier")
    field = sphere.Field(**{"values": X, "grid": sphere.Grid("equiangular", 3, 4)} | changes)
    with pytest.raises(sphere.Error, match=message):
        sphere.write_fields(path, {name: field})
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]
