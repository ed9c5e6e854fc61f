"""Runs saved programs through hosts, and reads their files as the manual describes them."""

import math
import os
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import sphere
from conftest import BUILD, ROOT
from graphs import join_parts, on_threads, take_part

RUNTIME_HOST = BUILD / "bin" / "run-saved"


@dataclass(frozen=True)
class Mpi:
    """One of Debian's two, by the suffix of its commands."""

    name: str
    launcher: tuple

    def find(self, tool):
        return shutil.which(f"{tool}.{self.name}") or pytest.skip(f"needs {tool}.{self.name}")

    def launch(self, ranks):
        self.find("mpiexec")
        return [*self.launcher, "-n", str(ranks)]


MPIS = [
    Mpi("openmpi", (ROOT / "tools" / "mpirun-here.sh", "--timeout", "100")),
    Mpi("mpich", ("env", "UCX_TLS=self,sm", "MPIEXEC_TIMEOUT=100", "mpiexec.mpich")),
]
on_each_mpi = pytest.mark.parametrize("mpi", MPIS, ids=lambda mpi: mpi.name)


def compile_c_host(compiler, libraries, *flags):
    """Returns the path of test/hosts/RunSaved.c, built in the current folder."""
    source = ROOT / "test" / "hosts" / "RunSaved.c"
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lsphere-runtime", "-lm", "-o", "host"]
    subprocess.check_call([compiler, *flags, f"-I{ROOT}/api/include", source, *link])
    return Path("host").resolve()


def run_on_threads(ranks, make_program, arrays):
    """Returns each rank's program, inputs and results. `arrays` are the whole inputs, by name."""

    def run_rank(end):
        program = make_program(end)
        parts = [take_part(arrays[info.name], info) for info in program.inputs]
        results = program(*parts)
        return program, parts, results if len(program.outputs) > 1 else [results]

    return on_threads(ranks, run_rank)


def join_results(ranks):
    return [
        join_parts([(program.outputs[i].shard, results[i]) for program, _, results in ranks])
        for i in range(len(ranks[0][2]))
    ]


def name_arrays(graph):
    return {a.name[1:]: array for a, array in zip(graph.arguments, graph.arrays, strict=True)}


def run_by_host(command, source, arrays, ranks=1, weights=(), cpu=None):
    """Saves a graph, and returns the whole results of RunSaved.c and those of the JIT."""
    expected = run_on_threads(ranks, lambda end: sphere.compile(source, communicator=end), arrays)
    sphere.save(source, "p.so", cpu=cpu, weights={name: arrays[name] for name in weights})
    for rank, (program, parts, _) in enumerate(expected):
        pairs = zip(program.inputs, parts, strict=True)
        for i, part in enumerate(part for info, part in pairs if info.name not in weights):
            Path(f"in.{rank}.{i}").write_bytes(part.tobytes())
    subprocess.check_call([*command, "p.so", str(ranks)])

    def read(rank, i, like):
        return np.fromfile(f"out.{rank}.{i}", like.dtype).reshape(like.shape)

    got = [
        (program, parts, [read(rank, i, like) for i, like in enumerate(results)])
        for rank, (program, parts, results) in enumerate(expected)
    ]
    return join_results(got), join_results(expected)


def count_ranks(graph):
    return math.prod(graph.mesh.values())


def list_sections(data):
    """Returns the bytes that each section takes, by its name."""
    (table,), (count, names_at) = (
        struct.unpack_from("Q", data, 40),
        struct.unpack_from("2H", data, 60),
    )
    entries = [struct.unpack_from("I20xQQ", data, table + 64 * i) for i in range(count)]
    names = data[entries[names_at][1] :]
    return {
        names[name : names.index(0, name)].decode(): slice(start, start + size)
        for name, start, size in entries[1:]
    }


def read_about(path):
    data = Path(path).read_bytes()
    words = data[list_sections(data)[".sphere.about"]][:-8].decode().split("\0")
    return dict(zip(words[:-1:2], words[1::2], strict=True))


def change_entry(path, key, value):
    """Makes a file look as if it had been saved so. The value must keep its length."""
    import xxhash  # The environment of PyTorch's tests lacks it.

    data = bytearray(Path(path).read_bytes())
    place = list_sections(data)[".sphere.about"]
    old, new = (f"\0{key}\0{text}\0".encode() for text in (read_about(path)[key], value))
    assert len(old) == len(new)
    content = data[place][:-8].replace(old, new)
    data[place] = content + struct.pack("Q", xxhash.xxh3_64_intdigest(content))
    # A program may have the old file mapped.
    os.unlink(path)
    Path(path).write_bytes(data)
