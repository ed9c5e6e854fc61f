"""One build under Open MPI and MPICH: their handles, launchers and thread levels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conftest import BUILD, ROOT
from graphs import assert_close
from saved_programs import MPIS, compile_c_host, name_arrays, on_each_mpi, run_by_host
from test_mpirun import SPHERE_RUN, make_model, save

SERIAL = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }"
LIBRARIES = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def run(*command, **variables):
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)


@on_each_mpi
def test_a_c_host_with_the_runtime_alone_gives_the_bits_of_the_jit(mpi):
    host = compile_c_host(mpi.find("mpicc"), BUILD / "lib", "-DWITH_MPI")
    graph, results = make_model((2, 2))
    command = [*mpi.launch(4), host]
    got, expected = run_by_host(command, graph.text(*results), name_arrays(graph), 4, ["a1", "a3"])
    for pair in zip(got, expected, strict=True):
        np.testing.assert_array_equal(*pair)


@on_each_mpi
def test_sphere_run_takes_the_library_of_its_launcher(mpi):
    graph, results = make_model((2, 1))
    _, source, *options = save(graph, *results)
    subprocess.check_call([SPHERE_RUN, source, "--save", "p.so"])
    done = run(*mpi.launch(2), SPHERE_RUN, "p.so", *options)
    assert done.returncode == 0, done.stderr
    assert "as threads" not in done.stdout
    expected = graph.run(results[0], target="interpreter")
    assert_close(np.load(f"out/{results[0].name[1:]}.npy"), expected, 1e-9)
    cores = len(os.sched_getaffinity(0))
    assert json.loads(Path("report.json").read_text())["threads"] <= max(cores // 2, 1)


@on_each_mpi
def test_a_communicator_may_outlive_mpi_without_complaint(mpi):
    host = "import sphere; world = sphere.Communicator.mpi()"
    done = run(*mpi.launch(2), sys.executable, "-c", host)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_library_that_does_not_suit_the_launcher_is_refused():
    graph, results = make_model((2, 1))
    command = [*MPIS[0].launch(2), *save(graph, *results)]
    MPIS[1].find("mpiexec")
    done = run(*command, SPHERE_MPI_LIBRARY=LIBRARIES["mpich"], UCX_TLS="self,sm")
    assert done.stderr.count("the launcher started 2 ranks, but") == 1


def test_an_unknown_abi_is_refused():
    Path("mpi.c").write_text(
        "int PMPI_Init(void) { return 0; }\n"
        "int MPI_Get_library_version(char *text, int *length) { return *text = 'X', 0; }"
    )
    subprocess.check_call(["clang-22", "-shared", "mpi.c", "-o", "libmpi.so"])
    told = run(SPHERE_RUN, "--info", SPHERE_MPI_LIBRARY="./libmpi.so").stdout
    assert "mpi: the MPI library in this process is ./libmpi.so; sphere works with" in told


# It loads MPI without making its symbols global, as mpi4py does.
THREADED_HOST = """
import ctypes, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import sphere
from sphere._library import check, library

mpi = ctypes.CDLL(sys.argv[1])
mpi.MPI_Init_thread(None, None, int(sys.argv[2]), ctypes.byref(ctypes.c_int()))
GRAPH = '''
sphere.mesh @mesh <a = 2>
func.func @f(%x: tensor<2xf64> {sphere.sharding = #sphere.sharding<@mesh, [{a}]>}) -> tensor<f64> {
  %y = sphere.reduce sum %x axes [0] : tensor<2xf64> -> tensor<f64>
  return %y : tensor<f64>
}'''
ends = [sphere.Communicator.mpi(timeout=20) for _ in range(2)]
programs = [sphere.compile(GRAPH, communicator=end) for end in ends]
lines = []

def work(program):
    try:
        return str(all(program(np.full(1, step, float)) == 2 * step for step in range(500)))
    except sphere.Error as error:
        return str(error)

with ThreadPoolExecutor(2) as pool:
    lines += set(pool.map(work, programs))
try:
    check(library.sphere_communicator_create_mpi_fortran(777, 0, ctypes.byref(ctypes.c_void_p())))
except sphere.Error as error:
    lines.append(str(error))
if ends[0].rank == 0:
    print(*lines, sep="\\n")
mpi.MPI_Finalize()
"""


@on_each_mpi
@pytest.mark.parametrize("level", [1, 2])
def test_the_thread_level_is_honoured(mpi, level):
    done = run(*mpi.launch(2), sys.executable, "-c", THREADED_HOST, LIBRARIES[mpi.name], level)
    assert done.returncode == 0, done.stderr
    outcome, wrong_handle = done.stdout.splitlines()[:2]
    assert ("MPI_THREAD_FUNNELED, so only the thread" if level == 1 else "True") in outcome
    assert wrong_handle.startswith("the handle is not that of a communicator of")


@pytest.mark.parametrize(
    "inherited",
    [
        {"PMI_RANK": "0", "PMI_SIZE": "4"},
        {"PMIX_RANK": "2"},
        {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"},
    ],
)
def test_a_serial_run_never_starts_mpi(inherited):
    Path("g.mlir").write_text(SERIAL)
    for words in (["g.mlir", "--random-inputs", 1], ["g.mlir", "--save", "p.so"], ["--help"]):
        done = run(SPHERE_RUN, *words, SPHERE_MPI_LIBRARY="absent.so", **inherited)
        assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr
        warns = "PMI_SIZE" in inherited and "--random-inputs" in words
        assert ("each of the launcher's 4 processes runs all of it" in done.stderr) == warns


def test_a_process_without_a_communicator_leaves_cores_to_its_neighbours():
    assert "threads 1\n" in run(SPHERE_RUN, "--info", MPI_LOCALNRANKS="5000").stdout


@pytest.mark.slow
def test_too_little_memory_for_many_ranks_is_a_message():
    graph, results = make_model((8, 6))
    command = save(graph, *results)
    for megabytes in range(400, 800, 40):
        done = run("prlimit", f"--as={megabytes}000000", "--stack=8388608", *command)
        assert done.returncode in (0, 1), done.stderr
        assert done.returncode == 0 or "memory" in done.stderr
