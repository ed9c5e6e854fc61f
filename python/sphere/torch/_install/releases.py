"""Says which modules each release of torch-harmonics has, and which of ours hold their names."""

import importlib
import re
import warnings
from types import ModuleType

NEWEST = "0.9.4"

# Each package has the rules from this release on.
_PACKAGES = {(0, 9, 3): "", (0, 9, 1): ".v092", (0, 8, 1): ".v090", (0, 8, 0): ".v08"}
# Those packages have fewer modules than torch-harmonics. The names of these are in their parents.
_PARTS = {
    "attention": ["attention"],
    "disco": ["convolution"],
    "distributed": [
        "primitives",
        "utils",
        *(f"distributed_{name}" for name in ("attention", "convolution", "quadrature")),
        *(f"distributed_{name}" for name in ("resample", "sht", "spectral_convolution")),
    ],
}


def parse(version: str) -> tuple[int, ...]:
    """Returns the three numbers of a version. A suffix such as "a1" or "+cpu" does not count."""
    numbers = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", version) if isinstance(version, str) else None
    if not numbers:
        raise ValueError(
            f'expected a version of torch-harmonics such as "0.8.0", but got {version!r}'
        )
    return tuple(map(int, numbers.groups("0")))


def list_modules(version: str) -> dict[str, list[ModuleType]]:
    """Maps each module of a release, with "" for the package, to those that supply its names.

    Where two of them have one name, the later one counts.
    """
    numbers = parse(version)
    first = next((first for first in _PACKAGES if numbers >= first), None)
    if first is None:
        raise ValueError(
            f"torch-harmonics {version} has other numbers than any of sphere's layers, which start "
            "at 0.8.0; name that version if your model gives the same results with it"
        )
    if numbers > parse(NEWEST):
        warnings.warn(
            f"sphere follows the rules of torch-harmonics {NEWEST}, the newest that it knows, and "
            f"not those of {version}; check that your model gives the same results",
            stacklevel=3,
        )
    package = importlib.import_module(f"sphere.torch{_PACKAGES[first]}")
    members = {name: getattr(package, name) for name in package.__all__}
    sources = {name: [each] for name, each in members.items() if isinstance(each, ModuleType)}
    for parent in _PARTS.keys() & sources.keys():
        module = members[parent]
        for part in _PARTS[parent]:
            own = [getattr(module, part)] if part in module.__all__ else []
            sources[f"{parent}.{part}"] = [module, *own]
    sources[""] = [package]
    if _PACKAGES[first] == ".v092":
        # That package keeps the newest transforms, which differ in their attribute `weights`.
        for path in ("", "sht"):
            sources[path].append(importlib.import_module("sphere.torch.v090.sht"))
    return sources
