"""Random graphs whose linear ops are written in a needlessly dear order."""

import re
import subprocess

import numpy as np

from conftest import BUILD
from graphs import VARIANTS, Graph, Grid, pick, random_complex, random_mesh, random_sharding

WIDE = [15, 18, 23]
NARROW = [1, 2, 3]


class LinearGraph(Graph):
    """Fields are [batch, channels, rings, longitudes], with one wide axis among the first two.

    A *stage* is a function from a field to a field that holds its own weights, so that two fields
    can go through the same one. The `meddles` of a graph are ops that a move must not pass.
    """

    def __init__(self, rng, meddles=False, dtype=np.float64):
        super().__init__(dtype)
        self.rng, self.meddles, self.results = rng, meddles, []
        self.grid = self.random_grid()

    def random_grid(self):
        kind = pick(self.rng, ["legendre_gauss", "equiangular", "cell_centred"])
        return Grid(kind, int(self.rng.integers(9, 14)), pick(self.rng, [16, 18, 20]))

    def random(self, *shape, scale=1.0):
        return self.input(scale * self.rng.normal(size=shape))

    def einsum(self, formula, *operands):
        given, wanted = formula.split("->")
        pairs = zip(given.split(","), operands, strict=True)
        extents = {c: n for letters, x in pairs for c, n in zip(letters, x.shape, strict=True)}
        shape = [extents[letter] for letter in wanted]
        return self.op(f'einsum "{formula}"', operands, "", shape, operands[0].element)

    # Stages that treat the batch and the channels alike.

    def filter(self, *_):
        source, degrees = self.grid, pick(self.rng, [3, 5])
        self.grid = target = pick(self.rng, [source, self.random_grid()])
        gains = self.input(random_complex(self.rng, degrees)) if self.rng.integers(2) else None

        def stage(x):
            c = self.sht(x, source, degrees, degrees)
            if gains:
                parts = self.op("as_real", [c], "", (*c.shape, 2))
                by_part = self.op("as_real", [gains], "", (degrees, 2))
                parts = self.einsum("bclmp,lp->bclmp", parts, by_part)
                c = self.op("as_complex", [parts], "", c.shape, self.complex)
            return self.isht(c, target)

        return stage

    def regrid(self, *_):
        source, self.grid = self.grid, Grid("equiangular", self.grid.nlat + 2, 20)
        return lambda x, target=self.grid: self.resample(x, source, target)

    def weigh(self, *_):
        weights = self.random(*self.grid.shape)
        return lambda x: self.einsum("bcij,ij->bcij", x, weights)

    def roll(self, *_):
        indices = np.roll(np.arange(self.grid.nlon), 3).tolist()
        return lambda x: self.op("take", [x], f"axis 3 at {indices}", x.shape)

    # Stages that mix the channels, and keep their number.

    def convolve(self, channels):
        grid, groups = self.grid, pick(self.rng, [1, 1, 3 if channels % 3 == 0 else 1])
        weight = self.random(channels, channels // groups, 4, scale=channels**-0.5)
        bias = self.random(channels) if self.meddles else None
        variant = pick(self.rng, ["", *VARIANTS])
        clauses = f"basis <morlet, 2> norm support cutoff 0.5 groups {groups} {variant}"
        transposed = bool(self.rng.integers(2))
        return lambda x: self.disco(x, weight, bias, grid, grid, clauses, transposed)

    def slide(self, channels):
        weight = self.random(channels, channels, 3, 3, scale=channels**-0.5 / 3)
        mode = pick(self.rng, ["constant", "circular", "constant value 0.5"][: 2 + self.meddles])
        return lambda x: self.conv(
            self.pad(x, [1] * 4, f"mode {mode}"), weight, None, [1, 1], [1, 1], 1
        )

    def mix_spectra(self, channels):
        weight = self.input(random_complex(self.rng, 1, channels, channels, 4) / channels)
        return lambda x, grid=self.grid: self.spectral_conv(x, weight, None, grid, grid)

    def meddle(self, channels):
        """Returns a stage that stops some moves, or all."""
        bias, gains, roll = self.random(channels), self.random(channels), self.roll()

        def keep(x):
            self.results.append(x)
            return x

        stages = [
            keep,
            lambda x: self.map("math.tanh", x),
            lambda x: self.map("arith.mulf", x, x),
            lambda x: self.map("arith.addf", x, self.op("broadcast", [bias], "axes [1]", x.shape)),
            lambda x: self.einsum("bcij,c->bcij", x, gains),
            lambda x: self.op("take", [x], f"axis 1 at {list(range(channels))[::-1]}", x.shape),
            lambda x: self.map("arith.subf", x, roll(x)),
        ]
        if self.mesh:
            stages.append(lambda x: self.reshard(x, random_sharding(self.rng, self.mesh, x.shape)))
        return pick(self.rng, stages)

    def make_chain(self, channels):
        """One costly stage, with cheap ones that pass all moves around it."""
        costly = [self.filter, self.filter, self.regrid, self.convolve, self.slide]
        makers = [pick(self.rng, [*costly, self.mix_spectra])]
        for _ in range(self.rng.integers(3)):
            cheap = [self.weigh, self.roll, self.filter] + [self.meddle] * 4 * self.meddles
            makers.insert(self.rng.integers(len(makers) + 1), pick(self.rng, cheap))
        stages = [make(channels) for make in makers]

        def chain(x):
            for stage in stages:
                x = stage(x)
            return x

        return chain

    def mix(self, x, axis, count, has_bias):
        shape = [*x.shape[:axis], count, *x.shape[axis + 1 :]]
        weight = self.random(count, x.shape[axis], scale=x.shape[axis] ** -0.5)
        operands = [x, weight, self.random(count)] if has_bias else [x, weight]
        return self.op("linear", operands, f"axis {axis}", shape)

    def start(self, axis, count):
        leading = [pick(self.rng, NARROW), pick(self.rng, NARROW)]
        leading[axis] = count
        return self.random(*leading, *self.grid.shape)

    # Each of these builds a graph, and returns its chief result.

    def narrow_late(self):
        rng, axis = self.rng, int(self.rng.integers(2))
        x = self.start(axis, pick(rng, WIDE))
        y, count = self.make_chain(x.shape[1])(x), pick(rng, NARROW)
        shape = [*y.shape[:axis], count, *y.shape[axis + 1 :]]
        indices = rng.integers(y.shape[axis], size=count).tolist()
        weights = "ob" if axis == 0 else "oc"
        choices = [
            lambda: self.mix(y, axis, count, rng.integers(2)),
            lambda: self.op("slice", [y], f"axis {axis} from 3 to {3 + 2 * count} step 2", shape),
            lambda: self.op("take", [y], f"axis {axis} at {indices}", shape),
            lambda: self.einsum(
                f"{weights},bcij->{'ijco' if axis == 0 else 'obji'}",
                self.random(count, y.shape[axis]),
                y,
            ),
        ]
        return pick(rng, choices)()

    def sum_late(self):
        x = self.start(0, pick(self.rng, WIDE))
        y = self.make_chain(x.shape[1])(x)
        if self.rng.integers(3) == 0:
            return self.einsum("bcij,b->cij", y, self.random(y.shape[0]))
        return self.op(f"reduce {pick(self.rng, ['sum', 'mean'])}", [y], "axes [0]", y.shape[1:])

    def widen_early(self):
        axis, count = int(self.rng.integers(2)), pick(self.rng, WIDE)
        x = self.start(axis, pick(self.rng, NARROW))
        if self.rng.integers(4) == 0:
            indices = self.rng.integers(x.shape[0], size=count).tolist()
            x = self.op("take", [x], f"axis 0 at {indices}", (count, *x.shape[1:]))
        else:
            x = self.mix(x, axis, count, has_bias=self.meddles and self.rng.integers(4) == 0)
        return self.make_chain(x.shape[1])(x)

    def add_late(self):
        rng, first = self.rng, self.start(0, 12)
        fields = [first, *(self.random(*first.shape) for _ in range(rng.integers(1, 3)))]
        terms = list(map(self.make_chain(first.shape[1]), fields))
        if rng.integers(2):
            terms.insert(rng.integers(len(terms)), self.random(*terms[0].shape))

        def scale(x):
            number = self.add("arith.constant dense<0.75> : TYPE", x.shape)
            if rng.integers(2):
                number = self.op("broadcast", [self.input(rng.uniform(1, 2))], "axes []", x.shape)
            choices = [("arith.mulf", number, x), ("arith.divf", x, number), ("arith.negf", x)]
            return self.map(*pick(rng, choices)) if rng.integers(2) else x

        while len(terms) > 1:
            at = rng.integers(len(terms) - 1)
            name = pick(rng, ["arith.addf", "arith.subf"])
            terms[at : at + 2] = [self.map(name, scale(terms[at]), scale(terms[at + 1]))]
        return terms[0]

    def narrow_in_a_loop(self):
        """Each trip mixes its own wide field down, and adds that to a state."""
        rng, trips, channels = self.rng, int(self.rng.integers(2, 4)), pick(self.rng, WIDE)
        fields = self.random(trips, pick(rng, NARROW), channels, *self.grid.shape)
        chain, count = self.make_chain(channels), pick(rng, NARROW)
        state = self.random(fields.shape[1], count, *self.grid.shape)
        outside = len(self.results)

        def step(total, x):
            y = self.mix(chain(x), 1, count, rng.integers(2))
            kept, self.results = self.results[outside:], self.results[:outside]
            return [self.map("arith.addf", self.map("math.sin", total), y), *kept]

        last, *stacked = self.loop(trips, step, [state], [fields])
        self.results += stacked
        return last

    def multiply_badly(self):
        """Multiplies large matrices, some batched or transposed, and only then a thin one."""
        rng = self.rng
        is_complex, count = rng.integers(3) == 0, int(rng.integers(3, 6))
        extents = dict(zip("abcdef", rng.integers(26, 34, size=6).tolist(), strict=True))
        extents |= {"abcdef"[count]: pick(rng, NARROW), "z": pick(rng, [2, 3])}

        def shuffle(letters):
            return "".join(rng.permutation(list(letters)))

        def make(index):
            letters = shuffle("abcdef"[index : index + 2] + pick(rng, ["", "", "z"]))
            shape = [extents[letter] for letter in letters]
            values = random_complex(rng, *shape) if is_complex else rng.normal(size=shape)
            return self.input(values / 5), letters

        product, letters = make(0)
        for index in range(1, count):
            if self.meddles and rng.integers(4) == 0:
                self.results.append(product)
            factor, own = make(index)
            wanted = shuffle(sorted({*letters, *own} - {"abcdef"[index]}))
            pair = [(product, letters), (factor, own)][:: pick(rng, [1, -1])]
            formula = f"{pair[0][1]},{pair[1][1]}->{wanted}"
            product, letters = self.einsum(formula, pair[0][0], pair[1][0]), wanted
        return product


MOTIFS = [
    "narrow_late",
    "sum_late",
    "widen_early",
    "add_late",
    "multiply_badly",
    "narrow_in_a_loop",
]


def make_linear_graph(seed, meddles=False, sharded=False, dtype=np.float64):
    """Returns a graph and its results. The seeds take the motifs in turn."""
    rng = np.random.default_rng([seed, meddles, sharded])
    graph = LinearGraph(rng, meddles, dtype)
    graph.mesh = random_mesh(rng) if sharded else {}
    result = getattr(graph, MOTIFS[seed % len(MOTIFS)])()
    if result.element == graph.element and rng.integers(3) == 0:
        result = graph.map("math.tanh", result)
    results = [result, *graph.results]
    for values, shardings in [
        (graph.arguments, graph.argument_shardings),
        (results, graph.result_shardings),
    ]:
        for value in values if sharded else []:
            if value.shape and (value == graph.arguments[0] or rng.integers(3) == 0):
                shardings[value] = random_sharding(rng, graph.mesh, value.shape)
    return graph, results


def list_moves(graph, *results):
    """The notes that `--explain` would print, found without generating code."""
    names = ["lower-control-flow", "choose-algorithms", "decompose", "reorder"]
    passes = [f"--sphere-{name}" for name in names]
    command = [BUILD / "bin" / "sphere-opt", *passes, "--mlir-print-debuginfo"]
    text = subprocess.check_output(command, input=graph.text(*results), text=True)
    return re.findall(r'"reordered: ([^;]*);', text)
