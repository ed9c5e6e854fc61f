"""Chains of random ops with shared values."""

import numpy as np

from graphs import (
    VARIANTS,
    Graph,
    Grid,
    pick,
    random_complex,
    random_grid,
    random_mesh,
    random_sharding,
)


class RandomGraph(Graph):
    """Every value is a field [batch, channels, rings, longitudes] of moderate size."""

    def __init__(self, rng, dtype=np.float64):
        super().__init__(dtype)
        self.rng = rng
        self.grids = {}
        grid = random_grid(rng, pick(rng, [4, 6, 9, 20, 35]))
        if rng.integers(3) == 0:
            grid = Grid(grid.kind, 41, grid.nlon)
        self.keep(self.random(pick(rng, [1, 3]), pick(rng, [1, 2, 4, 6]), *grid.shape), grid)

    def random(self, *shape):
        return self.input(self.rng.normal(size=shape))

    def keep(self, value, grid):
        self.grids[value] = grid

    def grow(self):
        x = pick(self.rng, list(self.grids)[-2:])
        steps = [self.activate, self.combine, self.mix, self.convolve, self.regrid, self.cut]
        steps += [self.join, self.centre, self.regroup, self.permute, self.extend, self.slide]
        pick(self.rng, [*steps, self.pin] if self.mesh else steps)(x, self.grids[x])

    def pin(self, x, grid):
        self.keep(self.reshard(x, random_sharding(self.rng, self.mesh, x.shape)), grid)

    def extend(self, x, grid):
        mode = pick(self.rng, ["constant value 0.5", "reflect", "replicate", "circular"])
        if grid.nlon % 2 == 0 and self.rng.integers(3) == 0:
            mode = "geodesic pole_rows [false, true] vector_channels [0]"
        amounts = [int(self.rng.integers(min(n, 4))) for n in x.shape[:1:-1] for _ in range(2)]
        y = self.pad(x, amounts, f"mode {mode}")
        self.keep(y, Grid(grid.kind, *y.shape[2:]))

    def slide(self, x, grid):
        taps = [int(self.rng.integers(1, min(n, 3) + 1)) for n in x.shape[2:]]
        groups = pick(self.rng, [g for g in (1, 2, 3) if x.shape[1] % g == 0])
        weight = self.random(groups * pick(self.rng, [1, 2]), x.shape[1] // groups, *taps)
        y = self.conv(x, weight, None, [pick(self.rng, [1, 1, 2]) for _ in taps], [1, 1], groups)
        self.keep(y, Grid("cell_centred", *y.shape[2:]))

    def activate(self, x, grid):
        self.keep(self.map(pick(self.rng, ["math.tanh", "math.erf", "math.cos"]), x), grid)

    def combine(self, x, grid):
        other = pick(self.rng, [value for value in self.grids if value.shape == x.shape])
        self.keep(self.map(pick(self.rng, ["arith.addf", "arith.mulf"]), x, other), grid)

    def mix(self, x, grid):
        axis = int(self.rng.integers(4))
        shape = list(x.shape)
        shape[1] = pick(self.rng, [1, 4, 9]) if axis == 1 else shape[1]
        operands = [x, self.random(shape[axis], x.shape[axis]), self.random(shape[axis])]
        self.keep(self.op("linear", operands, f"axis {axis}", shape), grid)

    def convolve(self, x, grid):
        transposed = grid.nlon < 40 and bool(self.rng.integers(2))
        stride = pick(self.rng, [s for s in (1, 2, 3) if transposed or grid.nlon % s == 0])
        target = random_grid(self.rng, grid.nlon * stride if transposed else grid.nlon // stride)
        groups = pick(self.rng, [g for g in (1, 2, 3) if x.shape[1] % g == 0])
        weight = self.random(groups * pick(self.rng, [1, 2]), x.shape[1] // groups, 4)
        clauses = (
            f"basis <morlet, 2> norm support cutoff 0.9 groups {groups} {pick(self.rng, VARIANTS)}"
        )
        if grid.nlat > 30:
            target = Grid("legendre_gauss", grid.nlat, target.nlon)
            clauses = clauses.replace("0.9", "0.17")
        clauses += pick(self.rng, ["", "", " schedule halo", " schedule reduce_scatter"])
        bias = self.random(weight.shape[0])
        self.keep(self.disco(x, weight, bias, grid, target, clauses, transposed), target)

    def regrid(self, x, grid):
        target = random_grid(self.rng, pick(self.rng, [5, 12, 34]))
        self.keep(self.resample(x, grid, target), target)

    def cut(self, x, grid):
        axis = pick(self.rng, [0, 1, 3])
        start, step = int(self.rng.integers(x.shape[axis])) // 2, pick(self.rng, [1, 2])
        shape = list(x.shape)
        shape[axis] = len(range(start, x.shape[axis], step))
        y = self.op("slice", [x], f"axis {axis} from {start} to {x.shape[axis]} step {step}", shape)
        self.keep(y, Grid(grid.kind, *shape[2:]))

    def join(self, x, grid):
        axis = int(self.rng.integers(4))
        shape = list(x.shape)
        shape[axis] *= 2
        parts = [pick(self.rng, [self.random(*x.shape), self.map("arith.negf", x)]), x]
        self.keep(self.op("concat", parts, f"axis {axis}", shape), Grid(grid.kind, *shape[2:]))

    def centre(self, x, grid):
        kept = [axis for axis in range(4) if self.rng.integers(2)]
        reduced = [axis for axis in range(4) if axis not in kept]
        head = f"reduce {pick(self.rng, ['mean', 'max', 'sum', 'min'])}"
        level = self.op(head, [x], f"axes {reduced}", [x.shape[axis] for axis in kept])
        spread = self.op("broadcast", [self.map("math.tanh", level)], f"axes {kept}", x.shape)
        self.keep(self.map("arith.subf", x, spread), grid)

    def permute(self, x, grid):
        order = self.rng.permutation(4)
        shape = [x.shape[axis] for axis in order]
        y = self.op(f'einsum "abcd->{"".join("abcd"[axis] for axis in order)}"', [x], "", shape)
        self.keep(y, Grid("cell_centred", *shape[2:]))

    def regroup(self, x, grid):
        batch, channels = x.shape[:2]
        leading = pick(self.rng, [(1, batch * channels), (channels, batch), (batch * channels, 1)])
        self.keep(self.op("reshape", [x], "", (*leading, *grid.shape)), grid)

    def finish(self, seed):
        """Grows the graph, and returns its results."""
        for _ in range(self.rng.integers(3, 9)):
            self.grow()
        values = list(self.grids)
        last = values[-1]
        if seed % 4 == 0:
            kept = int(self.rng.integers(4))
            squares = self.map("arith.mulf", last, last)
            last = self.op(
                "reduce sum", [squares], f"axes {list(range(kept, 4))}", last.shape[:kept]
            )
        return [last, pick(self.rng, values)] if seed % 3 == 0 else [last]


class HarmonicGraph(RandomGraph):
    """About half of the steps go through the coefficients."""

    def grow(self):
        if self.rng.integers(2):
            super().grow()
            return
        x = pick(self.rng, list(self.grids)[-2:])
        grid = self.grids[x]
        target = random_grid(self.rng, pick(self.rng, [grid.nlon, grid.nlon, 16, 35]))
        degrees = pick(self.rng, [3, 8, 16])
        if grid.nlat < 2:
            self.activate(x, grid)
        elif self.rng.integers(2):
            weight = self.input(random_complex(self.rng, 1, x.shape[1], 2, degrees) / degrees)
            self.keep(self.spectral_conv(x, weight, None, grid, target), target)
        else:
            c = self.sht(x, grid, degrees, pick(self.rng, [degrees, 8]))
            parts = self.map("math.tanh", self.op("as_real", [c], "", (*c.shape, 2)))
            damped = self.op("as_complex", [parts], "", c.shape, self.complex)
            self.keep(self.isht(pick(self.rng, [c, damped]), target), target)


class AttentionGraph(RandomGraph):
    """About a third of the steps are attention, whose operands often share their producers."""

    def grow(self):
        rng, x = self.rng, pick(self.rng, list(self.grids)[-2:])
        grid = self.grids[x]
        if rng.integers(3) or grid.nlat < 2 or grid.nlat * grid.nlon > 500:
            super().grow()
            return
        alike = [value for value in self.grids if value.shape == x.shape]
        query, target = pick(rng, alike), grid
        if rng.integers(2):
            target = random_grid(rng, pick(rng, [grid.nlon * 2, grid.nlon // (2 - grid.nlon % 2)]))
            query = self.resample(query, grid, target)
        heads = pick(rng, [h for h in (1, 2, 3) if x.shape[1] % h == 0])
        cutoff = pick(rng, ["", "cutoff 0.31", "cutoff 1.03"])
        key = self.map("math.tanh", x) if rng.integers(2) else x
        y = self.op(
            "neighbourhood_attention" if cutoff else "attention",
            [query, key, pick(rng, [key, *alike])],
            f"from {grid} to {target} heads {heads} scale 0.1 {cutoff}",
            query.shape,
        )
        self.keep(y, target)


class LoopGraph(HarmonicGraph):
    """Its steps also go into functions and loops, which may be nested."""

    depth = 0

    def grow(self):
        x = pick(self.rng, list(self.grids)[-2:])
        if self.depth == 2 or np.prod(x.shape) > 3000 or self.rng.integers(2 + 2 * self.depth):
            super().grow()
            return
        self.depth += 1
        pick(self.rng, [self.enclose, self.repeat, self.repeat])(x, self.grids[x])
        self.depth -= 1

    def grow_apart(self):
        """Returns a new value and its grid, and forgets those on the way."""
        outside = dict(self.grids)
        for _ in range(self.rng.integers(1, 4)):
            self.grow()
        last, self.grids = list(self.grids.items())[-1], outside
        return last

    def enclose(self, x, grid):
        grown = []
        y = self.call(lambda: grown.extend(self.grow_apart()) or grown[0])
        self.keep(y, grown[1])

    def repeat(self, x, grid):
        rng, outside, grown = self.rng, dict(self.grids), []
        trips = pick(rng, [1, 2, 3, 7] if self.depth == 1 else [1, 2])
        state = [x, *[pick(rng, [v for v in outside if v.shape == x.shape])] * rng.integers(2)]
        over = [self.random(trips, *x.shape)] * rng.integers(2)
        stacks = rng.integers(2)

        def step(*given):
            # The last two values are those that the next op picks from.
            for value in given[::-1]:
                self.keep(value, grid)
            grown.extend(self.grow_apart())
            y = grown[0]
            if y.shape != x.shape:
                level = self.op("reduce mean", [y], "axes [0, 1, 2, 3]", ())
                y = self.op("broadcast", [level], "axes []", x.shape)
            following = [self.map("math.tanh", self.map("arith.addf", given[0], y))]
            if len(state) == 2:
                total = self.map("arith.addf", given[1], y)
                following.append(pick(rng, [total, total, given[0], given[1], x]))
            return following + grown[:stacks]

        results = self.loop(trips, step, state, over)
        self.grids = outside
        for result in rng.permutation(results[: len(state)]):
            self.keep(result, grid)
        if stacks:
            self.keep(self.op("reduce mean", results[-1:], "axes [0]", grown[0].shape), grown[1])


class NarrowGraph(HarmonicGraph):
    """Its fields are bf16 or f16. NumPy cannot add up bf16, so the graph converts those itself."""

    def __init__(self, rng):
        self.narrow = pick(rng, ["bf16", "f16"])
        super().__init__(rng, np.float32 if self.narrow == "bf16" else np.float16)

    def convert(self, x, element):
        name = "extf" if element == "f32" else "truncf"
        text = f"arith.{name} {x.name} : {x.type} to TYPE"
        return x if x.element == element else self.add(text, x.shape, element)

    def random(self, *shape):
        self.element, self.complex = f"f{8 * self.dtype.itemsize}", "complex<f32>"
        # Numbers of few bits can be cut into the terms of a partial sum exactly.
        x = self.input(self.rng.integers(-64, 65, size=shape) / 64)
        self.element = self.narrow
        return self.convert(x, self.narrow)

    def op(self, head, operands, clauses, shape, element=None):
        element = element or ("f32" if head in ("isht", "as_real") else None)
        result = super().op(head, operands, clauses, shape, element)
        return self.convert(result, self.narrow) if element == "f32" else result

    def finish(self, seed):
        results = super().finish(seed | 1)  # A sum of squares could overflow in f16.
        return [self.convert(y, f"f{8 * self.dtype.itemsize}") for y in results]


def make_sharded_graph(seed, kind=RandomGraph):
    """The field is always sharded, and the weights and results now and then."""
    rng = np.random.default_rng([seed, 1])
    graph = kind(rng)
    graph.mesh = random_mesh(rng)
    results = graph.finish(seed)
    for values, shardings in [
        (graph.arguments, graph.argument_shardings),
        (results, graph.result_shardings),
    ]:
        for value in values:
            if value == graph.arguments[0] or rng.integers(3) == 0:
                shardings[value] = random_sharding(rng, graph.mesh, value.shape)
    return graph, results
