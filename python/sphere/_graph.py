"""The graph builder. Most of its methods are generated from the definitions of the ops."""

import math

from sphere import _attributes as spell
from sphere._attributes import Points
from sphere._builder import Value
from sphere._generated_methods import ModelOps
from sphere._library import Error


class Graph(ModelOps):
    """Builds a graph in Python, op by op, as an alternative to writing MLIR text.

    Add arguments with `input`, compute with the methods below and with arithmetic on the `Value`
    objects that they return, name the results with `output`, and call `compile`::

        graph = sphere.Graph()
        x = graph.input("x", (3, 9, 16))
        graph.output("power", graph.integrate(x * x, sphere.Grid("equiangular", 9, 16)))
        program = graph.compile()

    Each model op has a method of its own name, except that `disco_conv_transpose` is `disco_conv`
    with `transposed=True`. The keywords are the op's clauses, with `source` and `target` for `from`
    and `to`. A keyword left at None takes the op's default. The elementwise ops of MLIR have no
    methods, and `op` adds them. The shapes of results are inferred.

    A method that is given unsuitable arguments raises `Error`, with the file and line of your call,
    and leaves the graph usable. Use a graph on one thread at a time. It cannot be copied or
    pickled, but its `text` can.
    """

    def reshard(self, x: Value, sharding: str) -> Value:
        """Pins the sharding of a tensor inside the graph, which the compiler otherwise chooses.

        Args:
            x: The tensor.
            sharding: The sharding on the graph's `mesh`, written as for `shard_input`.

        Returns:
            A value with the same numbers. The ops that read it start from this sharding.
        """
        return self._model_op("reshard", x, sharding=f"#sphere.sharding<@mesh, {sharding}>")

    def so3_rotation(self, x: Value, alpha: float, beta: float, gamma: float) -> Value:
        """Rotates a real signal on SO(3) by `R = Rz(alpha) Ry(beta) Rz(gamma)`.

        The result is `y(Q) = x(R⁻¹ Q)` for the band-limited part of `x`, so even angles of zero can
        change a signal.

        Args:
            x: A signal `[..., 2b, 2b, 2b]` of the bandwidth `b`, whose last axes are the angles
                beta, alpha and gamma.
            alpha: The angle of the last turn, about the z axis, in radians.
            beta: The angle of the turn about the y axis.
            gamma: The angle of the first turn, about the z axis.

        Returns:
            A value of the shape of `x`.
        """
        return self._model_op("so3_rotation", x, angles=spell.numbers((alpha, beta, gamma)))

    def s2_convolution(
        self, x: Value, kernel: Value, bias: Value, bandwidth: int, points: Points
    ) -> Value:
        """Adds s2cnn's convolution from the sphere to SO(3), which is made of several ops.

        It correlates `x` with every rotation of a filter that consists of weighted points. The
        kernel is first divided by `sqrt(points * inputs * bandwidth**4 / b**2)`, so parameters that
        s2cnn has stored can be passed as they are.

        Args:
            x: A real signal `[batch, inputs, 2b, 2b]` on the sphere, of the bandwidth `b`.
            kernel: The weights of the points, `[inputs, outputs, points]`.
            bias: One number for each output, `[1, outputs, 1, 1, 1]`.
            bandwidth: The bandwidth of the result, which is at most `b`.
            points: The filter's points, each `(beta, alpha)`. `sphere.so3` has the usual sets.

        Returns:
            A signal `[batch, outputs, n, n, n]` on SO(3), where `n = 2 * bandwidth`.
        """
        growth = (bandwidth**2 / _check_layer(x, kernel, bias, 2)) ** 2
        filters = self.s2_rft(_scale_kernel(kernel, growth), bandwidth, points)
        return self._synthesise(self.s2_mm(self.s2_fft(x, bandwidth, real=True), filters), bias)

    def so3_convolution(
        self, x: Value, kernel: Value, bias: Value, bandwidth: int, points: Points
    ) -> Value:
        """Adds s2cnn's convolution from SO(3) to SO(3), which is made of several ops.

        It is `s2_convolution` for a signal on SO(3), except that the kernel is divided by
        `sqrt(points * inputs * (bandwidth / b)**3)`. With the single point `(0, 0, 0)`, it is
        s2cnn's shortcut layer.

        Args:
            x: A real signal `[batch, inputs, 2b, 2b, 2b]` of the bandwidth `b`.
            kernel: The weights of the points, `[inputs, outputs, points]`.
            bias: One number for each output, `[1, outputs, 1, 1, 1]`.
            bandwidth: The bandwidth of the result, which may be above or below `b`.
            points: The filter's points, each a rotation `(beta, alpha, gamma)`.

        Returns:
            A signal `[batch, outputs, n, n, n]`, where `n = 2 * bandwidth`.
        """
        growth = (bandwidth / _check_layer(x, kernel, bias, 3)) ** 3
        filters = self.so3_rft(_scale_kernel(kernel, growth), bandwidth, points)
        return self._synthesise(self.so3_mm(self.so3_fft(x, bandwidth, real=True), filters), bias)

    def _synthesise(self, spectrum: Value, bias: Value) -> Value:
        y = self.so3_ifft(spectrum, real=True)
        return y + self.broadcast(self.reshape(bias, y.shape[1:2]), y.shape, [1])


def _check_layer(x: Value, kernel: Value, bias: Value, angles: int) -> float:
    """Checks the shapes of an s2cnn layer's operands, and returns the bandwidth of `x`."""
    if len(x.shape) != 2 + angles or not x.shape[-1]:
        raise Error(
            f"the layer expects an input [batch, inputs, ...] that ends in {angles} axes of "
            f"angles, but got {x.shape}"
        )
    if len(kernel.shape) != 3 or kernel.shape[0] != x.shape[1]:
        raise Error(
            f"the layer expects a kernel [{x.shape[1]}, outputs, points], but got {kernel.shape}"
        )
    if bias.shape != (1, kernel.shape[1], 1, 1, 1):
        raise Error(
            f"the layer expects a bias [1, {kernel.shape[1]}, 1, 1, 1], but got {bias.shape}"
        )
    return x.shape[-1] / 2


def _scale_kernel(kernel: Value, growth: float) -> Value:
    terms = kernel.shape[0] * kernel.shape[2] * growth
    return kernel * (1 / math.sqrt(terms)) if terms else kernel
