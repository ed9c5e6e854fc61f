"""Runs the targets of test/fuzz from valid samples: briefly, or for SPHERE_FUZZ_SECONDS each."""

import io
import os
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

import sphere
from conftest import BUILD, ROOT

FUZZ = BUILD / "bin" / "fuzz"
SECONDS = os.environ.get("SPHERE_FUZZ_SECONDS")
W = np.arange(6, dtype="f").reshape(2, 3)


def make_npy():
    for dtype, order, version in [("<f4", "C", 1), (">c16", "F", 2), ("f2", "F", 3), ("g", "C", 1)]:
        file = io.BytesIO()
        np.lib.format.write_array(file, W.astype(dtype, order=order), (version, 0))
        yield file.getvalue()


def make_gtx():
    for *place, rows, columns in [(-90, -180, 90, 90, 3, 5), (-45, 60, 90, 120, 2, 3)]:
        yield struct.pack(">4d2i", *place, rows, columns) + bytes(4 * rows * columns)


def make_checkpoint():
    graph = sphere.Graph()
    graph.output("loss", graph.integrate(graph.input("w", W.shape), ("equiangular", 2, 3)))
    sphere.Trainer(graph.text(), {"w": W}, optimiser="sgd").save("sample")
    return [Path("sample").read_bytes(), save({"w": W.astype("f2")})]


def make_cache():
    return [bytes(69)]


def make_graph():
    pages = ("reference/ops.md", "how-to/shard.md", "architecture.md")
    manual = "".join((ROOT / "docs" / page).read_text() for page in pages)
    return [text.encode() for text in re.findall(r"```mlir\n(.*?)```", manual, re.DOTALL)]


def make_attribute():
    grid = "<equiangular, 5 x 8>"
    yield from (
        text.encode()
        for text in [
            f"#sphere.grid{grid}",
            "#sphere.basis<morlet, 3 x 3>",
            '#sphere.basis<sampled, 1, "AAAAAAAA8D8AAAAAAADwPw==">',
            "#sphere<norm mean>",
            "#sphere.mesh_axes<polar = 2, azimuth = 3>",
            "#sphere.sharding<@mesh, [{}, {polar at [0, 2, 5]}, {a, b}], partial {c}>",
        ]
    )
    # The passes print the internal ones.
    for passes in ("--sphere-shard", "--sphere-pipeline"):
        words = [ROOT / "examples" / "geoid.mlir", "--mesh", "polar=2,azimuth=2", passes]
        printed = subprocess.check_output(
            [BUILD / "bin" / "sphere-opt", *words, "--mlir-print-op-generic"]
        )
        yield from sorted(set(re.findall(rb"#sphere\.\w+<(?:[^<>]|<[^<>]*>)*>", printed)))


@pytest.mark.parametrize(
    ("target", "runs"),
    [
        (make_npy, 10000),
        (make_gtx, 10000),
        (make_checkpoint, 3000),
        (make_cache, 3000),
        (make_attribute, 500),
        (make_graph, 200),
    ],
)
def test_no_input_crashes_a_parser(target, runs, tmp_path, monkeypatch):
    if not FUZZ.exists():
        pytest.skip("this build has no fuzz targets")
    monkeypatch.chdir(tmp_path)
    Path("samples").mkdir()
    for number, sample in enumerate(target()):
        Path("samples", str(number)).write_bytes(sample)
    extent = [f"-max_total_time={SECONDS}"] if SECONDS else [f"-runs={runs}", "-seed=1"]
    name = target.__name__.removeprefix("make_")
    words = [FUZZ, f"--target={name}", *extent, "-max_len=2000", "-timeout=120", "samples"]
    done = subprocess.run(words, stderr=subprocess.PIPE, text=True, errors="replace")
    assert done.returncode == 0, f"the input is in {tmp_path}\n{done.stderr[-6000:]}"
    print(name, re.findall(r"Done \d+ runs.*", done.stderr)[0])
