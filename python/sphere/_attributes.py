"""Spells Python values as MLIR attributes, which is how the C interface takes them.

Most functions here pass None on, so that `join` leaves the attribute out and the op takes its
default.
"""

import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from sphere._generated_keywords import BasisKind

# Pickles of earlier releases look for `Grid` here.
from sphere._grids import Grid as Grid
from sphere._grids import RingGrid as RingGrid
from sphere._grids import to_grid
from sphere._words import word as word

Points = Sequence[Sequence[float]]


class Basis(NamedTuple):
    """The fixed functions of which the filter of a DISCO convolution is a learned combination.

    The number of functions, `K`, is the extent of the last axis of the convolution's weight. With a
    `shape` of `(a, b)`, the kinds are:

    - `"piecewise_linear"`: hat functions at `a` nodes across the filter's diameter and `b` around
      it, so `K = (a // 2) * b + a % 2`. A shape of `(a,)` means `(a, 1)`.
    - `"harmonic"`: windowed waves of unit norm, `a` southward by `b` eastward, so `K = a * b`.
    - `"morlet"`: the same waves, but not normalised.
    - `"zernike"`: the Zernike polynomials of the degrees below `a`, so `K = a * (a + 1) // 2`. It
      ignores `b`.
    - `"fourier_bessel"`: the modes in which a round drum vibrates, up to the frequency of the
      `a`-th isotropic mode, and with at most `b` waves around the centre. For `a = b` from 1 to 4,
      `K` is 1, 6, 13 and 24.

    For the harmonic, Morlet and Fourier-Bessel bases, a shape of `(a,)` means `(a, a)`.

    Attributes:
        kind: The family of functions, from the list above.
        shape: One or two extents, each at most 32. This is the `kernel_shape` of torch-harmonics.
    """

    kind: BasisKind
    shape: Sequence[int]


def join(**attributes: str | None) -> str:
    """Returns the inside of an attribute dictionary, without the attributes that are None.

    A name loses its trailing underscore, so `from_` can stand for the Python keyword.
    """
    return ", ".join(f"{k.rstrip('_')} = {v}" for k, v in attributes.items() if v is not None)


def enum(mnemonic: str, case: str | None) -> str | None:
    return None if case is None else f"#sphere<{mnemonic} {word(case)}>"


def flag(is_set: bool) -> str | None:
    return "unit" if is_set else None


def integer(value: int | None) -> str | None:
    return None if value is None else str(operator.index(value))


def bits(value: float) -> str:
    """Spells a float by its bits in hexadecimal, so that parsing it back cannot round it."""
    return "0x" + struct.pack(">d", value).hex().upper()


def number(value: float | None) -> str | None:
    return None if value is None else f"{bits(value)} : f64"


def array(element: str, entries: Sequence[str]) -> str:
    return f"array<{element}: {', '.join(entries)}>" if entries else f"array<{element}>"


def integers(values: Sequence[int] | None) -> str | None:
    return None if values is None else array("i64", [str(operator.index(v)) for v in values])


def numbers(values: Sequence[float] | None) -> str | None:
    return None if values is None else array("f64", [bits(value) for value in values])


def flags(values: Sequence[bool] | None) -> str | None:
    return None if values is None else array("i1", ["true" if v else "false" for v in values])


def points(rows: Points) -> str:
    listed = (", ".join(f"{bits(angle)} : f64" for angle in row) for row in rows)
    return "[" + ", ".join(f"[{row}]" for row in listed) + "]"


def string(text: str) -> str:
    """Spells a string with every byte escaped, so that no character can end it early."""
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


def _extents(values: Sequence[int]) -> str:
    return " x ".join(str(operator.index(value)) for value in values)


def grid(value: Grid | RingGrid | Sequence[Any]) -> str:
    return "#sphere.grid" + to_grid(value).spell()


def basis(value: Any) -> str:
    """Spells a `Basis`. A user's own basis has a third entry, which holds its samples."""
    kind, shape, *samples = value
    if samples:
        return f'#sphere.basis<sampled, {_extents(shape)}, "{samples[0]}">'
    return f"#sphere.basis<{word(kind)}, {_extents(shape)}>"
