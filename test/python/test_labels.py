"""sphere-run compares the labels of its inputs, and gives its results those that still apply."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import sphere
from test_sphere_run import read_map, read_png, run
from test_xarray import CENTRED, make, scramble, wave
from test_xarray_programs import OPEN, trace, with_levels

GRID = sphere.Grid("equiangular", 19, 36)
SHAPE = (2, 2, 19, 36)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(function, **shapes):
    Path("g.mlir").write_text(trace(function, **shapes).text())


def save(**fields):
    for name, field in fields.items():
        field.drop_attrs(deep=False).rename("t").to_netcdf(f"{name}.nc")
    return " ".join(f"--input {name}={name}.nc" for name in fields)


def load(name="y"):
    return xr.load_dataset("out.nc")[name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.transpose("level", ...), "those axes in different orders"),
        (lambda x: x.isel(level=[1, 0]), "--select b:level=VALUE,... reads the entries in another"),
        (lambda x: x.assign_coords(lon=x.lon + 5), "start at longitude 5.000"),
    ],
)
def test_inputs_that_would_be_paired_wrongly(change, message):
    write(lambda g, a, b: a - b, a=SHAPE, b=SHAPE)
    field = with_levels(make())
    assert message in run(f"g.mlir {save(a=field, b=change(field))}", succeeds=False)


def test_a_selection_puts_levels_in_order():
    write(lambda g, a, b: a - b, a=SHAPE[1:], b=SHAPE[1:])
    field = with_levels(make())
    inputs = save(a=field, b=field.isel(level=[1, 0], time=1))
    run(f"g.mlir {inputs} --select a:time=12 --select b:level=500,850 --output y=out.nc")
    assert (load().level.values.tolist(), load().time.item()) == ([500, 850], 12)
    assert not load().any()


def test_other_times_warn_and_are_dropped():
    write(lambda g, a, b: a - b, a=SHAPE, b=SHAPE)
    field = with_levels(make())
    inputs = save(a=field, b=field.assign_coords(time=[0, 6], height=10))
    assert "hold (6, 12) and (0, 6)" in run(f"g.mlir {inputs} --output y=out.nc", stderr_too=True)
    assert set(load().coords) == {"level", "lat", "lon"}


def test_times_that_are_counted_differently_agree():
    write(lambda g, a, b: a - b, a=SHAPE[1:], b=SHAPE[1:])
    a = make().assign_coords(time=("time", [24, 36], {"units": "hours since 2000-01-01"}))
    b = make().assign_coords(time=("time", [0, 0.5], {"units": "days since 2000-01-02"}))
    assert "warning" not in run(f"g.mlir {save(a=a, b=b)} --output y=out.nc", stderr_too=True)
    assert load().time[0] == np.datetime64("2000-01-02")


RESULTS = {
    "mean": (lambda g, x: g.integrate(x, GRID, mean=True), ("time", "level")),
    "zonal": (lambda g, x: g.reduce("mean", x, [3]), ("time", "level", "lat")),
    "climate": (lambda g, x: g.reduce("mean", x, [0]), ("level", "lat", "lon")),
    "swapped": (lambda g, x: g.einsum("tlhw->lthw", x), ("level", "time", "lat", "lon")),
    "modes": (lambda g, x: g.sht(x, GRID, lmax=3), ("time", "level", "degree", "order", "complex")),
    "moved": (
        lambda g, x: g.resample(x, GRID, sphere.RingGrid("healpix_nested", 2)),
        ("time", "level", "cell"),
    ),
    "total": (lambda g, x: g.reduce("sum", x, [0, 1, 2, 3]), ()),
}


@pytest.mark.parametrize("path", ["out.nc", "out.nc4"])
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_has_its_coordinates_and_is_read_back(name, path):
    function, dims = RESULTS[name]
    field = with_levels(make())
    write(function, x=SHAPE)
    run(f"g.mlir {save(x=field)} --output y={path} --output-dir .")
    first = xr.load_dataset(path).y
    assert (first.dims, first.height.item()) == (dims, 2)
    for dim in field.dims:
        assert dim not in first.indexes if dim not in dims else first[dim].equals(field[dim])
    values = np.load("y.npy")
    write(lambda g, x: -x, dtype=values.dtype, x=values.shape)
    run(f"g.mlir --input x={path}:y --output y=again.nc")
    xr.testing.assert_equal(xr.load_dataset("again.nc").y, -first)


def test_one_level_becomes_a_scalar():
    write(lambda g, x: g.reshape(g.slice(x, 1, 1, 2), (2, 19, 36)), x=SHAPE)
    run(f"g.mlir {save(x=with_levels(make()))} --output y=out.nc")
    assert (load().dims, load().level.item()) == (("time", "lat", "lon"), 850)


def test_mixed_levels_lose_their_labels():
    write(lambda g, x, w: g.einsum("oi,tihw->tohw", w, x), x=SHAPE, w=(2, 2))
    run(f"g.mlir {save(x=with_levels(make()))} --random-inputs 0 --output y=out.nc")
    assert set(load().coords) == {"time", "lat", "lon", "height"}


@pytest.mark.parametrize("grid", [OPEN, CENTRED])
def test_a_model_minus_era5(grid):
    write(lambda g, a, b: g.resample(a, grid, GRID) - b, a=(2, 24, 48), b=SHAPE[1:])
    run(f"g.mlir {save(a=scramble(make(CENTRED)), b=make())} --output y=out.nc")
    assert_array_equal(load().lon, make().lon)
    assert abs(load()).max() < 0.05


def test_stored_coefficients_mean_the_same_in_a_later_run():
    write(lambda g, x: g.sht(x, OPEN, lmax=3), x=(2, 24, 48))
    run(f"g.mlir {save(x=make(CENTRED))} --output y=c.npy")
    write(lambda g, c: g.isht(c, GRID), dtype=np.complex128, c=(2, 3, 3))
    run("g.mlir --input c=c.npy --output y=out.nc")
    assert_allclose(load(), make(), atol=1e-9)


def test_coefficients_that_were_rearranged_are_refused():
    write(lambda g, x: g.sht(x, GRID, lmax=3), x=(19, 36))
    run("g.mlir --random-inputs 0 --output y=out.nc")
    xr.load_dataset("out.nc").transpose("order", ...).to_netcdf("turned.nc")
    write(lambda g, c: g.isht(c, GRID), dtype=np.complex128, c=(3, 3))
    run("g.mlir --input c=out.nc")
    for words in ("c=turned.nc", "c=out.nc --select c:degree=2,1,0"):
        assert "takes it to be the degrees from 0 up" in run(f"g.mlir --input {words}", False)


def test_a_grid_by_hand_and_a_fill():
    write(lambda g, x: -x, x=(48,))
    np.save("x.npy", np.where(np.arange(48) < 12, np.nan, 1))
    words = ["g.mlir", "--input", "x=x.npy", "--fill", "x=0", "--output", "y=out.nc", "--grid"]
    assert "replaced 12 of 48 values (25.0%)" in run([*words, "x=<healpix, 2>"])
    assert sphere.read_field("out.nc").grid == sphere.RingGrid("healpix", 2)
    assert "the extents of <healpix, 3>" in run([*words, "x=<healpix, 3>"], succeeds=False)
    assert "unknown grid" in run([*words, "x=<hexagons, 3>"], succeeds=False)


@pytest.mark.parametrize(
    "grid", [CENTRED, sphere.RingGrid("healpix_nested", 8), sphere.RingGrid("octahedral", 12)]
)
def test_a_map_shows_each_point_in_its_place(grid):
    write(lambda g, x: x + x, x=(2, *grid.shape))
    run(f"g.mlir {save(x=make(grid))} --plot y.png")
    expected = wave(89.5 - np.arange(180)[:, None], np.arange(360) - 179.5)
    # The green of the colour scale rises all the way.
    assert np.corrcoef(read_map("y.png")[..., 1].ravel(), expected.ravel())[0, 1] > 0.98


def test_a_map_has_a_title_and_units():
    write(lambda g, x: -x, x=SHAPE)
    inputs, pictures = save(x=with_levels(make())), []
    for options in ("", "--title Warmth", "--units y=K"):
        run(f"g.mlir {inputs} --plot y.png {options}")
        pictures.append(read_png("y.png"))
    titled, measured = (np.nonzero(picture != pictures[0]) for picture in pictures[1:])
    assert titled[0].max() < 48
    assert measured[1].max() > 1200
