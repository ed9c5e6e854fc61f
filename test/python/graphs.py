"""Writes small graphs around NumPy arrays, and runs them."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

import sphere
from sphere import _library, _program

GRID_KINDS = [
    "equiangular",
    "legendre_gauss",
    "lobatto",
    "equiangular_trapezoidal",
    "cell_centred",
    "equiangular_north_pole",
]
VARIANTS = [f"algorithm {a} mix {m}" for a in ("direct", "fourier") for m in ("after", "before")]
# Vector bytes and registers of SSE, NEON, AVX2 and AVX-512. Any host can run the tiles of each.
VECTOR_SHAPES = [(16, 16), (16, 32), (32, 16), (64, 32)]
MESHES = [(2, 1), (1, 2), (2, 2), (3, 2), (1, 5)]
ANGLES = {"s2": 2, "so3": 3}


def spectrum_length(group, bandwidth):
    return bandwidth**2 if group == "s2" else bandwidth * (4 * bandwidth**2 - 1) // 3


@dataclass(frozen=True)
class Grid:
    kind: str
    nlat: int
    nlon: int
    east: float | None = None

    @property
    def shape(self):
        return (self.nlat, self.nlon)

    def __str__(self):
        east = "" if self.east is None else f", first_longitude {self.east}"
        return f"<{self.kind}, {self.nlat} x {self.nlon}{east}>"


class RingGrid(sphere.RingGrid):
    def __str__(self):
        return self.spell()


def lead(field, grid):
    return field.shape[: -len(grid.shape)]


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        return "tensor<" + "".join(f"{n}x" for n in self.shape) + self.element + ">"


class Graph:
    def __init__(self, dtype=np.float64):
        self.dtype = np.dtype(dtype)
        self.element = f"f{8 * self.dtype.itemsize}"
        self.complex = f"complex<{self.element}>"
        self.arguments, self.arrays, self.lines = [], [], []
        self.values, self.functions = {}, []
        self.mesh, self.argument_shardings, self.result_shardings = {}, {}, {}

    def input(self, array):
        is_complex = np.iscomplexobj(array)
        self.arrays.append(np.asarray(array, np.result_type(self.dtype, 1j if is_complex else 1)))
        element = self.complex if is_complex else self.element
        self.arguments.append(Value(f"%a{len(self.arguments)}", np.shape(array), element))
        return self.arguments[-1]

    def add(self, text, shape, element=None):
        """Appends `%v = text`, with the type of the result in place of TYPE."""
        result = Value(f"%v{len(self.lines)}", tuple(shape), element or self.element)
        self.lines.append(f"  {result.name} = {text.replace('TYPE', result.type)}")
        self.values[result.name] = result
        return result

    def op(self, head, operands, clauses, shape, element=None):
        names = ", ".join(operand.name for operand in operands)
        types = ", ".join(operand.type for operand in operands)
        return self.add(f"sphere.{head} {names} {clauses} : {types} -> TYPE", shape, element)

    def map(self, name, *operands):
        names = ", ".join(operand.name for operand in operands)
        return self.add(f"{name} {names} : TYPE", operands[0].shape)

    def disco(self, x, weight, bias, source, target, clauses, transposed=False):
        return self.op(
            "disco_conv_transpose" if transposed else "disco_conv",
            [x, weight, bias] if bias else [x, weight],
            f"from {source} to {target} {clauses}",
            (*x.shape[:-3], weight.shape[0], *target.shape),
        )

    def resample(self, x, source, target, mode="bilinear"):
        clauses = f"from {source} to {target} mode {mode}"
        return self.op("resample", [x], clauses, (*lead(x, source), *target.shape))

    def pad(self, x, amounts, clauses=""):
        shape = list(x.shape)
        for i, amount in enumerate(amounts):
            shape[-1 - i // 2] += amount
        return self.op("pad", [x], f"{list(amounts)} {clauses}", shape)

    def conv(self, x, weight, bias, stride, dilation, groups):
        taps = weight.shape[2:]
        extents = zip(x.shape[-len(taps) :], taps, stride, dilation, strict=True)
        points = [(n - d * (k - 1) - 1) // s + 1 for n, k, s, d in extents]
        return self.op(
            "conv",
            [x, weight, bias] if bias else [x, weight],
            f"stride {list(stride)} dilation {list(dilation)} groups {groups}",
            (*x.shape[: -len(taps) - 1], weight.shape[0], *points),
        )

    def sht(self, x, grid, degrees, orders, clauses=""):
        clauses = f"on {grid} lmax {degrees} mmax {orders} {clauses}"
        return self.op("sht", [x], clauses, (*lead(x, grid), degrees, orders), self.complex)

    def isht(self, c, grid, clauses=""):
        return self.op("isht", [c], f"on {grid} {clauses}", (*c.shape[:-2], *grid.shape))

    def spectral_conv(self, x, weight, bias, source, target):
        shape = (*lead(x, source)[:-1], weight.shape[0] * weight.shape[2], *target.shape)
        operands = [x, weight, bias] if bias else [x, weight]
        return self.op("spectral_conv", operands, f"from {source} to {target}", shape)

    def group_fft(self, group, x, bandwidth, clauses="real"):
        batch = x.shape[: len(x.shape) - ANGLES[group] - ("real" not in clauses)]
        shape = (spectrum_length(group, bandwidth), *batch, 2)
        return self.op(f"{group}_fft", [x], f"bandwidth {bandwidth} {clauses}", shape)

    def group_ifft(self, group, x, bandwidth, clauses="real"):
        shape = (*x.shape[1:-1], *[2 * bandwidth] * ANGLES[group], *[2] * ("real" not in clauses))
        return self.op(f"{group}_ifft", [x], f"bandwidth {bandwidth} {clauses}", shape)

    def group_rft(self, group, x, bandwidth, points):
        listed = ", ".join(f"[{', '.join(f'{a:.17e}' for a in point)}]" for point in points)
        shape = (spectrum_length(group, bandwidth), *x.shape[:-1], 2)
        return self.op(f"{group}_rft", [x], f"bandwidth {bandwidth} points [{listed}]", shape)

    def group_mm(self, group, x, y):
        bandwidth = next(b for b in range(999) if spectrum_length(group, b) == x.shape[0])
        shape = (spectrum_length("so3", bandwidth), x.shape[1], y.shape[2], 2)
        return self.op(f"{group}_mm", [x, y], "", shape)

    def group_conv(self, group, x, kernel, bandwidth, points):
        """The layer of s2cnn, without its scaling and bias."""
        spectra = (
            self.group_fft(group, x, bandwidth),
            self.group_rft(group, kernel, bandwidth, points),
        )
        return self.group_ifft("so3", self.group_mm(group, *spectra), bandwidth)

    def rotate(self, x, angles):
        return self.op(
            "so3_rotation", [x], f"by [{', '.join(f'{a:.17e}' for a in angles)}]", x.shape
        )

    def call(self, build):
        """Moves the ops that `build` adds into a function, which returns the value it gives."""
        first = len(self.lines)
        known = self.values | {argument.name: argument for argument in self.arguments}
        result = build()
        known |= {argument.name: argument for argument in self.arguments}
        body = "\n".join([*self.lines[first:], f"  return {result.name} : {result.type}"])
        self.lines[first:] = [""] * (len(self.lines) - first)
        used = [known[name] for name in sorted(set(re.findall(r"%\w+", body)) & set(known))]
        name = f"@f{len(self.functions)}"
        declared = ", ".join(f"{value.name}: {value.type}" for value in used)
        self.functions.append(
            f"func.func private {name}({declared}) -> {result.type} {{\n{body}\n}}\n"
        )
        names, types = (", ".join(getattr(v, key) for v in used) for key in ("name", "type"))
        return self.add(
            f"func.call {name}({names}) : ({types}) -> TYPE", result.shape, result.element
        )

    def loop(self, trips, step, state, over=()):
        """As `sphere.Graph.loop`, but it always takes and returns lists."""
        head = len(self.lines)
        self.lines.append("")
        index = f"%i{head}"

        def name(prefix, number, shape, element):
            value = Value(f"%{prefix}{head}_{number}", tuple(shape), element)
            return self.values.setdefault(value.name, value)

        def place(entry):
            rank = len(entry)
            return f"[{index}{', 0' * rank}] {[1, *entry]} {[1] * (rank + 1)}"

        current = [name("s", i, x.shape, x.element) for i, x in enumerate(state)]
        entries = [
            self.add(
                f"tensor.extract_slice {x.name}{place(x.shape[1:])} : {x.type} to TYPE",
                x.shape[1:],
                x.element,
            )
            for x in over
        ]
        yielded = list(step(*current, *entries))
        setup = [f"  {index}_{i} = arith.constant {n} : index" for i, n in enumerate([0, trips, 1])]
        state = list(state)
        for i, y in list(enumerate(yielded))[len(state) :]:
            state.append(name("e", i, (trips, *y.shape), y.element))
            current.append(name("s", i, state[i].shape, y.element))
            setup.append(f"  {state[i].name} = tensor.empty() : {state[i].type}")
            yielded[i] = self.add(
                f"tensor.insert_slice {y.name} into {current[i].name}{place(y.shape)}"
                f" : {y.type} into TYPE",
                state[i].shape,
                y.element,
            )
        results = [name("r", i, x.shape, x.element) for i, x in enumerate(state)]
        types = ", ".join(x.type for x in state)
        pairs = ", ".join(f"{s.name} = {x.name}" for s, x in zip(current, state, strict=True))
        setup.append(
            f"  {', '.join(r.name for r in results)} = scf.for {index} = {index}_0 to {index}_1"
            f" step {index}_2 iter_args({pairs}) -> ({types}) {{"
        )
        self.lines[head] = "\n".join(setup)
        self.lines.append(f"  scf.yield {', '.join(y.name for y in yielded)} : {types}\n  }}")
        return results

    def reshard(self, x, sharding):
        return self.add(f"sphere.reshard {x.name} to <@mesh, {sharding}> : TYPE", x.shape)

    def tile(self, mesh, x, y=None):
        """Shards the last two axes of an argument, and of a result, over a polar x azimuth mesh."""
        self.mesh = {"polar": mesh[0], "azimuth": mesh[1]}
        for value, shardings in ((x, self.argument_shardings), (y, self.result_shardings)):
            if value and len(value.shape) >= 2:
                shardings[value] = f"[{'{}, ' * (len(value.shape) - 2)}{{polar}}, {{azimuth}}]"

    def text(self, *results):
        def declare(value, shardings):
            attribute = f" {{sphere.sharding = #sphere.sharding<@mesh, {shardings.get(value)}>}}"
            return value.type + (attribute if value in shardings else "")

        arguments = ", ".join(
            f"{a.name}: {declare(a, self.argument_shardings)}" for a in self.arguments
        )
        declared = ", ".join(declare(result, self.result_shardings) for result in results)
        axes = ", ".join(f"{name} = {size}" for name, size in self.mesh.items())
        mesh = f"sphere.mesh @mesh <{axes}>\n" if axes else ""
        types = ", ".join(result.type for result in results)
        returned = ", ".join(result.name for result in results)
        body = "\n".join([*self.lines, f"  return {returned} : {types}"])
        functions = "".join(self.functions)
        return f"{mesh}{functions}func.func @main({arguments}) -> ({declared}) {{\n{body}\n}}\n"

    def run(self, *results, vectors=None, extra=(), **options):
        """`extra` are the arrays for the arguments that a derivation adds."""
        arrays = [*self.arrays, *extra]
        options |= vector_options(vectors)
        source = self.text(*results).encode()
        ranks = math.prod(self.mesh.values())
        call = run_in_used_workspace if options.get("target", "cpu") == "cpu" else run_plainly
        if ranks == 1 or options.get("target") == "interpreter":
            return call(sphere.Program(source, "<test>", options), arrays)

        def run_rank(end):
            program = sphere.Program(source, "<test>", options, end)
            parts = call(program, list(map(take_part, arrays, program.inputs)))
            assert end.bytes_sent == program.bytes_sent
            return program, parts if len(program.outputs) > 1 else [parts]

        self.programs, parts = zip(*on_threads(ranks, run_rank), strict=True)
        wholes = [
            join_parts(
                [(p.outputs[i].shard, got[i]) for p, got in zip(self.programs, parts, strict=True)]
            )
            for i in range(len(parts[0]))
        ]
        return wholes if len(wholes) > 1 else wholes[0]

    def explain(self, *results, vectors=None, **options):
        options |= vector_options(vectors)
        return sphere.Program(self.text(*results).encode(), "<test>", options).explain()

    def gradient(self, y, x, seed=None):
        operands = [y, x, seed] if seed else [y, x]
        names = f"{y.name} by {x.name}" + (f" seed {seed.name}" if seed else "")
        types = ", ".join(operand.type for operand in operands)
        return self.add(f"sphere.gradient {names} : {types} -> TYPE", x.shape, x.element)

    def check(self, *results, tolerance=None, **options):
        """Holds the compiled graph to the interpreter, and returns its results."""
        tolerance = tolerance or (2e-5 if self.dtype == np.float32 else 1e-11)
        got = self.run(*results, **options)
        expected = self.run(*results, target="interpreter")
        for pair in zip(got, expected, strict=True) if len(results) > 1 else [(got, expected)]:
            assert_close(*pair, tolerance, self.text(*results))
        return got


def run_plainly(program, arrays):
    return program(*arrays)


def run_in_used_workspace(program, arrays):
    """A lent workspace may hold anything, so this one is full of NaN, and starts off a boundary."""
    pairs = zip(arrays, program.inputs, strict=True)
    inputs = [_program._to_array(array, info) for array, info in pairs]
    outputs = [_program._allocate(info) for info in program.outputs]
    size = _library.library.sphere_program_workspace_bytes(program._handle)
    workspace = np.full(size + 1, 0xFF, np.uint8)[1:]
    tensors = (_program._describe(inputs), len(inputs), _program._describe(outputs), len(outputs))
    _library.check(
        _library.library.sphere_program_run_in(
            program._handle, *tensors, workspace.ctypes.data, size
        )
    )
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def vector_options(vectors):
    return {"vector_bytes": vectors[0], "vector_registers": vectors[1]} if vectors else {}


def on_threads(ranks, work, timeout=60):
    with ThreadPoolExecutor(ranks) as pool:
        return list(pool.map(work, sphere.Communicator.threads(ranks, timeout=timeout)))


def take_part(whole, info):
    """The terms of a partial sum are a half, a quarter and so on of it."""
    shard = info.shard
    return np.asarray(whole[shard.index] / 2 ** min(shard.term + 1, shard.terms - 1), whole.dtype)


def join_parts(parts):
    """Also checks that the parts cover the tensor, and that replicas have the same bits."""
    first, array = parts[0]
    whole = np.zeros(first.global_shape, array.dtype)
    covered = np.zeros(first.global_shape, int)
    originals = {}
    for shard, part in parts:
        if shard.replica == 0:
            whole[shard.index] += part
            covered[shard.index] += 1
        original = originals.setdefault((str(shard.index), shard.term), part)
        assert part.tobytes() == original.tobytes()
    assert (covered == first.terms).all()
    return whole


def assert_close(got, expected, tolerance, context=""):
    """The largest error is at most `tolerance` times the largest expected value."""
    expected = np.asarray(expected)
    assert got.shape == expected.shape, context
    if expected.size:
        error = np.abs(got - expected).max()
        assert error <= tolerance * np.abs(expected).max(), f"error {error:.3g} in\n{context}"


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_grid(rng, nlon):
    return Grid(pick(rng, GRID_KINDS), int(rng.integers(2, 14)), nlon)


def random_ring_grid(rng):
    """The lengths of a reduced grid may be odd, prime, tiny, and unlike their mirror images."""
    kind = pick(rng, ["healpix", "healpix_nested", "octahedral", "reduced_gauss", "reduced_gauss"])
    if kind != "reduced_gauss":
        return RingGrid(kind, pick(rng, [1, 2, 4] if "nested" in kind else [1, 2, 3, 5]))
    lengths = rng.integers(1, 40, size=rng.integers(1, 12))
    return RingGrid(kind, np.maximum(lengths, lengths[::-1]) if rng.integers(3) else lengths)


def random_mesh(rng):
    names = ["polar", "azimuth", "batch"]
    sizes = pick(rng, [*MESHES, (4, 1), (2, 1, 2), (2, 2, 2), (1, 3, 2), (7, 1)])
    return dict(zip(names, sizes, strict=False))


def random_sharding(rng, mesh, shape, partial=True):
    """Even, uneven and empty shards, several mesh axes on one axis, replicas and partial sums."""
    places = {place: [] for place in [*range(len(shape)), "replicated", "partial"]}
    for name in rng.permutation(list(mesh)):
        others = ["replicated", "partial"] if partial else ["replicated"]
        places[pick(rng, [*range(len(shape))] * 2 + [*range(len(shape))][-2:] * 3 + others)].append(
            name
        )
    splits = []
    for axis, extent in enumerate(shape):
        text = ", ".join(places[axis])
        if text and rng.integers(2):
            cuts = rng.integers(extent + 1, size=math.prod(map(mesh.get, places[axis])) - 1)
            text += f" at {[0, *sorted(cuts.tolist()), extent]}"
        splits.append(f"{{{text}}}")
    terms = f", partial {{{', '.join(places['partial'])}}}" if places["partial"] else ""
    return f"[{', '.join(splits)}]{terms}"


def random_options(rng):
    return {"vectors": pick(rng, VECTOR_SHAPES), "threads": int(rng.integers(1, 4))}


def random_complex(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def shard_at_random(rng, graph, result):
    """Every argument, and in half of the cases the result."""
    graph.mesh = random_mesh(rng)
    for argument in graph.arguments:
        graph.argument_shardings[argument] = random_sharding(rng, graph.mesh, argument.shape)
    if rng.integers(2):
        graph.result_shardings[result] = random_sharding(rng, graph.mesh, result.shape)
