"""Streams, contexts, captures, transports and failures of the CUDA runtime."""

import ctypes
import gc
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sphere
from conftest import BUILD, ON_GPU, ROOT, STAND_INS
from graphs import Graph, Grid, assert_close, join_parts, on_threads, take_part
from sphere._gpu_check import driver as cuda_driver
from sphere._gpu_check.driver import DeviceArray, Stream
from sphere._library import Tensor, check, library

stand_ins_only = pytest.mark.skipif(ON_GPU, reason="it looks into the stand-ins")
SPHERE_RUN = BUILD / "bin" / "sphere-run"


def count(name):
    return cuda_driver.load().countInStandIns(name.encode())


def need_devices(wanted):
    if cuda_driver.count_devices() < wanted:
        pytest.skip(f"it needs {wanted} GPUs")


class Layer:
    """Two transforms by cuFFT and a generated kernel; on a mesh, halos too."""

    def __init__(self, mesh=None):
        rng, grid = np.random.default_rng(0), Grid("equiangular", 9, 16)
        self.graph = graph = Graph(np.float32)
        x, weight = (
            graph.input(rng.normal(size=(2, 9, 16))),
            graph.input(rng.normal(size=(3, 2, 4))),
        )
        y = graph.disco(
            x, weight, None, grid, grid, "basis <harmonic, 2 x 2> cutoff 0.7 algorithm fourier"
        )
        self.expected = graph.run(y, target="interpreter")
        if mesh:
            graph.tile(mesh, x, y)
        self.text = graph.text(y)

    def compile(self, **options):
        return sphere.compile(self.text, target="cuda", **options)

    def place(self, program, stream):
        parts = map(take_part, self.graph.arrays, program.inputs)
        result = np.full(program.outputs[0].shape, np.nan, np.float32)
        return [DeviceArray(part, stream) for part in parts], [DeviceArray(result, stream)]

    def check(self, got, factor=1):
        assert_close(got, factor * self.expected, 1e-5)

    def run_shard(self, end, **options):
        program = self.compile(communicator=end, **options)
        part = program(*map(take_part, self.graph.arrays, program.inputs))
        assert end.bytes_sent == program.bytes_sent > 0
        return program.outputs[0].shard, part


@pytest.fixture
def layer():
    return Layer()


@stand_ins_only
def test_a_launch_neither_copies_nor_waits_nor_changes_the_context(layer):
    program, stream = layer.compile(), Stream()
    inputs, outputs = layer.place(program, stream)
    hidden = [
        "StreamSynchronize",
        "StreamQuery",
        "MemcpyHtoDAsync_v2",
        "MemcpyDtoHAsync_v2",
        "MemAlloc_v2",
    ]
    before = [count(f"cu{name}") for name in hidden]
    program.launch(inputs, outputs, stream=stream)
    assert [count(f"cu{name}") for name in hidden] == before
    assert before[0] > 0
    assert not cuda_driver.create("cuCtxGetCurrent")
    layer.check(outputs[0].read())


def test_a_launch_in_a_lent_workspace(layer):
    options = {"target": "cuda", "workspace": "lent"}
    program, stream = sphere.Program(layer.text.encode(), "<test>", options), Stream()
    inputs, outputs = layer.place(program, stream)
    size = library.sphere_program_workspace_bytes(program._handle)
    workspace = DeviceArray(np.full(size // 4 + 1, np.nan, np.float32), stream, offset=4)

    def launch(size):
        sources, targets = ((Tensor * len(x))(*(a.tensor for a in x)) for x in (inputs, outputs))
        arguments = (sources, 2, targets, 1, workspace.address, size, stream.handle)
        check(library.sphere_program_launch_in(program._handle, *arguments))

    with pytest.raises(sphere.Error, match=f"has {size - 1} bytes, but the graph needs {size}"):
        launch(size - 1)
    launch(size)
    layer.check(outputs[0].read())
    assert np.isfinite(workspace.read()).any()


@pytest.mark.parametrize("transport", ["nccl", "host"])
def test_a_rank_compiles_an_agreed_graph_again_on_its_own(transport):
    need_devices(2)
    layer = Layer((2, 1))

    def work(end):
        options = {"target": "cuda", "transport": transport}
        program = sphere.Program(layer.text.encode(), "<test>", options, end)
        if end.rank == 1:
            program = sphere.Program(layer.text.encode(), "<test>", options, end, True)
        return program.outputs[0].shard, program(
            *map(take_part, layer.graph.arrays, program.inputs)
        )

    layer.check(join_parts(on_threads(2, work)))


def test_the_default_stream(layer):
    program = layer.compile()
    inputs, outputs = layer.place(program, Stream())
    program.launch(inputs, outputs)
    program.synchronize()
    layer.check(outputs[0].read())


def test_threads_share_a_program_on_streams_of_their_own(layer):
    program = layer.compile()

    def work(factor):
        stream = Stream()
        inputs, outputs = layer.place(program, stream)
        inputs[0].write(factor * layer.graph.arrays[0])
        for _ in range(3):
            program.launch(inputs, outputs, stream=stream)
        layer.check(outputs[0].read(), factor)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 9)))


def test_a_program_follows_its_tensors_to_another_device(layer):
    need_devices(2)
    program, stream = layer.compile(), Stream(1)
    inputs, outputs = layer.place(program, stream)
    with pytest.raises(sphere.Error, match="not yet loaded on GPU 1"):
        stream.capture(lambda: program.launch(inputs, outputs, stream=stream))
    program.launch(inputs, outputs, stream=stream)
    layer.check(outputs[0].read())
    with pytest.raises(sphere.Error, match="stream is on GPU 0, but the tensors are on GPU 1"):
        program.launch(inputs, outputs, stream=Stream(0))
    with pytest.raises(sphere.Error, match="tensors are on GPUs 0 and 1"):
        program.launch(layer.place(program, Stream(0))[0], outputs)


def test_a_captured_graph_replays_on_new_inputs(layer):
    program, stream = layer.compile(), Stream()
    inputs, outputs = layer.place(program, stream)
    replay = stream.capture(lambda: program.launch(inputs, outputs, stream=stream))
    assert np.isnan(outputs[0].read()).all()
    for factor in (2, 3):
        inputs[0].write(factor * layer.graph.arrays[0])
        replay()
        layer.check(outputs[0].read(), factor)


@stand_ins_only
def test_a_program_may_go_before_its_work_has_run_and_leaves_nothing(layer):
    stream = Stream()
    inputs, outputs = layer.place(sphere.compile(layer.text), stream)
    gc.collect()
    before = count("allocations")
    layer.compile().launch(inputs, outputs, stream=stream)
    assert count("allocations") == before
    layer.check(outputs[0].read())


@stand_ins_only
def test_the_pool_keeps_a_workspace_only_while_its_program_lives(tmp_path):
    """It has a process of its own, in which the large kernels are only sampled."""
    host = """
import sphere
from ctypes import *
from sphere._gpu_check.driver import *
def print_free_bytes():
    stream.call("cuStreamSynchronize")
    with stream.current():
        call("cuMemGetInfo_v2", byref(free := c_size_t()), byref(c_size_t()))
    print(free.value)
graph, stream, grid = sphere.Graph(), Stream(), sphere.Grid("legendre_gauss", 16, 32)
x = graph.input("x", (50000, 16, 32), np.float32)
graph.output("y", graph.isht(graph.sht(x, grid), grid))
tensors = [[DeviceArray(np.zeros(x.shape, np.float32), stream)] for _ in range(2)]
print_free_bytes()
program = graph.compile(target="cuda")
program.launch(*tensors, stream=stream)
print_free_bytes()
del program
print_free_bytes()"""
    settings = {"PYTHONPATH": str(ROOT / "python"), "SPHERE_STAND_IN_TRAFFIC": str(tmp_path / "t")}
    printed = subprocess.check_output([sys.executable, "-c", host], env=os.environ | settings)
    before, during, after = map(int, printed.split())
    assert before - during > 1e8
    assert before - after < 4e7


def test_tensors_that_a_launch_cannot_use(layer):
    program, stream = layer.compile(), Stream()
    inputs, outputs = layer.place(program, stream)
    x, weight = layer.graph.arrays
    for call, message in [
        (
            lambda: program.launch([DeviceArray(x, stream, 4), inputs[1]], outputs),
            "'a0' must start",
        ),
        (lambda: program.launch([x, weight], outputs), "input 0 must be a DLPack tensor on a GPU"),
        (lambda: program.launch(inputs[::-1], outputs), r"'a0' must be f32\[2, 9, 16\]"),
        (lambda: program.launch(inputs, outputs, stream="fast"), "expected a CUDA stream"),
        (lambda: sphere.compile(layer.text).launch(inputs, outputs), "with the target cuda"),
        (lambda: layer.compile(device=1000), "there is no GPU 1000"),
        (lambda: layer.compile(precision="fp8"), "expected full, high, tf32 or bf16"),
    ]:
        with pytest.raises(sphere.Error, match=message):
            call()


def test_a_sharded_graph_is_captured_with_its_messages():
    need_devices(2)
    layer = Layer((2, 1))

    def prepare(end):
        program, stream = layer.compile(communicator=end, transport="nccl"), Stream(end.rank)
        assert "messages through NCCL" in program.explain()
        tensors = layer.place(program, stream)
        program.launch(*tensors, stream=stream)
        program.synchronize(stream)
        return program, stream, *tensors

    def replay(program, stream, inputs, outputs):
        graph = stream.capture(lambda: program.launch(inputs, outputs, stream=stream))
        inputs[0].write(2 * inputs[0].read())
        graph()
        graph()
        program.synchronize(stream)
        return program.outputs[0].shard, outputs[0].read()

    ranks = on_threads(2, prepare)
    with ThreadPoolExecutor(2) as pool:
        layer.check(join_parts(list(pool.map(replay, *zip(*ranks, strict=True)))), 2)


@stand_ins_only
def test_ranks_can_leave_while_a_captured_graph_holds_their_messages():
    layer, streams = Layer((2, 1)), [Stream(0), Stream(1)]

    def capture(end):
        program, stream = layer.compile(communicator=end, transport="nccl"), streams[end.rank]
        tensors = layer.place(program, stream)
        program.launch(*tensors, stream=stream)
        program.synchronize(stream)
        return stream.capture(lambda: program.launch(*tensors, stream=stream))

    before = count("ncclCommAbort")
    graphs = on_threads(2, capture)
    gc.collect()
    assert count("ncclCommAbort") == before + 2
    for graph in graphs:
        graph.destroy()


def test_two_communicators_send_on_streams_that_have_no_order():
    need_devices(2)
    layer = Layer((2, 1))
    groups = [on_threads(2, lambda end: layer.compile(communicator=end)) for _ in range(2)]

    def work(rank):
        runs = [(programs[rank], Stream(rank)) for programs in groups]
        tensors = [layer.place(*each) for each in runs]
        for (program, stream), (inputs, outputs) in zip(runs, tensors, strict=True):
            program.launch(inputs, outputs, stream=stream)
        return [(runs[0][0].outputs[0].shard, outputs[0].read()) for _, outputs in tensors]

    with ThreadPoolExecutor(2) as pool:
        for parts in zip(*pool.map(work, range(2)), strict=True):
            layer.check(join_parts(parts))


def test_ranks_join_by_an_id():
    need_devices(2)
    layer, nccl_id = Layer((2, 1)), sphere.Communicator.create_nccl_id()

    def work(rank):
        return layer.run_shard(sphere.Communicator.nccl(nccl_id, rank, 2, timeout=60))

    with ThreadPoolExecutor(2) as pool:
        layer.check(join_parts(list(pool.map(work, range(2)))))


def test_ranks_join_by_the_hosts_communicator():
    need_devices(2)
    layer, nccl = Layer((1, 2)), cuda_driver.load("libnccl.so.2")

    class Id(ctypes.Structure):
        _fields_ = (("bytes", ctypes.c_ubyte * 128),)

    nccl_id = Id.from_buffer_copy(sphere.Communicator.create_nccl_id())
    # Its size, the magic number, version 2.14, not blocking, and a field left undefined.
    config = (ctypes.c_uint32 * 6)(24, 0, 0xCAFEBEEF, 21400, 0, 1 << 31)

    def work(rank):
        comm, state = ctypes.c_void_p(), ctypes.c_int(7)
        with Stream(rank).current():
            nccl.ncclCommInitRankConfig(ctypes.byref(comm), 2, nccl_id, rank, config)
        while state.value == 7:
            nccl.ncclCommGetAsyncError(comm, ctypes.byref(state))
        return layer.run_shard(sphere.Communicator.copy_nccl(comm.value, timeout=60))

    with ThreadPoolExecutor(2) as pool:
        layer.check(join_parts(list(pool.map(work, range(2)))))


def test_ranks_on_one_gpu_are_warned_or_refused():
    layer = Layer((2, 1))
    with pytest.warns(UserWarning, match="through host memory.*ranks 0 and 1 share a GPU"):
        layer.check(join_parts(on_threads(2, lambda end: layer.run_shard(end, device=0))))
    with pytest.raises(sphere.Error, match="nccl is not available: ranks 0 and 1 share a GPU"):
        on_threads(2, lambda end: layer.run_shard(end, device=0, transport="nccl"))


@stand_ins_only
def test_an_asynchronous_error_of_nccl_reaches_every_rank(monkeypatch):
    layer = Layer((2, 1))
    monkeypatch.setenv("SPHERE_STAND_IN_FAULT", "nccl")

    def work(end):
        with pytest.raises(sphere.Error, match="a transfer over NCCL failed: another rank or the"):
            layer.run_shard(end)
        with pytest.raises(sphere.Error, match="cannot be used after a failure"):
            layer.run_shard(end)

    on_threads(2, work)


@pytest.mark.parametrize("transport", ["nccl", "host"])
def test_a_rank_that_never_runs_is_a_time_out(transport):
    need_devices(2 if transport == "nccl" else 1)
    layer = Layer((2, 1))
    on_threads(2, lambda end: layer.run_shard(end, transport=transport))
    programs = on_threads(
        2,
        lambda end: layer.compile(communicator=end, transport=transport),
        timeout=20 if ON_GPU else 3,
    )
    with pytest.raises(sphere.Error, match=r"timed out after \d+ s of waiting for"):
        programs[0](*map(take_part, layer.graph.arrays, programs[0].inputs))


@stand_ins_only
def test_a_program_whose_messages_never_arrive_can_be_destroyed():
    layer, stream = Layer((2, 1)), Stream()
    programs = on_threads(2, lambda end: layer.compile(communicator=end), timeout=3)
    inputs, outputs = layer.place(programs[0], stream)
    programs[0].launch(inputs, outputs, stream=stream)
    before = count("ncclCommAbort")
    del programs[0]
    assert count("ncclCommAbort") == before + 1


class TestSphereRun:
    pytestmark = stand_ins_only

    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        self.layer = Layer((1, 1))
        (tmp_path / "g.mlir").write_text(self.layer.text)
        self.command = [SPHERE_RUN, "g.mlir", "--target", "cuda", "--output", "v0=y.npy"]
        for i, array in enumerate(self.layer.graph.arrays):
            np.save(f"a{i}", array)
            self.command += ["--input", f"a{i}=a{i}.npy"]

    def run(self, *words, launcher=(), without=None, **settings):
        environment = {f"SPHERE_STAND_IN_{name}": str(value) for name, value in settings.items()}
        if without:
            os.mkdir(without)
            for path in STAND_INS.iterdir():
                if not path.name.startswith(f"lib{without}."):
                    os.symlink(path, f"{without}/{path.name}")
            environment["SPHERE_CUDA_LIBRARY_PATH"] = os.path.abspath(without)
        command = [*launcher, *self.command, *words]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)

    @pytest.mark.parametrize(
        ("settings", "cause", "remedy"),
        [
            ({"without": "cuda"}, "cannot load the CUDA driver", "use the target cpu"),
            ({"DEVICES": 0}, "driver does not start: no GPU", "use the target cpu"),
            ({"without": "nvrtc"}, "cannot load NVRTC", "SPHERE_CUDA_LIBRARY_PATH"),
            ({"without": "cufft"}, "cannot load cuFFT", "install it"),
            ({"MEMORY": 3000}, "out of device memory: the workspace", "smaller batch"),
            ({"ARCHITECTURE": 35}, "cannot compile for sm_35", "use a toolkit that supports"),
            ({"FAULT": "compile", "ARCHITECTURE": 86}, "#error directive: a fault", "--emit-dir"),
        ],
    )
    def test_an_error_names_its_cause_and_remedy(self, settings, cause, remedy):
        done = self.run(**settings)
        assert done.returncode == 1
        assert cause in done.stderr
        assert remedy in done.stderr
        assert not os.path.exists("y.npy")

    def test_info(self):
        assert "cuda: works; GPU 0 (stand-in, sm_90) of 8" in self.run("--info").stdout
        assert "cuda: cannot load the CUDA driver" in self.run("--info", without="cuda").stdout
        assert "nccl: cannot load NCCL" in self.run("--info", without="nccl").stdout

    def test_kernels_are_cached_by_architecture(self, monkeypatch):
        monkeypatch.setenv("SPHERE_CACHE_DIR", "cache")
        for architecture, compiled in [(90, 1), (90, 0), (80, 1)]:
            self.run("--report", "r.json", ARCHITECTURE=architecture).check_returncode()
            with open("r.json") as report:
                assert json.load(report)["kernels_compiled"] == compiled

    def test_a_gpu_without_tensor_cores_says_so(self):
        assert "computes in f32" in self.run("--precision", "tf32", ARCHITECTURE=75).stderr
        self.layer.check(np.load("y.npy"))

    @pytest.mark.parametrize(
        ("version", "order", "warning"),
        [(22105, "1", "is older than 2.26"), (22703, "0", "NCCL_LAUNCH_ORDER_IMPLICIT is 0")],
    )
    def test_an_nccl_that_keeps_no_order_is_a_warning(self, version, order, warning, monkeypatch):
        monkeypatch.setenv("NCCL_LAUNCH_ORDER_IMPLICIT", order)
        done = self.run(
            "--mesh",
            "polar=2,azimuth=1",
            launcher=[ROOT / "tools" / "mpirun-here.sh", "--timeout", "100", "-n", "2"],
            NCCL_VERSION=version,
            REAL_NVRTC=0,
        )
        assert f"{warning}, so this graph can deadlock" in done.stderr
        self.layer.check(np.load("y.npy"))

    def test_libraries_are_found_in_nvidias_wheels(self, tmp_path):
        for path in STAND_INS.glob("lib*.so*"):
            folder = tmp_path / "nvidia" / path.name.split(".")[0] / "lib"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path)
        settings = {"SPHERE_CUDA_LIBRARY_PATH": "", "PYTHONPATH": f"{tmp_path}:{ROOT}/python"}
        environment = {k: v for k, v in os.environ.items() if k != "SPHERE_CUDA_WHEEL_PATH"}
        host = "import sphere; print(sphere.compile('g.mlir', target='cuda').explain())"
        plan = subprocess.check_output([sys.executable, "-c", host], env=environment | settings)
        assert b"GPU 0 (stand-in" in plan

    @pytest.mark.parametrize("without", [None, "nccl"])
    def test_under_mpirun(self, without):
        launcher = [ROOT / "tools" / "mpirun-here.sh", "--timeout", "100", "-n", "4"]
        words = ["--mesh", "polar=2,azimuth=2", "--report", "r.json", "--trace", "t.json"]
        done = self.run(*words, launcher=launcher, without=without, REAL_NVRTC=0)
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("messages go through host memory") == bool(without)
        self.layer.check(np.load("y.npy"))
        with open("r.json") as file:
            report = json.load(file)
        assert report["bytes_sent"] == report["bytes_predicted"]


@stand_ins_only
@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("if (i == 0) s[0] = 1; y.store<1>(i, {{s[0]}});", "depends on the order of the threads"),
        ("if (i < 32) __syncthreads();", "some threads end while others wait"),
        ("if (i > 0) __shfl_xor_sync(kAllLanes, 1, 1);", "only some lanes"),
        ("y.store<1>(i + 1, {{0}});", "outside its tensor"),
        ("y.store<2>(1, {{0, 0}});", "not aligned"),
        ("y.store<1>(i / 2, {{0}});", "written twice"),
        ("float *p = s; p[i + 1] = 0;", "global-buffer-overflow"),
        ("y.data[i + 1] = 0;", "heap-buffer-overflow"),
    ],
)
def test_the_emulated_gpu_finds_faulty_kernels(body, complaint):
    image = f"""sm_90\n#include "Basics.cuh"\n
    void sphere_kernel(float *data) {{
      __shared__ float s[64]; Target<float, 64> y{{data}}; int i = threadIdx.x; {body}
    }}"""
    host = f"""
from ctypes import *
from sphere._gpu_check.driver import *
stream = Stream()
with stream.current():
    kernel = create("cuModuleLoadData", {image.encode()})
    data, size = create("cuMemAlloc_v2", c_size_t(256)), c_size_t(8)
    extra = (c_void_p * 5)(1, addressof(data), 2, addressof(size), None)
    call("cuLaunchKernel", kernel, 1, 1, 1, 64, 1, 1, 0, stream.handle, None, extra)
stream.call("cuStreamSynchronize")"""
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "ASAN_OPTIONS": "symbolize=0"}
    done = subprocess.run(
        [sys.executable, "-c", host], capture_output=True, text=True, env=os.environ | settings
    )
    assert complaint in done.stderr
    assert "cuStreamSynchronize failed with 700" in done.stderr
