import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

from conftest import BUILD, ROOT
from graphs import Graph, assert_close

NEGATE = """
func.func @negate(%x: tensor<1x3x4xf64>) -> tensor<1x3x4xf64> {
  %y = arith.negf %x : tensor<1x3x4xf64>
  return %y : tensor<1x3x4xf64>
}
"""
X = np.arange(12).reshape(3, 4)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.mlir").write_text(NEGATE)
    np.save("x.npy", X)


def run(command, succeeds=True, stderr_too=False, **options):
    words = [
        BUILD / "bin" / "sphere-run",
        *(command.split() if isinstance(command, str) else command),
    ]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == (0 if succeeds else 1), done.stderr
    return done.stdout + done.stderr * stderr_too if succeeds else done.stderr


def read_map(path):
    """The middle of each square degree, from 180 degrees west. The graticule misses those."""
    return read_png(path)[77:616:3, 73:1152:3]


def write_gtx(path, header, rows):
    rows = np.asarray(rows, ">f4")
    Path(path).write_bytes(struct.pack(">4d2i", *header, *rows.shape) + rows.tobytes())


def read_png(path):
    data = Path(path).read_bytes()
    width, height = struct.unpack(">2I", data[16:24])
    packed, at = b"", 8
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    rows = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    assert not rows[:, 0].any(), "expected unfiltered rows"
    return rows[:, 1:].reshape(height, width, 3).astype(int)


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", ">i2", "u1", "i8", ">u8", "?", "g", ">g"])
@pytest.mark.parametrize(("order", "version"), [("C", (1, 0)), ("F", (2, 0)), ("C", (3, 0))])
def test_npy_files_are_read_and_written(dtype, order, version):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, X.astype(dtype, order=order), version)
    assert "y: f64[1, 3, 4] from -1" in run("g.mlir --input x=x.npy --output=y=y.npy")
    np.testing.assert_array_equal(
        np.load("y.npy"), -X[None].astype(dtype).astype(float), strict=True
    )


@pytest.mark.parametrize(("dtype", "order"), [("<c16", "C"), (">c8", "F"), ("G", "F")])
@pytest.mark.parametrize("mesh", [(1, 1), (2, 3)])
def test_complex_npy_files_are_read_and_written(dtype, order, mesh):
    graph = Graph(np.float32)
    x = graph.input(X * 1j)
    negated = graph.map("arith.negf", graph.op("as_real", [x], "", (3, 4, 2)))
    y = graph.op("as_complex", [negated], "", (3, 4), graph.complex)
    graph.tile(mesh, x, y)
    Path("g.mlir").write_text(graph.text(y))
    assert "it is real, but the graph expects complex" in run("g.mlir --input a0=x.npy", False)
    z = X + 1j * X[::-1]
    np.save("z.npy", z.astype(dtype, order=order))
    assert "[3, 4]" in run("g.mlir --input a0=z.npy --output v2=y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), -z.astype(np.complex64), strict=True)
    assert "--plot needs a result" in run("g.mlir --random-inputs 0 --plot y.png", False)


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_gtx_file_is_turned_north_up_and_east_from_zero(repeated):
    stored = np.roll(X[::-1], 1, axis=1)
    write_gtx("x.GTX", (-90, -90, 90, 90), np.hstack([stored, stored[:, :repeated]]))
    run("g.mlir --input x=x.GTX --output-dir new/folder")
    np.testing.assert_array_equal(np.load("new/folder/y.npy")[0], -X)


def test_nan_in_a_npy_file_stays_unless_it_is_filled():
    np.save("x.npy", np.where(X == 5, np.nan, X))
    assert ", 1 NaN" in run("g.mlir --input x=x.npy --fill x=NaN")
    assert ", 1 NaN" in run("g.mlir --input x=x.npy")
    assert "from -50 to" in run("g.mlir --input x=x.npy --fill x=50")


def test_random_inputs_depend_only_on_the_seed():
    Path("g.mlir").write_text(NEGATE.replace("1x3x4", "100x1000"))
    for name, seed in ("a1", "b1", "c2"):
        run(f"g.mlir --random-inputs {seed} --output y={name}.npy")
    a, b, c = (np.load(f"{name}.npy") for name in "abc")
    np.testing.assert_array_equal(a, b)
    assert [a.mean(), a.std(), (a * c).mean()] == pytest.approx([0, 1, 0], abs=0.02)


def test_a_second_run_takes_its_kernel_from_the_cache(tmp_path):
    def count_kernels():
        environment = {**os.environ, "SPHERE_CACHE_DIR": str(tmp_path / "cache")}
        run("g.mlir --input x=x.npy --output y=y.npy --report r.json", env=environment)
        np.testing.assert_array_equal(np.load("y.npy")[0], -X)
        report = json.loads(Path("r.json").read_text())
        assert (report["bytes_sent"], report["peak_bytes"]) == ([0], [192])
        return report["kernels_compiled"], report["kernels_from_cache"]

    assert [count_kernels(), count_kernels()] == [(1, 0), (0, 1)]
    (entry,) = Path("cache").glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [count_kernels(), count_kernels()] == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "expected a graph"),
        ("absent.mlir", "cannot read 'absent.mlir': No such file"),
        ("g.mlir g.mlir", "expected one graph"),
        ("g.mlir --fast", "unknown option '--fast'"),
        ("g.mlir --threads", "--threads needs a value"),
        ("g.mlir --random-inputs -1", "takes a whole number"),
        ("g.mlir --target rocm", "this release has no target 'rocm'"),
        ("g.mlir --arch 90", "arch must name a GPU architecture"),
        ("g.mlir", "input 'x' is missing"),
        ("g.mlir --input x.npy", "--input takes NAME=FILE"),
        ("g.mlir --input x=x.npy --input x=x.npy", "given twice for 'x'"),
        ("g.mlir --input z=x.npy", "no input 'z'; it has: x"),
        ("g.mlir --input x=absent.npy", "cannot read 'absent.npy'"),
        ("g.mlir --input x=g.mlir", "not a .npy, .gtx or NetCDF file"),
        ("g.mlir --input x=swapped.npy", "its shape is 4x3, but the graph expects 1x3x4"),
        ("g.mlir --input x=short.npy", "needs 96 bytes of data, but it has 90"),
        ("g.mlir --input x=headless.npy", "ends inside its header"),
        ("g.mlir --input x=complex.npy", "it is complex, but the graph expects real numbers"),
        ("g.mlir --input x=text.npy", "'<U2' is not a number"),
        ("g.mlir --input x=regional.gtx", "not the whole globe"),
        ("g.mlir --input x=records.npy", "it holds records, not numbers"),
        ("g.mlir --input x=future.npy", "the unknown .npy version 4"),
        ("g.mlir --input x=padded.npy", "its header is too long"),
        ("g.mlir --input x=x.npz", "it is an archive"),
        ("g.mlir --input x=x.grib", "it is a GRIB file"),
        ("g.mlir --input x=/dev/null", "it is empty"),
        ("g.mlir --explain=yes", "--explain takes no value"),
        ("g.mlir --input x=gaps.gtx", "has missing values"),
        ("g.mlir --input x=short.gtx", "describes 3 x 4 values, but it holds 11"),
        ("g.mlir --input x=x.npy --output z=z.npy", "no output 'z'; it has: y"),
        ("g.mlir --input x=x.npy --output y=y.csv", "results are written as .npy"),
        (
            "g.mlir --input x=x.npy --output y=y.npy --plot absent/y.png",
            "cannot write 'absent/y.png'",
        ),
        ("g.mlir --input x=x.npy --output y=y.npy --report ./y.npy", "would be written twice"),
        ("g.mlir --input x=x.npy --plot y.png --plot-field 1", "--plot-field must be below 1"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, message):
    np.save("swapped.npy", X.T)
    np.save("complex.npy", X * 1j)
    np.save("text.npy", X.astype("U2"))
    Path("short.npy").write_bytes(Path("x.npy").read_bytes()[:-6])
    Path("headless.npy").write_bytes(Path("x.npy").read_bytes()[:30])
    write_gtx("regional.gtx", (40, 0, 1, 1), X)
    np.save("records.npy", np.zeros(3, "f4,i4"))
    Path("future.npy").write_bytes(b"\x93NUMPY\4\0" + bytes(8))
    Path("padded.npy").write_bytes(b"\x93NUMPY\2\0\0\0\2\0" + bytes(1 << 17))
    np.savez("x.npz", X)
    Path("x.grib").write_text("GRIB")
    write_gtx("gaps.gtx", (-90, 0, 90, 90), np.where(X == 5, -88.8888, X))
    Path("short.gtx").write_bytes(Path("gaps.gtx").read_bytes()[:-4])
    before = sorted(Path().iterdir())
    assert message in run(command, succeeds=False)
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("value", [0, 7, np.nan, 1e308])
def test_a_constant_field_can_be_plotted(value):
    np.save("x.npy", np.full((3, 4), value))
    run("g.mlir --input x=x.npy --plot y.png")
    assert len(np.unique(read_map("y.png").reshape(-1, 3), axis=0)) == 1


def test_the_demo_filters_the_geoid():
    geoid = os.environ.get("SPHERE_GEOID", "/usr/share/proj/egm96_15.gtx")
    command = [ROOT / "examples" / "geoid.mlir", "--input", f"geoid={geoid}", "--output-dir"]
    assert "area_weighted_mean: f32[1] = -0.580147\n" in run(
        [*command, "fast", "--plot", "map.png"]
    )
    run([*command, "oracle", "--target", "interpreter"])
    filtered = np.load("fast/filtered.npy")
    for got, expected in zip(filtered, np.load("oracle/filtered.npy"), strict=True):
        assert_close(got, expected, 1e-5)

    # The lowest point lies south of India, in the field and on the map, whose deepest blue it is.
    ring, column = np.unravel_index(filtered[0].argmin(), (360, 720))
    assert [90 - ring / 2, column / 2] == pytest.approx([4.75, 78.75], abs=1.5)
    red = read_map("map.png")[..., 0]
    y, x = np.unravel_index(red.argmin(), red.shape)
    assert [89.5 - y, x - 179.5] == pytest.approx([4.75, 78.75], abs=2)
