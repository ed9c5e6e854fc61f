"""Real files give what the manual's table says, and the figures that ducc0 gives for them."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sphere
from conftest import ROOT

GEOID = Path(os.environ.get("SPHERE_GEOID", "/usr/share/proj/egm96_15.gtx"))
TABLE = re.findall(
    r"^\| `(\S+)` \| (?:`(\S+)` )?\| (.*) \|$",
    (ROOT / "docs" / "reference" / "files.md").read_text().partition("## Real files")[2],
    re.MULTILINE,
)


def find(name):
    folder = "/usr/share/ncarg/data" if "/" in name else "/usr/share/ferret-vis/data"
    path = GEOID if name == GEOID.name else Path(folder, name)
    if not path.exists():
        pytest.skip(f"{path} is not installed")
    return path


def test_the_table_was_found():
    assert len(TABLE) >= 30


@pytest.mark.parametrize(("name", "variable", "result"), TABLE, ids=[row[0] for row in TABLE])
def test_a_row_of_the_table(name, variable, result):
    path = find(name)
    refusal = result.removeprefix("Refused: ") if "Refused" in result else "it has missing values"
    if "Refused" in result or "missing" in result:
        with pytest.raises(sphere.Error, match=re.escape(refusal)):
            sphere.read_field(path, variable)
    if "Refused" not in result:
        field = sphere.read_field(path, variable, fill=np.nan)
        shape = " x ".join(map(str, field.values.shape))
        gaps = np.isnan(field.values).mean()
        found = f"{field.grid.kind}, {shape}, from {field.first_longitude:.3g}"
        assert found + (f"; {gaps:.0%} missing" if gaps else "") == result


def analyse(values, grid, degrees):
    """The area-weighted mean and rms, the coefficients, and the amplitude of each degree."""
    graph = sphere.Graph()
    x = graph.input("x", values.shape, np.float64)
    graph.output("mean", graph.integrate(x, grid, mean=True))
    graph.output("square", graph.integrate(x * x, grid, mean=True))
    graph.output("coefficients", graph.sht(x, grid, lmax=degrees, mmax=degrees))
    mean, square, coefficients = graph.compile()(values)
    power = 2 * np.sum(abs(coefficients) ** 2, axis=1) - abs(coefficients[:, 0]) ** 2
    return mean, np.sqrt(square), coefficients, np.sqrt(power / (4 * np.pi))


@pytest.mark.parametrize(
    ("name", "variable", "facts"),
    [
        ("etopo5.cdf", "", [-2388.338, 3467.013, -1893.804, 984.762, 845.272, 373.243]),
        ("etopo20.cdf", "", [-2388.194, 3462.195, -1895.984, 985.832, 844.087, 373.734]),
        ("etopo60.cdf", "", [-2388.176, 3449.001, -1895.984, 985.762, 844.044, 373.370]),
        ("cdf/hgt.nc", "", [5636.098, 5642.306, 5493.375, 30.6595, 252.911, 7.56356]),
        (
            "nug/tas_rectilinear_grid_2D.nc",
            "",
            [285.4371, 285.8882, 276.7182, 4.48708, 14.1115, 1.10347],
        ),
        ("cdf/uv300.nc", "U", [15.18283, 19.91608, 13.6381, 1.59374, 2.67079, 1.61588]),
    ],
)
def test_the_means_and_amplitudes_of_the_first_step(name, variable, facts):
    field = sphere.read_field(find(name), variable, dtype=np.float64)
    values = field.values.reshape(-1, *field.grid[1:])[0]
    mean, rms, _, amplitudes = analyse(values, field.grid, 21)
    assert [mean, rms, values.mean()] == pytest.approx(facts[:3], rel=5e-6)
    # On cell-centred rings, Fejér's rule and ducc0's analysis differ for a field this rough.
    slack = 2e-4 if field.grid.kind == "cell_centred" else 2e-5
    assert amplitudes[[1, 2, 10]] == pytest.approx(facts[3:], rel=slack)


def test_the_geoid_is_neither_flipped_nor_shifted():
    field = sphere.read_field(find(GEOID.name), dtype=np.float64)
    places = field.values[[0, -1, 360, 341, 393], [0, 0, 0, 315, 589]]
    assert places == pytest.approx([13.6062, -29.5338, 17.1616, -106.9911, 85.3909], abs=1e-4)
    mean, rms, coefficients, amplitudes = analyse(field.values, field.grid, 101)
    assert [mean, rms] == pytest.approx([-0.580147, 30.590124], abs=1e-6)
    assert amplitudes[[2, 20, 100]] == pytest.approx([18.04149, 0.6134688, 0.1228118], rel=1e-6)
    signed = [39.210931 + 22.531035j, 21.884860, -32.596260 + 3.941630j, -11.621452 + 22.746118j]
    assert coefficients[[2, 3, 3, 3], [2, 0, 1, 3]] == pytest.approx(signed, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "variable", "stored_columns", "zero", "rows"),
    [
        ("cdf/uv300.nc", "U", 128, 64, -1),
        ("cdf/nc4uvt.nc", "V", 128, 64, -1),
        ("cdf/ex01B1_uv300.hs.nc", "U", 129, 0, -1),
        ("cdf/941110_UV.cdf", "u", 73, 36, -1),
        ("cdf/sst30e_netcdf.nc", "sst", 181, 165, -1),
        ("cdf/landsea.nc", "LSMASK", 360, 0, -1),
        ("nug/rectilinear_grid_3D.nc", "t", 192, 96, 1),
        ("etopo120.cdf", "ROSE", 180, 170, -1),
    ],
)
def test_the_values_are_those_that_ncdump_prints(name, variable, stored_columns, zero, rows):
    values = sphere.read_field(find(name), variable).values
    dump = subprocess.check_output(["ncdump", "-p", "9", "-v", variable, find(name)], text=True)
    numbers = dump.split(f"\n {variable} =")[1].split(";")[0].split(",")
    stored = np.array(numbers, np.float32).reshape(*values.shape[:-1], stored_columns)
    expected = np.roll(stored[..., ::rows, : values.shape[-1]], -zero, axis=-1)
    np.testing.assert_array_equal(values, expected)
