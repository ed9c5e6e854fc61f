"""Padding, also over the poles."""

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
    def pad_part(part: torch.Tensor, constant: float | None) -> torch.Tensor:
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
    """`torch.nn.functional.pad` for floats of any rank, and the mode "geodesic" of docs/reference/ops.md."""
    return pad_with_placement(
        input, pad_shape(input.shape, pad), None, pad, mode, value, pole_rows, vector_channels
    )
