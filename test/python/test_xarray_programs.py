"""Compiled programs on labelled arrays, and the accessor on a cluster of Dask."""

import os
import pickle

import numpy as np
import pytest
import xarray as xr
from distributed import Client
from numpy.testing import assert_allclose

import sphere
from conftest import ROOT
from test_xarray import CENTRED, ERA5, make, scramble

OPEN = sphere.Grid("cell_centred", 24, 48)
DOUBLING = """!t = tensor<?x19x36xf32>
func.func @f(%x: !t) -> !t {
  %y = arith.addf %x, %x : !t
  return %y : !t
}"""


def trace(function, dtype=np.float64, **shapes):
    graph = sphere.Graph()
    results = function(graph, *(graph.input(name, shape, dtype) for name, shape in shapes.items()))
    for name, result in results.items() if isinstance(results, dict) else [("y", results)]:
        graph.output(name, result)
    return graph


def build(*arguments, **shapes):
    return trace(*arguments, **shapes).compile()


def with_levels(field):
    levels = xr.DataArray([1.0, 2.0], {"level": [500, 850]})
    return (field * levels).transpose("time", "level", ...).assign_attrs(field.attrs)


@pytest.mark.parametrize("leading", [(), (1,), (2,), (1, 2), (2, 1, 2)])
@pytest.mark.parametrize("chunks", [None, {"time": 1, "lon": 7}])
def test_other_dimensions_are_looped_over(leading, chunks):
    field = with_levels(scramble(make(CENTRED)))
    smooth = build(lambda g, x: g.isht(g.sht(x, OPEN, lmax=2), OPEN), x=(*leading, 24, 48))
    result = (field.chunk(chunks) if chunks else field).sphere.apply(smooth)
    assert (result.dims, result.units, result.name) == (("time", "level", "lat", "lon"), "K", "y")
    assert bool(result.chunks) == bool(chunks)
    xr.testing.assert_allclose(result.transpose(*field.dims), field.sphere.truncate(2))


@pytest.mark.parametrize("kind", ["healpix", "octahedral"])
def test_results_get_the_coordinates_that_apply(kind):
    ring_grid = sphere.RingGrid(kind, 2)

    def function(graph, t, weight):
        return {
            "mean": graph.integrate(t, ERA5, mean=True),
            "zonal": graph.reduce("mean", t, [2]),
            "low": graph.slice(t, 0, 1, 2),
            "both": graph.concat([t, graph.slice(t, 0, 0, 1)], 0),
            "mixed": graph.einsum("oi,ihw->ohw", weight, t),
            "moved": graph.resample(t, ERA5, ring_grid),
            "modes": graph.sht(t, ERA5, lmax=3),
        }

    data = with_levels(make()).sortby("lat").to_dataset(name="t")
    program = build(function, t=(2, 19, 36), weight=(2, 2))
    results = data.sphere.apply(program, weight=np.eye(2), units={"mixed": "1"})
    xr.testing.assert_allclose(results["mean"], data.t.sphere.mean())
    xr.testing.assert_allclose(results.zonal.sortby("lat"), data.t.mean("lon"))
    assert_allclose(results.moved, data.t.sphere.regrid(ring_grid))
    assert results.low.low_level.values.tolist() == [850]
    assert results.both.both_level.values.tolist() == [500, 850, 500]
    assert (results.mixed.dims[1], results.mixed.units) == ("mixed_axis0", "1")
    assert results.modes.dims == ("time", "level", "degree", "order")
    assert results.moved.sphere.grid == ring_grid
    assert results.low.sphere.grid == ERA5
    assert not any(result.isnull().any() for result in results.values())


def test_a_model_minus_era5():
    def subtract(graph, model, truth):
        return graph.resample(model, CENTRED, ERA5) - truth

    truth = scramble(make()).rename(lat="latitude", lon="longitude")
    error = make(CENTRED).sphere.apply(build(subtract, model=(24, 48), truth=(19, 36)), truth=truth)
    assert error.sizes == truth.sizes
    assert abs(error).max() < 0.05


def test_a_stated_first_longitude_picks_the_first_column():
    turned = ERA5._replace(first_longitude=-180)
    modes = make().sphere.apply(build(lambda g, x: g.sht(x, turned), x=(19, 36)))
    xr.testing.assert_allclose(modes, make().sphere.sht())
    with pytest.warns(UserWarning, match="starts at longitude 3.75") as caught:
        make(CENTRED).sphere.apply(build(lambda g, x: g.sht(x, OPEN), x=(24, 48)))
    assert caught[0].filename == __file__


def test_coefficients_go_by_their_labels():
    modes = make().sphere.sht(4)
    synthesise = build(lambda g, c: g.isht(c, ERA5), dtype=np.complex128, c=(4, 4))
    xr.testing.assert_allclose(modes.transpose().sphere.apply(synthesise), make())
    with pytest.raises(sphere.Error, match="the degrees must count up from 0"):
        modes.isel(degree=[3, 2, 1, 0]).sphere.apply(synthesise)
    turned = build(lambda g, c: g.isht(g.einsum("ml->lm", c), ERA5), dtype=np.complex128, c=(4, 4))
    with pytest.raises(sphere.Error, match="takes the dimension 'degree' for the orders"):
        modes.sphere.apply(turned)


def test_a_dataset_without_the_arguments():
    with pytest.raises(sphere.Error, match=r"takes \(x\), but none is labelled"):
        make().to_dataset().sphere.apply(sphere.compile(DOUBLING))


def test_open_extents_and_narrow_types():
    field, program = make().chunk(time=1), sphere.compile(DOUBLING)
    assert field.sphere.apply(program).chunksizes["time"] == (2,)
    assert field.sphere.apply(program, over="time").chunksizes["time"] == (1, 1)
    xr.testing.assert_allclose(field.sphere.apply(program, over="time"), 2 * field)
    narrow = field.sphere.apply(sphere.compile(DOUBLING.replace("f32", "bf16")))
    assert narrow.dtype == np.float32
    assert_allclose(narrow, 2 * field, rtol=2**-8)


def test_dask_tells_programs_and_weights_apart():
    field, shape = make().chunk(), (19, 36)
    programs = [build(f, x=shape, w=()) for f in (lambda g, x, w: x * w, lambda g, x, w: x + w)]
    a, b, c = (
        field.sphere.apply(programs[i], w=np.float64(w)) for i, w in [(0, 1), (0, 2), (1, 1)]
    )
    assert_allclose(b - a + c, 2 * field + 1)


def test_other_labels_warn_and_are_dropped():
    difference, field = build(lambda g, a, b: a - b, a=(2, 19, 36), b=(2, 19, 36)), make()
    with pytest.warns(UserWarning, match=r"hold \[ 6 12\] and \[0 6\]"):
        result = field.sphere.apply(difference, b=field.assign_coords(time=[0, 6], height=10))
    assert (result.dims, set(result.coords)) == (field.dims, {"lat", "lon"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.transpose("level", ...), "transpose one of them"),
        (lambda x: x.isel(level=[1, 0]), "labels come in different orders"),
        (lambda x: x.assign_coords(lon=x.lon + 5), "but input 'a' at 0"),
        (lambda x: x.assign_coords(lat=x.lat * 18 / 19), "lies on .*cell_centred"),
        (lambda x: x.assign_coords(lat=x.lat / 2), "must lie on .* not the whole globe"),
        (lambda x: x.isel(level=0), r"but the array has \(time: 2, lat: 19, lon: 36\)"),
        (lambda x: x * 1j, "cannot hold the array's complex128"),
        (lambda x: x.values[0], "input 'b' must be f64"),
    ],
)
def test_inputs_that_do_not_fit(change, message):
    shape, grid = (2, 2, 19, 36), ERA5._replace(first_longitude=None)
    program = build(lambda g, a, b: g.integrate(a - b, grid), a=shape, b=shape)
    field = with_levels(make())
    with pytest.raises(sphere.Error, match=message):
        field.sphere.apply(program, b=change(field))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": "lat"}, "'lat' is no dimension to go through"),
        ({"units": {"z": "K"}}, "no result 'z'"),
        ({"z": 1}, "the graph takes"),
        ({"x": 1}, "none is left for the array"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sphere.Error, match=message):
        make().sphere.apply(sphere.compile(DOUBLING), **options)


def test_a_worker_refuses_a_saved_program_that_has_changed(tmp_path):
    sphere.save(trace(lambda g, x: x + x, x=(19, 36)).text(), path := tmp_path / "f.so")
    sent = pickle.dumps(make().chunk().sphere.apply(sphere.load(path)))
    os.utime(path, (0, 0))
    with pytest.raises(sphere.Error, match="has changed since"):
        pickle.loads(sent).compute()


@pytest.mark.slow
def test_a_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    sphere.save(trace(lambda g, x: x + x, x=(19, 36)).text(), tmp_path / "f.so")
    field = make().chunk(time=1)
    doubled = field.sphere.apply(sphere.load(tmp_path / "f.so"))
    lazy = doubled.sphere.apply(sphere.compile(DOUBLING), over="time").sphere.spectrum(3)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with Client(n_workers=2, threads_per_worker=1, **local):
        assert_allclose(lazy, 16 * make().sphere.spectrum(3), rtol=1e-5)
