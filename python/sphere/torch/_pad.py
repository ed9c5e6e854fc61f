"""Pads tensors, including fields whose padding continues over the poles."""

import operator
from collections.abc import Sequence

import torch

from sphere.torch._formula import write_op
from sphere.torch._op import evaluate


@torch.compiler.assume_constant_result
def _write(
    placement: object,
    pad: Sequence[int],
    mode: str,
    value: float | None,
    pole_rows: Sequence[bool] | None,
    channels: Sequence[int],
) -> str:
    return write_op(
        "pad",
        batched=False,
        placement=placement,
        amounts=list(map(operator.index, pad)),
        mode=mode,
        value=None if value is None else float(value),
        pole_rows=None if pole_rows is None else list(map(bool, pole_rows)),
        vector_channels=list(map(operator.index, channels)) or None,
    )


def pad_shape(shape: Sequence[int], pad: Sequence[int]) -> list[int]:
    padded = list(shape)
    for i, amount in enumerate(pad[: 2 * len(shape)]):
        padded[-1 - i // 2] += amount
    return padded


def pad_with_placement(
    x: torch.Tensor,
    shape: Sequence[int],
    placement: object,
    pad: Sequence[int],
    mode: str,
    value: float | None,
    pole_rows: Sequence[bool] | None,
    vector_channels: Sequence[int],
) -> torch.Tensor:
    # `torch.compile` of PyTorch 2.6 cannot evaluate this annotation.
    def pad_part(part: torch.Tensor, constant: "float | None") -> torch.Tensor:
        return evaluate(
            _write(placement, tuple(pad), mode, constant, pole_rows, tuple(vector_channels)),
            shape,
            part,
        )

    if x.is_complex():
        return torch.complex(pad_part(x.real, value), pad_part(x.imag, None))
    return pad_part(x, value)


def pad(
    input: torch.Tensor,
    pad: Sequence[int],
    mode: str = "constant",
    value: float | None = None,
    *,
    pole_rows: Sequence[bool] | None = None,
    vector_channels: Sequence[int] = (),
) -> torch.Tensor:
    """Extends or crops the last axes of a tensor, and can continue a field over the poles.

    This is `torch.nn.functional.pad`, except that every mode takes any number of axes, and that
    there is a further mode for fields.

    That mode, `"geodesic"`, pads a field `[..., nlat, nlon]` by `(west, east, north, south)`.
    Longitudes wrap around, and the rows beyond a pole are those on its other side, half a turn
    away, so `nlon` must be even.

    Args:
        input: A tensor of real or complex floats.
        pad: How many entries to add at each end of an axis, as pairs `low, high` that start from
            the last axis. A negative amount crops.
        mode: What the new entries hold. `"constant"` fills them with `value`, `"replicate"` repeats
            the edge, `"reflect"` mirrors the tensor at its edge, and `"circular"` wraps around.
            `"geodesic"` is described above.
        value: For `"constant"`, the value of the new entries, by default 0.
        pole_rows: Required by `"geodesic"`. It says whether the first and the last ring lie on a
            pole, as `(north, south)`. Such a ring is not repeated. Give `(True, True)` for
            equiangular and Lobatto grids, and `(False, False)` for Legendre-Gauss grids.
        vector_channels: For `"geodesic"`, the entries of axis -3 that change sign beyond a pole.
            List both components of each vector, such as a wind.

    Returns:
        A new tensor, in which each padded axis has grown by `low + high`.

    Raises:
        RuntimeError: If the input holds integers, the mode is unknown, or the amounts are too large
            for the mode.
    """
    return pad_with_placement(
        input, pad_shape(input.shape, pad), None, pad, mode, value, pole_rows, vector_channels
    )
