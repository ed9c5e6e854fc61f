"""Saved programs for aarch64, under QEMU, against this machine's JIT. Run by `make test-arm`."""

import subprocess

import pytest

from conftest import BUILD
from graphs import assert_close
from random_graph import AttentionGraph, LoopGraph, NarrowGraph, RandomGraph, make_sharded_graph
from saved_programs import compile_c_host, count_ranks, name_arrays, run_by_host
from sphere._types import widen
from test_formats import FOLDERS, WITH_FIXED_EXTENTS, draw_typed_inputs

pytestmark = pytest.mark.filterwarnings("ignore:<graph>")

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
TOLERANCES = {2: 2e-2, 4: 2e-5, 8: 1e-11}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("arm"))
        yield [*QEMU, compile_c_host("aarch64-linux-gnu-gcc", BUILD / "arm" / "lib")]


def compare(got, expected, least=0):
    for own, other in zip(got, expected, strict=True):
        bytes_of_a_part = own.itemsize // (2 if own.dtype.kind == "c" else 1)
        assert_close(widen(own), widen(other), max(TOLERANCES[bytes_of_a_part], least))


@pytest.mark.parametrize("folder", WITH_FIXED_EXTENTS, ids=lambda folder: folder.name)
def test_every_op(host, folder):
    for text in (folder / "ops.mlir").read_text().split("// -----\n"):
        # It needs a LAPACK for Arm.
        if "sphere.kfac_inverse" not in text:
            compare(*run_by_host(host, *draw_typed_inputs(text), cpu="aarch64"))


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("kind", [RandomGraph, AttentionGraph, LoopGraph, NarrowGraph])
def test_random_sharded_graphs(host, kind, seed):
    graph, results = make_sharded_graph(seed, kind)
    source = graph.text(*dict.fromkeys(results))
    runs = run_by_host(host, source, name_arrays(graph), count_ranks(graph), cpu="neoverse-v2")
    compare(*runs, least=TOLERANCES[2] if kind is NarrowGraph else 0)


def test_products_use_neon(host):
    text = (FOLDERS[0] / "forecast.mlir").read_text()
    compare(*run_by_host(host, *draw_typed_inputs(text), cpu="neoverse-n1"))
    assert "\tfmla\tv" in subprocess.check_output(["llvm-objdump", "-d", "p.so"], text=True)
