"""The accessor `.sphere`. test_xarray_programs.py has compiled programs, and Dask's clusters."""

import dask
import eccodes
import healpy
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import sphere
import sphere.xarray

ERA5 = sphere.Grid("equiangular", 19, 36, first_longitude=0)
CENTRED = sphere.Grid("cell_centred", 24, 48, first_longitude=3.75)
RADIUS = 6371229
# The powers of the degrees 0, 1 and 2 of `wave`.
POWERS = [4, 1 / 3, 4 / 15]


def wave(north, east):
    north, east = np.deg2rad(north), np.deg2rad(east)
    return 2 + np.sin(north) + np.cos(north) ** 2 * np.sin(2 * east + 1)


def make(grid=ERA5, function=wave):
    """It has two times, the second of which is twice the first."""
    dims = ("time", "y", "x") if len(grid.shape) == 2 else ("time", "cell")
    bare = xr.DataArray(np.ones((2, *grid.shape)), {"time": [6, 12], "height": 2.0}, dims)
    ones = bare.sphere.with_grid(grid)
    field = ones * (ones.time / 6) * function(ones.lat, ones.lon)
    field.attrs = {"units": "K", "long_name": "warmth", "actual_range": [0, 9]}
    return field.rename("t")


def scramble(field):
    """From the south, from the date line, with a repeated column, and the time last."""
    turned = field.assign_coords(lon=(field.lon + 180) % 360 - 180).sortby(["lat", "lon"])
    again = turned.isel(lon=[0]).assign_coords(lon=turned.lon.values[:1] + 360)
    return xr.concat([turned, again], "lon").transpose("lon", "lat", "time")


FIELDS = {
    "equiangular": make,
    "scrambled": lambda: scramble(make(CENTRED)),
    "octahedral": lambda: make(sphere.RingGrid("octahedral", 6)),
    "shuffled": lambda: make(sphere.RingGrid("octahedral", 6)).roll(cell=7, roll_coords=True),
    "nested": lambda: make(sphere.RingGrid("healpix_nested", 8)),
    "chunked": lambda: scramble(make(CENTRED)).chunk(time=1, lat=5),
}


@pytest.mark.parametrize("kind", FIELDS)
def test_mean_spectrum_and_truncation(kind):
    field = FIELDS[kind]()
    mean, spectrum = field.sphere.mean(), field.sphere.spectrum(4, iterations=4)
    assert_allclose(mean, [2, 4])
    assert_allclose(spectrum, np.outer([1, 4], [*POWERS, 0]), atol=1e-9)
    assert (mean.name, set(mean.coords)) == ("t", {"time", "height"})
    assert mean.attrs == {"units": "K", "long_name": "warmth"}
    assert (spectrum.dims, spectrum.units) == (("time", "degree"), "K^2")
    smooth = field.sphere.truncate(2, iterations=4)
    xr.testing.assert_equal(smooth.coords.to_dataset(), field.coords.to_dataset())
    assert smooth.dims == field.dims
    assert abs(smooth - field.time / 6 * (2 + np.sin(np.deg2rad(field.lat)))).max() < 1e-8
    assert abs(field.sphere.truncate(3, iterations=4) - field).max() < 1e-8


@pytest.mark.parametrize("kind", FIELDS)
def test_coefficients_mean_the_same_on_every_grid(kind):
    field, other = FIELDS[kind](), make(sphere.Grid("legendre_gauss", 5, 9, first_longitude=11))
    modes = field.sphere.sht(3, iterations=4)
    xr.testing.assert_allclose(modes, other.sphere.sht(3), atol=1e-8)
    assert abs(other.sphere.sht(3).sphere.isht(field) - field).max() < 1e-9
    xr.testing.assert_allclose(modes.sphere.isht(ERA5), make(), atol=1e-8)


@pytest.mark.parametrize("kind", FIELDS)
@pytest.mark.parametrize(("method", "error"), [("bilinear", 0.1), ("spectral", 0.02)])
def test_a_regridded_field_can_be_subtracted(kind, method, error):
    truth = scramble(make()).rename(lat="latitude", lon="longitude")
    moved = FIELDS[kind]().sphere.regrid(truth, method)
    assert ((moved - truth).sizes, moved.units, "crs" in moved.coords) == (truth.sizes, "K", False)
    assert abs(moved - truth).max() < error


def test_an_exact_regridding_keeps_twice_the_degrees():
    fine = make(function=lambda north, east: np.sin(np.deg2rad(north)) ** 17 + 0 * east)
    assert abs(fine.sphere.regrid(fine, "spectral", exact=True) - fine).max() < 1e-12
    assert abs(fine.sphere.regrid(fine, "spectral") - fine).max() > 1e-3


def test_attributes_may_hold_anything():
    odd = {"nested": [1, [2]], "table": {"a": 1}, "bytes": b"x", "none": np.array([None])}
    assert make().assign_attrs(odd).sphere.mean().attrs.keys() >= odd.keys()


def test_the_grid_follows_a_change_of_coordinates():
    field = make(CENTRED)
    assert field.sphere.grid == scramble(field).sphere.grid == CENTRED
    field["lon"] = field.lon - 3.75
    assert field.sphere.grid.first_longitude == 0


@pytest.mark.parametrize("kind", ["healpix", "healpix_nested", "octahedral"])
def test_results_come_back_from_a_file(kind, tmp_path):
    grid = sphere.RingGrid(kind, 2)
    field = make().sphere.regrid(grid)
    field.to_netcdf(tmp_path / "x.nc")
    read = sphere.read_field(tmp_path / "x.nc", dtype=np.float64)
    assert (read.grid, read.units) == (grid, "K")
    assert_allclose(read.values, field)
    sphere.write_fields(tmp_path / "y.nc", {"t": read})
    assert xr.load_dataset(tmp_path / "y.nc").sphere.grid == grid


def test_healpix_as_icon_writes_it():
    values = np.random.default_rng(0).normal(size=192)
    crs = ((), 0, {"grid_mapping_name": "healpix", "healpix_nside": 4, "healpix_order": "nest"})
    data = xr.Dataset({"t": ("cell", values, {"grid_mapping": "crs"}), "crs": crs})
    power = healpy.anafast(healpy.reorder(values, n2r=True), lmax=7, iter=3)
    expected = power * (2 * np.arange(8) + 1) / (4 * np.pi)
    assert_allclose(data.sphere.spectrum().t, expected)
    assert_allclose(data.set_coords("crs").t.sphere.spectrum(), expected)
    assert data.sphere.truncate(3).sphere.grid == sphere.RingGrid("healpix_nested", 4)
    assert data.sphere.regrid(ERA5).sphere.grid == ERA5
    with pytest.raises(sphere.Error, match='decode_coords="all"'):
        data.t.sphere.mean()


@pytest.mark.parametrize("kind", ["equiangular", "scrambled", "shuffled", "chunked"])
def test_winds(kind):
    """A solid rotation about the poles, plus a flow from the south pole to the north pole."""
    field = FIELDS[kind]()
    north, ones = np.deg2rad(field.lat), xr.ones_like(field).drop_attrs(deep=False)
    u = (ones * 10 * np.cos(north)).assign_attrs(units="m/s")
    v = (ones * 3 * np.cos(north)).assign_attrs(units="m s**-1").transpose()
    flow = u.sphere.vorticity_divergence(v)
    assert abs(flow.vorticity * RADIUS - 20 * np.sin(north)).max() < 1e-7
    assert abs(flow.divergence * RADIUS + 6 * np.sin(north)).max() < 1e-7
    back = flow.vorticity.sphere.winds(flow.divergence)
    assert (flow.vorticity.units, back.u.units, back.v.dims) == ("s-1", "m s-1", u.dims)
    assert max(abs(back.u - u).max(), abs(back.v - v).max()) < 1e-7


@pytest.mark.parametrize("kind", ["equiangular", "octahedral"])
def test_a_missing_value_stays_in_its_field(kind):
    field = FIELDS[kind]()
    holed = field.where((field.time == 12) | (field.lat > 0))
    assert holed.sphere.spectrum(3).isnull().any("degree").values.tolist() == [True, False]
    assert holed.sphere.mean().isnull().values.tolist() == [True, False]
    assert_allclose(holed.sphere.mean(skipna=True), [2.5, 4], atol=0.05)


def test_a_dataset_keeps_what_still_applies():
    data = xr.Dataset({"t": make(), "q": make().isel(time=0, drop=True)}, attrs={"source": "test"})
    data["time_bnds"] = ("time", "bnds"), [[0, 6], [6, 12]]
    data["lat_bnds"] = ("lat", "bnds"), np.zeros((19, 2))
    assert set(data.sphere.truncate(3)) == {"t", "q", "time_bnds", "lat_bnds"}
    for result in (data.sphere.mean(), data.sphere.regrid(CENTRED), data.sphere.sht()):
        assert (set(result), result.attrs) == ({"t", "q", "time_bnds"}, {"source": "test"})
    xr.testing.assert_allclose(data.sphere.sht().sphere.isht(data).t, data.t)


def test_types_and_many_fields(monkeypatch):
    monkeypatch.setattr("sphere.xarray._blocks._VALUES_A_RUN", 3 * 19 * 36)
    steps = xr.DataArray(np.arange(7), dims="step")
    ones = xr.ones_like(make().isel(time=0))
    for given, computed in [("i2", "f4"), ("f2", "f4"), ("i4", "f8"), (">f4", "f4")]:
        mean = (steps * ones).astype(given).sphere.mean()
        assert mean.dtype == computed
        assert_allclose(mean, steps, rtol=1e-6)
    assert (steps * ones)[:0].sphere.spectrum(3).shape == (0, 3)


def test_chunks_are_read_only_when_they_are_needed():
    def read(block, block_id=None):
        seen.append(block_id[0])
        return block

    seen, field = [], make().chunk(time=1)
    field.data = field.data.map_blocks(read, meta=field.data._meta)
    lazy = field.sphere.regrid(CENTRED).sphere.truncate(5).sphere.spectrum()
    assert (seen, lazy.chunksizes["time"]) == ([], (1, 1))
    lazy.isel(time=1).compute()
    assert seen == [1]


def test_dask_tells_grids_apart_by_their_first_longitudes():
    grids = [ERA5._replace(first_longitude=east) for east in (1, 5)]
    lazy = dask.compute(*(make().chunk().sphere.regrid(grid) for grid in grids))
    for result, grid in zip(lazy, grids, strict=True):
        xr.testing.assert_identical(result, make().sphere.regrid(grid))


def test_a_grib_file_on_a_reduced_gaussian_grid(tmp_path):
    message = eccodes.codes_grib_new_from_samples("reduced_gg_pl_32_grib2")
    places = (eccodes.codes_get_array(message, key) for key in ("latitudes", "longitudes"))
    eccodes.codes_set(message, "bitsPerValue", 24)
    eccodes.codes_set_values(message, wave(*places))
    with open(tmp_path / "t.grib", "wb") as file:
        eccodes.codes_write(message, file)
    field = xr.open_dataset(tmp_path / "t.grib", engine="cfgrib").t
    lengths = eccodes.codes_get_array(message, "pl")
    assert field.sphere.grid == sphere.RingGrid("reduced_gauss", lengths)
    assert_allclose(field.sphere.spectrum()[:4], [*POWERS, 0], atol=1e-5)
    assert not {"GRIB_pl", "GRIB_gridType"} & {*field.sphere.regrid(ERA5).attrs}
    field.to_netcdf(tmp_path / "t.nc")
    assert sphere.read_field(tmp_path / "t.nc").grid == field.sphere.grid


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_zarr_store_of_weatherbench(tmp_path):
    """Its longitudes come first, and its latitudes run from the south."""
    field = make(sphere.Grid("cell_centred", 32, 64)).rename(lat="latitude", lon="longitude")
    field = field.expand_dims(level=[500, 850]).sortby("latitude").astype("f4")
    field.transpose("time", "level", "longitude", "latitude").chunk(time=1).to_zarr(tmp_path / "z")
    spectrum = xr.open_zarr(tmp_path / "z").t.sphere.spectrum()
    assert spectrum.sizes == {"time": 2, "level": 2, "degree": 16}
    assert_allclose(spectrum.sel(time=6, level=850)[:3], POWERS, rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.sel(lat=slice(60, 0)).sphere.mean(), "not the whole globe"),
        (lambda x: x.drop_vars("lat").sphere.mean(), "with_grid states a grid"),
        (lambda x: x.sphere.with_grid(CENTRED), "does not have the extents"),
        (lambda x: (x * 1j).sphere.mean(), "holds complex128"),
        (lambda x: x.chunk().sphere.truncate(-1), "lmax"),
        (lambda x: x.sphere.regrid(CENTRED, "cubic"), "unknown method"),
        (lambda x: x.sphere.regrid(CENTRED, lmax=3), 'need method="spectral"'),
        (lambda x: x.sphere.regrid("healpix"), "expected a sphere.Grid"),
        (lambda x: x.sphere.isht(ERA5), "degree and order"),
        (lambda x: x.sphere.sht().isel(degree=slice(1, 4)).sphere.isht(x), "count up from 0"),
        (lambda x: x.rename(time="degree").sphere.spectrum(), "'degree', which is in use"),
        (lambda x: x.sphere.vorticity_divergence(x[::-1]), "different labels"),
        (lambda x: x.sphere.vorticity_divergence(make(CENTRED)), "regrid one of them"),
        (lambda x: x.sphere.winds(x.assign_attrs(units="m")), "different units, K and m"),
        (lambda x: xr.Dataset().sphere.mean(), "no variables"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sphere.Error, match=message):
        call(make())
