"""The attributes of ops, as the text that the C interface takes."""

import operator
import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from sphere._generated_keywords import BasisKind, GridKind
from sphere._library import Error

Points = Sequence[Sequence[float]]


class Grid(NamedTuple):
    """`nlat` rings from north to south, of `nlon` points each."""

    kind: GridKind
    nlat: int
    nlon: int


class Basis(NamedTuple):
    """The functions of a DISCO filter. `shape` has one or two extents."""

    kind: BasisKind
    shape: Sequence[int]


def join(**attributes: str | None) -> str:
    """Leaves out those that are None. A name loses a trailing underscore."""
    return ", ".join(f"{k.rstrip('_')} = {v}" for k, v in attributes.items() if v is not None)


def word(text: str) -> str:
    if not isinstance(text, str) or not re.fullmatch(r"\w+", text, re.ASCII):
        raise Error(f"expected a word of letters, digits and '_', but got {text!r}")
    return text


def enum(mnemonic: str, case: str | None) -> str | None:
    return None if case is None else f"#sphere<{mnemonic} {word(case)}>"


def flag(is_set: bool) -> str | None:
    return "unit" if is_set else None


def integer(value: int | None) -> str | None:
    return None if value is None else str(operator.index(value))


def bits(value: float) -> str:
    """No rounding can change these."""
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
    """Every byte is escaped, so it stays text whatever it holds."""
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


def _extents(values: Sequence[int]) -> str:
    return " x ".join(str(operator.index(value)) for value in values)


def grid(value: Grid) -> str:
    kind, *extents = value
    return f"#sphere.grid<{word(kind)}, {_extents(extents)}>"


def basis(value: Any) -> str:
    """Internally, a third entry holds the samples of a user's basis."""
    kind, shape, *samples = value
    if samples:
        return f'#sphere.basis<sampled, {_extents(shape)}, "{samples[0]}">'
    return f"#sphere.basis<{word(kind)}, {_extents(shape)}>"
