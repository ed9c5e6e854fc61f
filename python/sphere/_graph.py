"""Building graphs op by op. The build generates the methods that are not here."""

import math

from sphere import _attributes as spell
from sphere._attributes import Points
from sphere._builder import Value
from sphere._generated_methods import ModelOps
from sphere._library import Error


class Graph(ModelOps):
    """Each method adds the op of its name in docs/reference/ops.md, and None takes that op's default.

    A bad op raises `Error`, located at the call. Use a graph on one thread at a time.
    """

    def reshard(self, x: Value, sharding: str) -> Value:
        return self._model_op("reshard", x, sharding=f"#sphere.sharding<@mesh, {sharding}>")

    def so3_rotation(self, x: Value, alpha: float, beta: float, gamma: float) -> Value:
        return self._model_op("so3_rotation", x, angles=spell.numbers((alpha, beta, gamma)))

    def s2_convolution(
        self, x: Value, kernel: Value, bias: Value, bandwidth: int, points: Points
    ) -> Value:
        """The layer of s2cnn, of several ops; see docs/reference/so3.md. `sphere.so3` has its grids."""
        growth = (bandwidth**2 / _check_layer(x, kernel, bias, 2)) ** 2
        filters = self.s2_rft(_scale_kernel(kernel, growth), bandwidth, points)
        return self._synthesise(self.s2_mm(self.s2_fft(x, bandwidth, real=True), filters), bias)

    def so3_convolution(
        self, x: Value, kernel: Value, bias: Value, bandwidth: int, points: Points
    ) -> Value:
        """The same from SO(3). With the one point (0, 0, 0), it is the shortcut layer."""
        growth = (bandwidth / _check_layer(x, kernel, bias, 3)) ** 3
        filters = self.so3_rft(_scale_kernel(kernel, growth), bandwidth, points)
        return self._synthesise(self.so3_mm(self.so3_fft(x, bandwidth, real=True), filters), bias)

    def _synthesise(self, spectrum: Value, bias: Value) -> Value:
        y = self.so3_ifft(spectrum, real=True)
        return y + self.broadcast(self.reshape(bias, y.shape[1:2]), y.shape, [1])


def _check_layer(x: Value, kernel: Value, bias: Value, angles: int) -> float:
    """Returns the bandwidth of `x`."""
    if len(x.shape) != 2 + angles or not x.shape[-1]:
        raise Error(f"the layer expects [batch, inputs] and {angles} angles, but got {x.shape}")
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
