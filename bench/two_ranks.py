"""Under mpirun -n 2: prints, as JSON, the seconds of one rank with two threads and of each mesh."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI

import sphere

ROUNDS = 5
WORLD = MPI.COMM_WORLD


def prepare(program: sphere.Program) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    wholes = [rng.standard_normal(info.shard.global_shape, np.float32) for info in program.inputs]
    parts = [
        whole[info.shard.index].copy() for whole, info in zip(wholes, program.inputs, strict=True)
    ]
    return lambda: program(*parts)


def time_slowest_rank(run: Callable[[], object]) -> float:
    WORLD.Barrier()
    start = time.perf_counter()
    result = run()
    seconds = time.perf_counter() - start
    del result
    # A rank that has finished sleeps, and leaves its core to the other's threads.
    done = WORLD.Ibarrier()
    while not done.Test():
        time.sleep(0.01)
    return float(WORLD.allreduce(seconds, MPI.MAX))


def main() -> None:
    graph, *axes = sys.argv[1:]
    world = sphere.Communicator.mpi()
    threaded = prepare(sphere.compile(graph, threads=2)) if world.rank == 0 else lambda: None
    contenders = {"threads": threaded}
    for axis in axes:
        contenders[axis] = prepare(
            sphere.compile(graph, threads=1, mesh={axis: 2}, communicator=world)
        )
    rounds = [
        {name: time_slowest_rank(run) for name, run in contenders.items()}
        for _ in range(1 + ROUNDS)
    ]
    if world.rank == 0:
        print(json.dumps({name: min(times[name] for times in rounds[1:]) for name in contenders}))


if __name__ == "__main__":
    main()
