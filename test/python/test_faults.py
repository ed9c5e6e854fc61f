"""Full disks, kills, damaged caches and long lives."""

import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conftest import BUILD, ROOT
from test_sphere_run import NEGATE, X, run

SPHERE_RUN = BUILD / "bin" / "sphere-run"
TWO_RESULTS = """
!x = tensor<500x1000xf32>
func.func @f(%x: !x) -> (!x, !x) {
  %a = arith.negf %x : !x
  %b = arith.addf %x, %x : !x
  return %a, %b : !x, !x
}
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.mlir").write_text(NEGATE)
    Path("two.mlir").write_text(TWO_RESULTS)
    np.save("x.npy", X)


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def list_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def start_python(code, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, "-B", "-c", f"import sphere, numpy as np\n{code}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=environment, text=True, **pipes, **options)


def count_kernels(**options):
    """Those compiled, and those from the cache."""
    run("g.mlir --input x=x.npy --output y=y.npy --report r.json", **options)
    np.testing.assert_array_equal(np.load("y.npy")[0], -X)
    report = json.loads(Path("r.json").read_text())
    return report["kernels_compiled"], report["kernels_from_cache"]


@pytest.mark.parametrize("name", ["old.npy", "old.nc", "old.nc4"])
@pytest.mark.parametrize("room", [40, 10**6])
def test_a_full_disk_keeps_the_old_files(name, room):
    for old in (name, "r.json"):
        Path(old).write_text("earlier")
    before = list_files()
    words = f"two.mlir --random-inputs 0 --output a={name} --report r.json"
    error = run(words, succeeds=False, preexec_fn=limit(resource.RLIMIT_FSIZE, room))
    assert f"{name}': File too large" in error
    assert list_files() == before


def test_a_full_disk_fails_sphere_opt_and_the_standard_output():
    Path("old.mlir").write_text("earlier")
    options = {"preexec_fn": limit(resource.RLIMIT_FSIZE, 40), "stderr": subprocess.PIPE}
    done = subprocess.run([BUILD / "bin" / "sphere-opt", "g.mlir", "-o", "old.mlir"], **options)
    assert (done.returncode, Path("old.mlir").read_text()) == (1, "earlier")
    assert b"File too large" in done.stderr
    with open("plan", "w") as plan:
        done = subprocess.run([SPHERE_RUN, "g.mlir", "--explain"], stdout=plan, **options)
    assert (done.returncode, b"cannot write to the standard output" in done.stderr) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("name", ["old.npy", "old.nc"])
def test_a_kill_while_writing_leaves_the_folder_as_it_was(number, name):
    try:
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    Path(name).write_text("earlier")
    os.mkfifo("pipe")
    before = list_files()
    words = f"two.mlir --random-inputs 0 --output a={name} --output b=pipe".split()
    with (
        subprocess.Popen(
            [SPHERE_RUN, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process,
        open("pipe", "rb") as pipe,
    ):
        # The first result is now written, and the second waits for room in the pipe.
        assert pipe.read(6) == b"\x93NUMPY"
        process.send_signal(number)
        assert process.wait(60) == -number
    assert list_files() == before


def test_a_replaced_file_keeps_its_permissions_and_its_link():
    Path("y.npy").touch(0o640)
    Path("link.npy").symlink_to("y.npy")
    run("g.mlir --input x=x.npy --output y=link.npy")
    assert Path("link.npy").is_symlink()
    assert (np.load("y.npy").size, Path("y.npy").stat().st_mode & 0o777) == (12, 0o640)


def test_more_results_than_open_files():
    types = ", ".join(["tensor<f32>"] * 300)
    results = ", ".join(["%x"] * 300)
    Path("g.mlir").write_text(
        f"func.func @f(%x: tensor<f32>) -> ({types}) {{ return {results} : {types} }}"
    )
    run("g.mlir --random-inputs 0 --output-dir out", preexec_fn=limit(resource.RLIMIT_NOFILE, 200))
    assert len(list(Path("out").iterdir())) == 300


def test_ctrl_c_interrupts_python_and_leaves_the_program_usable():
    code = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
program, x = sphere.compile("two.mlir", threads=2), np.ones((500, 1000), "f")
try:
    print("running", flush=True)
    while True:
        program(x)
except KeyboardInterrupt:
    print(program(x)[1].mean())
"""
    with start_python(code) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "2.0\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"SPHERE_CACHE_DIR": "x.npy/cache"}, "cannot create 'x.npy/cache': Not a directory"),
        ({"SPHERE_CACHE_DIR": "shared"}, "other users can write to 'shared'"),
        ({"SPHERE_CACHE_MEGABYTES": "1G"}, "SPHERE_CACHE_MEGABYTES must be a whole number"),
    ],
)
def test_a_cache_that_cannot_be_used_costs_only_a_warning(settings, cause):
    Path("shared").mkdir()
    Path("shared").chmod(0o777)
    words = [SPHERE_RUN, "g.mlir", "--input", "x=x.npy"]
    done = subprocess.run(words, env=os.environ | settings, capture_output=True, text=True)
    assert (done.returncode, "from -11 to" in done.stdout) == (0, True)
    assert f"warning: kernels are not cached: {cause}" in done.stderr


def test_a_full_cache_does_not_end_the_host(monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", "cache")
    code = """
import signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
program = sphere.compile("g.mlir")
print(program(np.ones((1, 3, 4))).sum(), program.explain())
"""
    printed = start_python(code, preexec_fn=limit(resource.RLIMIT_FSIZE, 100)).communicate()[0]
    assert printed.startswith("-12.0 ")
    assert printed.rstrip().endswith("File too large")
    assert list(Path("cache").glob("*/*")) == []


def test_processes_share_a_new_cache_under_a_loose_umask(monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", "new/cache")
    words = [SPHERE_RUN, "g.mlir", "--input", "x=x.npy"]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "umask": 0}
    for process in [subprocess.Popen(words, **options) for _ in range(12)]:
        assert (process.communicate()[1], process.returncode) == (b"", 0)
    made = [Path("new/cache"), *Path("new/cache").rglob("*")]
    assert [path.stat().st_mode & 0o777 for path in made] == [0o700, 0o700, 0o600]
    assert count_kernels() == (0, 1)


@pytest.mark.parametrize("damage", ["flipped", "empty", "foreign"])
def test_a_damaged_entry_is_compiled_again(damage, monkeypatch):
    monkeypatch.setenv("SPHERE_CACHE_DIR", "other")
    run("two.mlir --random-inputs 0")
    monkeypatch.setenv("SPHERE_CACHE_DIR", "cache")
    assert count_kernels() == (1, 0)
    (entry,) = Path("cache").glob("*/*")
    flipped = bytearray(entry.read_bytes())
    flipped[len(flipped) // 2] ^= 1
    foreign = next(Path("other").glob("*/*")).read_bytes()
    entry.write_bytes({"flipped": flipped, "empty": b"", "foreign": foreign}[damage])
    assert [count_kernels(), count_kernels()] == [(1, 0), (0, 1)]


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_no_name_reaches_a_kernel(target):
    Path("zebra.mlir").write_text("""
sphere.mesh @zebra0 <zebra1 = 1>
func.func @"zebra2 */ #error"(%zebra3: tensor<4xf32>) -> (tensor<4xf32> {sphere.name = "zebra4"}) {
  %0 = math.tanh %zebra3 {sphere.note = "zebra5\\0A#error"} : tensor<4xf32> loc("zebra6\\0A":1:1)
  %1 = arith.mulf %0, %0 {zebra7 = "zebra8"} : tensor<4xf32> loc("zebra9")
  return %1 : tensor<4xf32>
}""")
    run(f"zebra.mlir --target {target} --emit-dir kernels")
    texts = [path.read_text() for path in Path("kernels").glob("kernel*")]
    assert texts
    assert not any("zebra" in text for text in texts)


@pytest.mark.slow
def test_a_thousand_compiles_leave_nothing_behind():
    """Each round has a new kernel, or one from the cache, a table, and a refusal."""
    code = """
import ctypes, os
class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Heap
def measure():
    heap = libc.mallinfo2()
    pages = int(open("/proc/self/statm").read().split()[0])
    counts = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    print(heap.used + heap.mapped, pages * os.sysconf("SC_PAGESIZE"), *counts)
for i in range(1100):
    if i == 100:
        measure()
    graph = sphere.Graph()
    x = graph.input("x", (3, 4))
    graph.output("y", graph.integrate(x * (i // 25), sphere.Grid("equiangular", 3, 4), mean=True))
    assert abs(graph.compile(threads=2)(np.ones((3, 4), "f")) - i // 25) < 1e-3
    try:
        sphere.compile(graph.text().replace("equi", "e") if i % 4 == 0 else "")
    except sphere.Error:
        pass
measure()
"""
    printed = start_python(code).communicate()[0]
    assert printed.count("\n") == 2, printed
    before, after = np.loadtxt(printed.splitlines(), dtype=int)
    heap, mapped, files, threads = after - before
    assert (heap < 200_000, mapped < 3_000_000, files, threads) == (True, True, 0, 0), printed
