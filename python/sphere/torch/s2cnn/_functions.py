"""The transforms and products of s2cnn. The library checks all shapes, so this module does not."""

from typing import Any

import torch
from torch import Tensor

from sphere._attributes import Points
from sphere.torch._formula import write_op
from sphere.torch._op import evaluate


@torch.compiler.assume_constant_result
def _write(method: str, **arguments: Any) -> str:
    if "points" in arguments:
        arguments["points"] = [[float(angle) for angle in point] for point in arguments["points"]]
    return write_op(method, batched=False, **arguments)


def _count_entries(angles: int, b: int) -> int:
    """Returns the length of a spectrum on the sphere (2 angles) or on SO(3) (3 angles)."""
    return b * b if angles == 2 else b * (4 * b * b - 1) // 3


def _find_bandwidth(angles: int, spectrum: Tensor) -> int:
    b = 1
    while _count_entries(angles, b) < spectrum.shape[0]:
        b += 1
    return b


def _analyse(angles: int, x: Tensor, real: bool, for_grad: bool, b_out: int | None) -> Tensor:
    batch = x.shape[: x.dim() - angles - (not real)]
    b = int(x.shape[-2] // 2 if b_out is None else b_out)
    formula = _write(
        "s2_fft" if angles == 2 else "so3_fft", bandwidth=b, real=real, for_grad=bool(for_grad)
    )
    return evaluate(formula, (_count_entries(angles, b), *batch, 2), x)


def _synthesise(angles: int, x: Tensor, real: bool, for_grad: bool, b_out: int | None) -> Tensor:
    b = _find_bandwidth(angles, x) if b_out is None else int(b_out)
    formula = _write(
        "s2_ifft" if angles == 2 else "so3_ifft", bandwidth=b, real=real, for_grad=bool(for_grad)
    )
    return evaluate(formula, (*x.shape[1:-1], *[2 * b] * angles, *([] if real else [2])), x)


def s2_fft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes the spectrum of a complex signal on the sphere.

    Each coefficient is the mean over the sphere of the signal times the conjugate of the Wigner
    function `D^l_m0`, which is a spherical harmonic scaled to a mean square of `1 / (2l + 1)`.

    Args:
        x: A signal `[..., 2b, 2b, 2]`.
        for_grad: Whether to compute the adjoint of `s2_ifft` instead. That leaves out the
            quadrature weights, and multiplies each degree by `2l + 1`.
        b_out: The bandwidth of the spectrum. It is at most `b`, which is the default.

    Returns:
        A spectrum `[b_out**2, ..., 2]`.
    """
    return _analyse(2, x, False, for_grad, b_out)


def s2_ifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes a complex signal on the sphere from its spectrum, and so inverts `s2_fft`.

    Args:
        x: A spectrum `[b**2, ..., 2]`.
        for_grad: Whether to compute the adjoint of `s2_fft` instead. That leaves out the factor
            `2l + 1` of each degree, and multiplies by the quadrature weights.
        b_out: The bandwidth of the signal. It is at least `b`, which is the default.

    Returns:
        A signal `[..., 2 * b_out, 2 * b_out, 2]`.
    """
    return _synthesise(2, x, False, for_grad, b_out)


def so3_fft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes the spectrum of a complex signal on SO(3).

    Each coefficient is the mean over all rotations of the signal times the conjugate of the Wigner
    function `D^l_mn`.

    Args:
        x: A signal `[..., 2b, 2b, 2b, 2]`.
        for_grad: Whether to compute the adjoint of `so3_ifft` instead, as for `s2_fft`.
        b_out: The bandwidth of the spectrum, by default `b`. A larger one gives a warning, since
            the samples do not resolve the further degrees.

    Returns:
        A spectrum `[length, ..., 2]` of the bandwidth `b_out`.
    """
    return _analyse(3, x, False, for_grad, b_out)


def so3_ifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes a complex signal on SO(3) from its spectrum, and so inverts `so3_fft`.

    Args:
        x: A spectrum `[length, ..., 2]`.
        for_grad: Whether to compute the adjoint of `so3_fft` instead, as for `s2_ifft`.
        b_out: The bandwidth of the signal, by default that of the spectrum. A smaller one drops the
            higher degrees.

    Returns:
        A signal `[..., n, n, n, 2]`, where `n = 2 * b_out`.
    """
    return _synthesise(3, x, False, for_grad, b_out)


def so3_rfft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes `so3_fft` of a real signal `[..., 2b, 2b, 2b]`, with the same other arguments."""
    return _analyse(3, x, True, for_grad, b_out)


def so3_rifft(x: Tensor, for_grad: bool = False, b_out: int | None = None) -> Tensor:
    """Computes the real part of `so3_ifft`, as a signal `[..., n, n, n]` with no last axis of 2."""
    return _synthesise(3, x, True, for_grad, b_out)


class S2_fft_real:
    """The transform of a real signal on the sphere. Call it as `S2_fft_real.apply(x)`."""

    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        """Computes `s2_fft` of a real signal `[..., 2b, 2b]`, up to the bandwidth `b_out`."""
        return _analyse(2, x, True, False, b_out)


class S2_ifft_real:
    """The inverse transform to a real signal on the sphere. Call it as `S2_ifft_real.apply(x)`."""

    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        """Computes the real part of `s2_ifft`, as a signal `[..., 2 * b_out, 2 * b_out]`."""
        return _synthesise(2, x, True, False, b_out)


class SO3_fft_real:
    """The transform of a real signal on SO(3). Call it as `SO3_fft_real.apply(x)`."""

    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        """Returns `so3_rfft(x, b_out=b_out)`."""
        return so3_rfft(x, b_out=b_out)


class SO3_ifft_real:
    """The inverse transform to a real signal on SO(3). Call it as `SO3_ifft_real.apply(x)`."""

    @staticmethod
    def apply(x: Tensor, b_out: int | None = None) -> Tensor:
        """Returns `so3_rifft(x, b_out=b_out)`."""
        return so3_rifft(x, b_out=b_out)


def s2_mm(x: Tensor, y: Tensor) -> Tensor:
    """Correlates signals on the sphere with filters, by multiplying their spectra.

    For each degree, it computes `z[m, n] = sum over the inputs of x[m] * conj(y[n])`.

    Args:
        x: The spectra of the signals, `[b**2, batch, inputs, 2]`.
        y: The spectra of the filters, `[b**2, inputs, outputs, 2]`.

    Returns:
        Spectra on SO(3) of the same bandwidth, `[length, batch, outputs, 2]`.
    """
    length = _count_entries(3, _find_bandwidth(2, x))
    return evaluate(_write("s2_mm"), (length, x.shape[1], y.shape[2], 2), x, y)


def so3_mm(x: Tensor, y: Tensor) -> Tensor:
    """Correlates signals on SO(3) with filters, by multiplying their spectra.

    For each degree, it computes `z[m, n] = sum over the inputs and k of x[m, k] * conj(y[n, k])`.

    Args:
        x: The spectra of the signals, `[length, batch, inputs, 2]`.
        y: The spectra of the filters, `[length, inputs, outputs, 2]`.

    Returns:
        Spectra `[length, batch, outputs, 2]`.
    """
    return evaluate(_write("so3_mm"), (*x.shape[:2], y.shape[2], 2), x, y)


def s2_rft(x: Tensor, b: int, grid: Points) -> Tensor:
    """Computes the spectrum of a filter that consists of weighted points on the sphere.

    Each coefficient is `2b` times the sum, over the points, of the weight times the conjugate of
    the Wigner function there.

    Args:
        x: The real weights, `[..., len(grid)]`.
        b: The bandwidth of the spectrum.
        grid: The points, each `(beta, alpha)`, such as those of `s2_near_identity_grid`.

    Returns:
        A spectrum `[b**2, ..., 2]`.
    """
    formula = _write("s2_rft", bandwidth=int(b), points=grid)
    return evaluate(formula, (_count_entries(2, b), *x.shape[:-1], 2), x)


def so3_rft(x: Tensor, b: int, grid: Points) -> Tensor:
    """Computes the spectrum of a filter that consists of weighted rotations.

    Each coefficient is the sum, over the rotations, of the weight times the conjugate of the Wigner
    function there.

    Args:
        x: The real weights, `[..., len(grid)]`.
        b: The bandwidth of the spectrum.
        grid: The rotations, each `(beta, alpha, gamma)`, such as those of `so3_near_identity_grid`.

    Returns:
        A spectrum `[length, ..., 2]`.
    """
    formula = _write("so3_rft", bandwidth=int(b), points=grid)
    return evaluate(formula, (_count_entries(3, b), *x.shape[:-1], 2), x)


def so3_rotation(x: Tensor, alpha: float, beta: float, gamma: float) -> Tensor:
    """Rotates a real signal on SO(3) by `R = Rz(alpha) Ry(beta) Rz(gamma)`.

    The result is `y(Q) = x(R⁻¹ Q)` for the band-limited part of `x`, so even angles of zero can
    change a signal. Each new set of angles compiles a new program.

    Args:
        x: A signal `[..., 2b, 2b, 2b]`.
        alpha: The angle of the last turn, about the z axis, in radians.
        beta: The angle of the turn about the y axis.
        gamma: The angle of the first turn, about the z axis.

    Returns:
        A signal of the shape of `x`.
    """
    formula = _write("so3_rotation", alpha=float(alpha), beta=float(beta), gamma=float(gamma))
    return evaluate(formula, x.shape, x)


def so3_integrate(x: Tensor) -> Tensor:
    """Returns the mean of a real signal over all rotations, mapping `[..., 2b, 2b, 2b]` to `[...]`.

    Rotating a band-limited signal does not change it, so it often ends an invariant network.
    """
    return evaluate(_write("so3_integrate"), x.shape[:-3], x)
