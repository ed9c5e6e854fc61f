"""The rules for matrix products and convolutions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from sphere import Value
from sphere.torch._capture.draft import Draft
from sphere.torch._capture.parts import Parts, copy, fill, get_real, invert, join, split
from sphere.torch._capture.translation import Translation, rule

aten = torch.ops.aten


@rule(aten.mm, aten.bmm)
def _multiply(call: Translation, a: Parts, b: Parts) -> Parts:
    return split(call.graph, call.graph.multiply(join(call.graph, a), join(call.graph, b)))


class _Convolution(NamedTuple):
    """The arguments of a convolution. The lists have one entry for each axis of points."""

    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    is_transposed: bool
    groups: int
    # The extents of the weight and of the result along those axes.
    taps: Sequence[int]
    points: Sequence[int]

    @staticmethod
    def read(weight: Parts, shape: Sequence[int], *arguments: Any) -> "_Convolution":
        *lists, is_transposed, _, groups = arguments
        taps = get_real(weight).shape[2:]
        stride, padding, dilation = (list(each) * (len(taps) // len(each)) for each in lists)
        return _Convolution(stride, padding, dilation, is_transposed, groups, taps, shape[2:])

    @property
    def is_linear(self) -> bool:
        """Whether it only mixes the channels of each point, and so suits any order of axes."""
        is_pointwise = {*self.taps, *self.stride} == {1} and not any(self.padding)
        return is_pointwise and self.groups == 1 and not self.is_transposed

    def find_order(self, call: Translation, x: Parts) -> list[int]:
        return call.find_order([x]) if self.is_linear else list(range(len(x[0].shape)))

    def apply(
        self, graph: Draft, x: Value, weight: Value, bias: Value | None, order: list[int]
    ) -> Value:
        if self.is_linear:
            return graph.linear(x, graph.view(weight, weight.shape[:2]), bias, order.index(1))
        if self.is_transposed:
            x, weight = self._spread(graph, x), self._turn(graph, weight)
        elif any(self.padding):
            x = graph.pad(x, [amount for amount in self.padding[::-1] for _ in range(2)])
        stride = None if self.is_transposed else self.stride
        return graph.conv(
            x, weight, bias, stride=stride, dilation=self.dilation, groups=self.groups
        )

    def _spread(self, graph: Draft, x: Value) -> Value:
        """Puts zeros between and around the points, so that an ordinary convolution can follow."""
        for i, stride in enumerate(self.stride):
            reach, extent = self.dilation[i] * (self.taps[i] - 1), x.shape[2 + i]
            places = [at + self.padding[i] - reach for at in range(self.points[i] + reach)]
            hits = range(0, extent * stride, stride)
            x = graph.take(x, 2 + i, [at // stride if at in hits else -1 for at in places], fill=0)
        return x

    def _turn(self, graph: Draft, weight: Value) -> Value:
        """Exchanges the inputs and the outputs of each group, and reverses the taps."""
        inputs, outputs = weight.shape[0] // self.groups, weight.shape[1]
        grouped = graph.view(weight, (self.groups, inputs, outputs, *self.taps))
        exchanged = graph.permute(grouped, [0, 2, 1, *range(3, len(grouped.shape))])
        weight = graph.view(exchanged, (self.groups * outputs, inputs, *self.taps))
        for i, count in enumerate(self.taps):
            weight = graph.pick(weight, 2 + i, range(count)[::-1])
        return weight


@rule(aten.convolution)
def _convolve(
    call: Translation, x: Parts, weight: Parts, bias: Parts | None, *arguments: Any
) -> Parts:
    graph, convolution = call.graph, _Convolution.read(weight, call.shape, *arguments)
    order = convolution.find_order(call, x)
    y = convolution.apply(
        graph, graph.permute(x[0], order), weight[0], bias[0] if bias else None, order
    )
    return (graph.permute(y, invert(order)),)


@rule(aten.convolution_backward)
def _convolve_backward(
    call: Translation, gradient: Parts, x: Parts, weight: Parts, bias_shape: object, *arguments: Any
) -> list[Parts | None]:
    graph, shape, (*options, wanted) = call.graph, gradient[0].shape, arguments
    convolution = _Convolution.read(weight, shape, *options)
    order = convolution.find_order(call, x)
    zeros = fill(graph, 0, shape[1:2], get_real(x).dtype)
    variables = [copy(graph, each) for each in (graph.permute(x[0], order), weight[0], zeros)]
    y = convolution.apply(graph, variables[0], variables[1], variables[2], order)
    gradients = [graph.gradient(y, v, graph.permute(gradient[0], order)) for v in variables]
    gradients[0] = graph.permute(gradients[0], invert(order))
    return [(y,) if is_wanted else None for y, is_wanted in zip(gradients, wanted, strict=True)]
