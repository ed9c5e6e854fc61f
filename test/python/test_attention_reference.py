"""The stored layers of attention as graphs, with their projections and norms as ordinary ops."""

import zlib

import numpy as np
import pytest

from graphs import MESHES, Grid, assert_close
from reference import ENGINES, Case, cases, needs_reference, spell

pytestmark = [needs_reference, pytest.mark.usefixtures("without_real_nvrtc")]
CASES = cases("0.9.4/attention")


class Layer(Case):
    def project(self, x, name):
        operands = [x, self.reshape(self.values[f"{name}_weights"], -1, x.shape[1])]
        operands += [self.values[f"{name}_bias"]] if self.args["bias"] else []
        return self.graph.op(
            "linear", operands, "axis 1", (x.shape[0], operands[1].shape[0], *x.shape[2:])
        )

    def reshape(self, x, *shape):
        return self.graph.op("reshape", [x], "", np.empty(x.shape).reshape(shape).shape)

    def repeat(self, x, axes, like):
        return self.graph.op("broadcast", [x], f"axes {axes}", like.shape)

    def fill(self, number, like):
        return self.graph.add(f"arith.constant dense<{number:.17e}> : TYPE", like.shape)

    def split_heads(self, x):
        return self.reshape(x, x.shape[0], self.args["num_heads"], -1, *x.shape[2:])

    def normalise(self, x, name):
        if not self.args["use_qknorm"]:
            return x
        graph, heads, gain = self.graph, self.split_heads(x), self.values[f"{name}_norm_weights"]
        squares = graph.map("arith.mulf", heads, heads)
        mean = graph.op("reduce mean", [squares], "axes [2]", (*heads.shape[:2], *x.shape[2:]))
        inverse = graph.map("math.rsqrt", graph.map("arith.addf", mean, self.fill(2**-52, mean)))
        gain = graph.map("arith.addf", gain, self.fill(1, gain))
        for factor, axes in ((inverse, [0, 1, 3, 4]), (gain, [2])):
            heads = graph.map("arith.mulf", heads, self.repeat(factor, axes, heads))
        return self.reshape(heads, *x.shape)

    def scale(self, query):
        """The stored tensors have one factor for each head, or one for each channel."""
        scale = self.reshape(self.values["scale"], -1)
        runs = self.reshape(query, query.shape[0], *scale.shape, -1, *query.shape[2:])
        scaled = self.graph.map("arith.mulf", runs, self.repeat(scale, [1], runs))
        return self.reshape(scaled, *query.shape)

    def build(self):
        args, values = self.args, self.values
        query, key, value = (
            self.project(values.get(name, values["query"]), name[0])
            for name in ("query", "key", "value")
        )
        query, key = self.normalise(query, "q"), self.normalise(key, "k")
        source, target = (
            Grid(spell(args[f"grid_{s}"]), *args[f"{s}_shape"]) for s in ("in", "out")
        )
        clauses = f"from {source} to {target} heads {args['num_heads']}"
        if "scale" in values:
            query, clauses = self.scale(query), f"{clauses} scale 1.0"
        for clause, name in (("scale", "scale"), ("cutoff", "theta_cutoff")):
            clauses += f" {clause} {args[name]:.17e}" if args.get(name) else ""
        op = "attention" if self.spec["op"] == "AttentionS2" else "neighbourhood_attention"
        means = self.graph.op(op, [query, key, value], clauses, (*value.shape[:2], *target.shape))
        return self.project(means, "proj")


def check(folder, target, dtype, mesh=None):
    layer = Layer(folder, dtype)
    if dtype == np.float32:
        # The exponential magnifies the rounding of a score, which reaches 100 in one case.
        layer.tolerance = 2e-5
    y = layer.build()
    for name in layer.spec["inputs"] if mesh else ():
        layer.graph.tile(mesh, layer.values[name], y)
    assert_close(layer.run(y, target), layer.load("y"), layer.tolerance)


@CASES
@pytest.mark.parametrize(("target", "dtype"), ENGINES)
def test_a_case(folder, target, dtype):
    check(folder, target, dtype)


@CASES
def test_a_case_on_a_mesh(folder):
    check(folder, "cpu", np.float64, MESHES[zlib.crc32(folder.name.encode()) % len(MESHES)])


@CASES
@pytest.mark.parametrize("mesh", [None, (2, 2)], ids=["serial", "2x2"])
def test_a_case_on_cuda(folder, mesh):
    check(folder, "cuda", np.float32, mesh)
