"""Building graphs op by op."""

import math
from collections.abc import Sequence
from typing import Literal

from sphere import _attributes as spell
from sphere._attributes import Algorithm, Basis, Functions, Grid, HarmonicNorm, Norm, Points, Rules
from sphere._builder import Builder, Value
from sphere._library import Error

Axes = Sequence[int]


class Graph(Builder):
    """Each method adds the op of its name in docs/ops.md, and None takes that op's default.

    A bad op raises `Error`, located at the call. Use a graph on one thread at a time.
    """

    def _model_op(self, name: str, /, *operands: Value | None, **attributes: str | None) -> Value:
        given = (operand for operand in operands if operand is not None)
        return self.op(f"sphere.{name}", *given, attributes=spell.join(**attributes))

    def disco_conv(
        self,
        x: Value,
        weight: Value,
        bias: Value | None = None,
        *,
        source: Grid,
        target: Grid,
        basis: Basis,
        transposed: bool = False,
        norm: Norm | None = None,
        cutoff: float | None = None,
        groups: int = 1,
        rules: Rules | None = None,
        algorithm: Algorithm | None = None,
        mix: Literal["before", "after"] | None = None,
        schedule: Literal["halo", "reduce_scatter"] | None = None,
    ) -> Value:
        """With `transposed`, this is `disco_conv_transpose`."""
        return self._model_op(
            "disco_conv_transpose" if transposed else "disco_conv",
            x,
            weight,
            bias,
            **_spell_filter(source, target, basis, norm, cutoff, groups, rules, algorithm),
            mix=spell.enum("mix", mix),
            schedule=spell.enum("schedule", schedule),
        )

    def resample(
        self,
        x: Value,
        source: Grid,
        target: Grid,
        mode: Literal["bilinear", "bilinear_spherical", "shortest_arc"] = "bilinear",
    ) -> Value:
        blend = spell.enum("resample_mode", mode)
        return self._model_op(
            "resample", x, from_=spell.grid(source), to=spell.grid(target), mode=blend
        )

    def integrate(self, x: Value, grid: Grid, mean: bool = False) -> Value:
        return self._model_op("integrate", x, grid=spell.grid(grid), mean=spell.flag(mean))

    def sht(
        self,
        x: Value,
        grid: Grid,
        *,
        lmax: int | None = None,
        mmax: int | None = None,
        exact: bool = False,
        vector: bool = False,
        norm: HarmonicNorm | None = None,
        no_phase: bool = False,
        rules: Rules | None = None,
        functions: Functions | None = None,
    ) -> Value:
        return self._model_op(
            "sht",
            x,
            **_spell_harmonics(grid, vector, norm, no_phase, rules, functions),
            lmax=spell.integer(lmax),
            mmax=spell.integer(mmax),
            exact=spell.flag(exact),
        )

    def isht(
        self,
        coefficients: Value,
        grid: Grid,
        *,
        vector: bool = False,
        norm: HarmonicNorm | None = None,
        no_phase: bool = False,
        rules: Rules | None = None,
        functions: Functions | None = None,
    ) -> Value:
        attributes = _spell_harmonics(grid, vector, norm, no_phase, rules, functions)
        return self._model_op("isht", coefficients, **attributes)

    def spectral_conv(
        self, x: Value, weight: Value, bias: Value | None = None, *, source: Grid, target: Grid
    ) -> Value:
        return self._model_op(
            "spectral_conv", x, weight, bias, from_=spell.grid(source), to=spell.grid(target)
        )

    def as_real(self, x: Value) -> Value:
        return self._model_op("as_real", x)

    def as_complex(self, x: Value) -> Value:
        return self._model_op("as_complex", x)

    def s2_fft(
        self,
        x: Value,
        bandwidth: int | None = None,
        *,
        real: bool = False,
        for_grad: bool = False,
        functions: Functions | None = None,
    ) -> Value:
        return self._model_op("s2_fft", x, **_spell_group_fft(bandwidth, real, for_grad, functions))

    def s2_ifft(
        self,
        x: Value,
        bandwidth: int | None = None,
        *,
        real: bool = False,
        for_grad: bool = False,
        functions: Functions | None = None,
    ) -> Value:
        return self._model_op(
            "s2_ifft", x, **_spell_group_fft(bandwidth, real, for_grad, functions)
        )

    def so3_fft(
        self,
        x: Value,
        bandwidth: int | None = None,
        *,
        real: bool = False,
        for_grad: bool = False,
        functions: Functions | None = None,
    ) -> Value:
        return self._model_op(
            "so3_fft", x, **_spell_group_fft(bandwidth, real, for_grad, functions)
        )

    def so3_ifft(
        self,
        x: Value,
        bandwidth: int | None = None,
        *,
        real: bool = False,
        for_grad: bool = False,
        functions: Functions | None = None,
    ) -> Value:
        return self._model_op(
            "so3_ifft", x, **_spell_group_fft(bandwidth, real, for_grad, functions)
        )

    def s2_mm(self, x: Value, y: Value) -> Value:
        return self._model_op("s2_mm", x, y)

    def so3_mm(self, x: Value, y: Value) -> Value:
        return self._model_op("so3_mm", x, y)

    def s2_rft(self, x: Value, bandwidth: int, points: Points) -> Value:
        return self._model_op(
            "s2_rft", x, bandwidth=spell.integer(bandwidth), points=spell.points(points)
        )

    def so3_rft(self, x: Value, bandwidth: int, points: Points) -> Value:
        return self._model_op(
            "so3_rft", x, bandwidth=spell.integer(bandwidth), points=spell.points(points)
        )

    def so3_rotation(self, x: Value, alpha: float, beta: float, gamma: float) -> Value:
        angles = spell.array("f64", [spell.bits(angle) for angle in (alpha, beta, gamma)])
        return self._model_op("so3_rotation", x, angles=angles)

    def so3_integrate(self, x: Value) -> Value:
        return self._model_op("so3_integrate", x)

    def s2_convolution(
        self, x: Value, kernel: Value, bias: Value, bandwidth: int, points: Points
    ) -> Value:
        """The layer of s2cnn, of several ops; see docs/so3.md. `sphere.so3` has its grids."""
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

    def linear(self, x: Value, weight: Value, bias: Value | None = None, axis: int = -1) -> Value:
        return self._model_op("linear", x, weight, bias, axis=spell.integer(axis))

    def conv(
        self,
        x: Value,
        weight: Value,
        bias: Value | None = None,
        *,
        stride: Axes | None = None,
        dilation: Axes | None = None,
        groups: int = 1,
    ) -> Value:
        return self._model_op("conv", x, weight, bias, **_spell_windows(stride, dilation, groups))

    def pad(
        self,
        x: Value,
        amounts: Axes,
        mode: Literal["constant", "reflect", "replicate", "circular", "geodesic"] = "constant",
        value: float | None = None,
        *,
        pole_rows: Sequence[bool] | None = None,
        vector_channels: Axes | None = None,
    ) -> Value:
        poles = None if pole_rows is None else ["true" if has else "false" for has in pole_rows]
        return self._model_op(
            "pad",
            x,
            amounts=spell.integers(amounts),
            mode=spell.enum("pad_mode", mode),
            value=spell.number(value),
            pole_rows=None if poles is None else spell.array("i1", poles),
            vector_channels=spell.integers(vector_channels),
        )

    def einsum(self, equation: str, *operands: Value) -> Value:
        return self._model_op("einsum", *operands, equation=spell.string(equation))

    def slice(self, x: Value, axis: int, start: int, stop: int, step: int = 1) -> Value:
        bounds = {"axis": axis, "start": start, "stop": stop, "step": step}
        return self._model_op("slice", x, **{k: spell.integer(v) for k, v in bounds.items()})

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return self._model_op("concat", *parts, axis=spell.integer(axis))

    def reduce(
        self, kind: Literal["sum", "mean", "product", "max", "min"], x: Value, axes: Axes
    ) -> Value:
        return self._model_op(
            "reduce", x, kind=spell.enum("reduction", kind), axes=spell.integers(axes)
        )

    def reshape(self, x: Value, shape: Axes) -> Value:
        return self._model_op("reshape", x, shape=spell.integers(shape))

    def reshard(self, x: Value, sharding: str) -> Value:
        return self._model_op("reshard", x, sharding=f"#sphere.sharding<@mesh, {sharding}>")

    def gradient(self, y: Value, x: Value, seed: Value | None = None) -> Value:
        return self._model_op("gradient", y, x, seed)

    def squared_error(self, prediction: Value, target: Value, grid: Grid) -> Value:
        return self._model_op("squared_error", prediction, target, grid=spell.grid(grid))

    def cross_entropy(self, logits: Value, target: Value, axis: int = -1) -> Value:
        return self._model_op("cross_entropy", logits, target, axis=spell.integer(axis))

    def kfac_factor(
        self,
        x: Value,
        position_weights: Value | None = None,
        *,
        axis: int = 1,
        kernel: Axes | None = None,
        stride: Axes | None = None,
        dilation: Axes | None = None,
        groups: int = 1,
        bias: bool = False,
        errors: bool = False,
    ) -> Value:
        return self._model_op(
            "kfac_factor",
            x,
            position_weights,
            axis=spell.integer(axis),
            kernel=spell.integers(kernel),
            **_spell_windows(stride, dilation, groups),
            bias=spell.flag(bias),
            errors=spell.flag(errors),
        )

    def kfac_disco_factor(
        self,
        x: Value,
        position_weights: Value | None = None,
        *,
        source: Grid,
        target: Grid,
        basis: Basis,
        transposed: bool = False,
        norm: Norm | None = None,
        cutoff: float | None = None,
        groups: int = 1,
        rules: Rules | None = None,
        algorithm: Algorithm | None = None,
        bias: bool = False,
    ) -> Value:
        return self._model_op(
            "kfac_disco_factor",
            x,
            position_weights,
            **_spell_filter(source, target, basis, norm, cutoff, groups, rules, algorithm),
            transposed=spell.flag(transposed),
            bias=spell.flag(bias),
        )

    def kfac_inverse(self, packed: Value, damping: Value, eigen: bool = False) -> Value:
        return self._model_op("kfac_inverse", packed, damping, eigen=spell.flag(eigen))

    def kfac_unpack(self, packed: Value) -> Value:
        return self._model_op("kfac_unpack", packed)


Attributes = dict[str, str | None]


def _spell_filter(
    source: Grid,
    target: Grid,
    basis: Basis,
    norm: Norm | None,
    cutoff: float | None,
    groups: int,
    rules: Rules | None,
    algorithm: Algorithm | None,
) -> Attributes:
    return {
        "from": spell.grid(source),
        "to": spell.grid(target),
        "basis": spell.basis(basis),
        "norm": spell.enum("norm", norm),
        "cutoff": spell.number(cutoff),
        "groups": spell.integer(groups),
        "rules": spell.enum("rules", rules),
        "algorithm": spell.enum("algorithm", algorithm),
    }


def _spell_harmonics(
    grid: Grid,
    vector: bool,
    norm: HarmonicNorm | None,
    no_phase: bool,
    rules: Rules | None,
    functions: Functions | None,
) -> Attributes:
    return {
        "grid": spell.grid(grid),
        "vector": spell.flag(vector),
        "norm": spell.enum("harmonic_norm", norm),
        "no_phase": spell.flag(no_phase),
        "rules": spell.enum("rules", rules),
        "functions": spell.enum("functions", functions),
    }


def _spell_group_fft(
    bandwidth: int | None, real: bool, for_grad: bool, functions: Functions | None
) -> Attributes:
    return {
        "bandwidth": spell.integer(bandwidth),
        "real": spell.flag(real),
        "for_grad": spell.flag(for_grad),
        "functions": spell.enum("functions", functions),
    }


def _spell_windows(stride: Axes | None, dilation: Axes | None, groups: int) -> Attributes:
    return {
        "stride": spell.integers(stride),
        "dilation": spell.integers(dilation),
        "groups": spell.integer(groups),
    }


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
