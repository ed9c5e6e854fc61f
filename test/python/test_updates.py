"""Results that take the memory of their arguments give what they would in memory of their own."""

import math

import numpy as np
import pytest

import sphere
from graphs import (
    VECTOR_SHAPES,
    Graph,
    Grid,
    assert_close,
    join_parts,
    on_threads,
    pick,
    shard_at_random,
    take_part,
)
from sphere._gpu_check.driver import DeviceArray, Stream, count_devices
from sphere._library import check, library
from sphere._program import _describe

COPIED = "an update is copied"


def run_into(program, inputs, outputs):
    tensors = _describe(inputs), len(inputs), _describe(outputs), len(outputs)
    check(library.sphere_program_run(program._handle, *tensors))


def check_in_place(graph, *results, **options):
    """Result i updates argument i. Returns the plan of rank 0."""
    graph.result_shardings.clear()
    types = ", ".join(result.type for result in results)
    marked = ", ".join(f"{r.type} {{sphere.updates = {i}}}" for i, r in enumerate(results))
    source = graph.text(*results).replace(f"-> ({types})", f"-> ({marked})").encode()

    def run_rank(end):
        program = sphere.Program(source, "<test>", options, end)
        parts = [part.copy() for part in map(take_part, graph.arrays, program.inputs)]
        if options.get("target") == "cuda":
            stream = Stream(end.rank % count_devices())
            tensors = [DeviceArray(part, stream) for part in parts]
            program.launch(tensors, tensors[: len(results)], stream=stream)
            program.synchronize(stream)
            return program, [tensor.read() for tensor in tensors]
        run_into(program, parts, parts[: len(results)])
        return program, parts

    ranks = on_threads(math.prod(graph.mesh.values()), run_rank)
    for i, result in enumerate(results):
        got = join_parts([(program.inputs[i].shard, parts[i]) for program, parts in ranks])
        assert_close(got, graph.run(result, target="interpreter"), 2e-5, source.decode())
    return ranks[0][0].explain()


@pytest.mark.parametrize("vectors", VECTOR_SHAPES[::3])
@pytest.mark.parametrize("shape", [(), (100003,), (101, 1009)])
def test_no_element_is_updated_twice(shape, vectors):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    w, g = (graph.input(rng.normal(size=shape)) for _ in range(2))
    options = {"vector_bytes": vectors[0], "vector_registers": vectors[1], "threads": 2}
    assert COPIED not in check_in_place(graph, graph.map("arith.addf", w, g), **options)


def test_threads_leave_a_large_argument_as_it_is_until_they_update_it():
    source = """!big = tensor<2200000xf32>
        func.func @f(%w: !big) -> (!big {sphere.updates = 0}) {
          %0 = arith.negf %w : !big
          return %0 : !big
        }"""
    w = np.full(2200000, 1 / 3, np.float32)
    run_into(sphere.compile(source, threads=2), [w], [w])
    assert (w == np.float32(-1 / 3)).all()


def build_hazards(rng, graph):
    """A swap, a transpose, a stencil that reads halos, and a product with a pointwise term."""
    grid = Grid("equiangular", 11, 12)
    a, b, c, field, m = (
        graph.input(rng.normal(size=shape))
        for shape in [(5, 7), (5, 7), (7, 7), (2, *grid.shape), (5, 7)]
    )
    weight = graph.input(rng.normal(size=(2, 2, 4)))
    product = graph.op('einsum "ij,jk->ik"', [a, c], "", (5, 7))
    return (
        b,
        a,
        graph.op("broadcast", [c], "axes [1, 0]", (7, 7)),
        graph.disco(field, weight, None, grid, grid, "basis <harmonic, 2 x 2> cutoff 0.5"),
        graph.map("arith.addf", m, product),
    )


@pytest.mark.parametrize("seed", range(5))
def test_old_values_are_read_before_they_are_replaced(seed):
    rng = np.random.default_rng(seed)
    graph = Graph(pick(rng, [np.float32, np.float64]))
    results = build_hazards(rng, graph)
    if seed:
        shard_at_random(rng, graph, results[0])
    plan = check_in_place(graph, *results)
    assert seed or COPIED in plan


@pytest.mark.parametrize("mesh", [None, (2, 1)])
def test_updates_on_cuda(mesh):
    graph = Graph(np.float32)
    results = build_hazards(np.random.default_rng(0), graph)
    if mesh:
        graph.tile(mesh, graph.arguments[3])
    check_in_place(graph, *results, target="cuda")


def test_only_an_update_may_overlap_and_only_exactly():
    program = sphere.compile("""
        func.func @f(%a: tensor<4xf64>, %b: tensor<4xf64>) -> (tensor<4xf64> {sphere.updates = 0}) {
          %sum = arith.addf %a, %b : tensor<4xf64>
          return %sum : tensor<4xf64>
        }""")
    a, b = np.ones(5), np.ones(4)
    assert program(a[:4], b).tolist() == [2] * 4
    for inputs, output, other in [([a[:4], b], a[1:], "a"), ([a[:4], b], b, "b"), ([b, b], b, "b")]:
        with pytest.raises(sphere.Error, match=f"output 'sum' overlaps '{other}'"):
            run_into(program, inputs, [output])
