"""Spells Python values as MLIR attributes, which is how the C interface takes them.

Most functions here pass None on, so that `join` leaves the attribute out and the op takes its
default.
"""

import ctypes
import operator
import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sphere._generated_keywords import BasisKind, GridKind
from sphere._library import Error, check, library

Points = Sequence[Sequence[float]]
# In the order of `sphere_coordinate` in sphere.h.
_COORDINATES = ("latitudes", "longitudes", "weights", "degrees", "orders")


class Grid(NamedTuple):
    """The points at which a field is sampled: rings of latitude, with evenly spaced longitudes.

    A field on this grid is an array that ends in `[nlat, nlon]`. Its rings run from north to south,
    and its longitudes run east from 0, with no repeated last column.

    Attributes:
        kind: Where the rings lie. `"equiangular"` spaces them evenly from pole to pole.
            `"cell_centred"` spaces them evenly, starting half a step from each pole.
            `"equiangular_north_pole"` spaces them evenly from the north pole, and stops one step
            short of the south pole. `"legendre_gauss"` and `"lobatto"` put them at the nodes of
            those quadrature rules; only Lobatto's include the poles. `"equiangular_trapezoidal"`
            spaces them evenly in the cosine of the colatitude, from pole to pole.
        nlat: The number of rings.
        nlon: The number of points in each ring.
    """

    kind: GridKind
    nlat: int
    nlon: int

    def latitudes(self) -> NDArray[np.float64]:
        """Returns the latitude of each ring in radians, from north to south."""
        return self._list("latitudes")

    def longitudes(self) -> NDArray[np.float64]:
        """Returns the longitude of each point of a ring in radians, from 0 eastward."""
        return self._list("longitudes")

    def weights(self) -> NDArray[np.float64]:
        """Returns the quadrature weight of each ring. The weights add up to 2."""
        return self._list("weights")

    def degrees(self) -> NDArray[np.float64]:
        """Returns the degrees of the coefficients that `Graph.sht` gives by default."""
        return self._list("degrees")

    def orders(self) -> NDArray[np.float64]:
        """Returns the orders of the coefficients that `Graph.sht` gives by default."""
        return self._list("orders")

    def _list(self, coordinate: str) -> NDArray[np.float64]:
        # ctypes would wrap a larger number around, into one that the library may accept.
        extents = (min(max(operator.index(n), -(2**63)), 2**63 - 1) for n in self[1:])
        which = (word(self.kind).encode(), *extents, _COORDINATES.index(coordinate))
        count = ctypes.c_size_t()
        check(library.sphere_grid_coordinates(*which, None, 0, ctypes.byref(count)))
        values = (ctypes.c_double * count.value)()
        check(library.sphere_grid_coordinates(*which, values, len(values), ctypes.byref(count)))
        return np.array(values)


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


def word(text: str) -> str:
    """Returns `text` if it is a single word, which cannot break out of the attribute around it."""
    if not isinstance(text, str) or not re.fullmatch(r"\w+", text, re.ASCII):
        respelt = re.sub(r"[- ]", "_", str(text))
        hint = (
            f"; did you mean {respelt!r}?"
            if isinstance(text, str) and respelt.isidentifier()
            else ""
        )
        raise Error(f"expected a word of letters, digits and '_', but got {text!r}{hint}")
    return text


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


def grid(value: Grid) -> str:
    kind, *extents = value
    return f"#sphere.grid<{word(kind)}, {_extents(extents)}>"


def basis(value: Any) -> str:
    """Spells a `Basis`. A user's own basis has a third entry, which holds its samples."""
    kind, shape, *samples = value
    if samples:
        return f'#sphere.basis<sampled, {_extents(shape)}, "{samples[0]}">'
    return f"#sphere.basis<{word(kind)}, {_extents(shape)}>"
