"""Makes the modules that stand in for those of torch-harmonics and s2cnn.

They are modules of their own and no aliases, so that a patch of one leaves `sphere.torch` as it is.
"""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from sphere.torch import _kernels, s2cnn

PACKAGES = ("torch_harmonics", "s2cnn", "disco_helpers", "attention_helpers")

# A `from torch_harmonics import *` must not bring these.
_SPHERES_OWN = {"KFAC", "explain", "export", "install", "pad", "pad_split_shapes"}
_FROM_THE_REAL_PACKAGE = ("examples", "plotting")
_S2CNN_SOFT = {
    "s2_conv": ["S2Convolution"],
    "so3_conv": ["SO3Convolution", "SO3Shortcut"],
    "so3_integrate": ["so3_integrate"],
    "so3_rotation": ["so3_rotation"],
}
_S2CNN = {
    "": [name for name in s2cnn.__all__ if "fft" not in name],
    **{f"{space}_ft": [f"{space}_rft"] for space in ("s2", "so3")},
    **{f"{space}_mm": [f"{space}_mm"] for space in ("s2", "so3")},
    **{
        f"{space}_grid": [
            f"{space}_{kind}_grid" for kind in ("near_identity", "equatorial", "soft")
        ]
        for space in ("s2", "so3")
    },
    "soft": [name for names in _S2CNN_SOFT.values() for name in names],
    **{f"soft.{module}": names for module, names in _S2CNN_SOFT.items()},
    **{
        f"soft.{space}_fft": [
            n for n in s2cnn.__all__ if "fft" in n and n.lower().startswith(space)
        ]
        for space in ("s2", "so3")
    },
}


class _Made(importlib.abc.Loader):
    """Hands the import system a module that exists already."""

    module: ModuleType | None = None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType | None:
        return self.module

    def exec_module(self, module: ModuleType) -> None:
        """Does nothing, since the module has all its names."""


def _make_package(package: str, contents: Mapping[str, Mapping[str, Any]]) -> dict[str, ModuleType]:
    """Makes the modules of a package, given the names of each by its path. "" is the package."""
    modules: dict[str, ModuleType] = {}
    for path in sorted(contents):
        name, loader = f"{package}.{path}".rstrip("."), _Made()
        is_package = not path or any(other.startswith(f"{path}.") for other in contents)
        spec = importlib.machinery.ModuleSpec(name, loader, origin="sphere", is_package=is_package)
        modules[name] = loader.module = importlib.util.module_from_spec(spec)
        vars(modules[name]).update(contents[path])
        if path:
            parent, _, own = name.rpartition(".")
            # In s2cnn, some functions hide the modules that define them.
            vars(modules[parent]).setdefault(own, modules[name])
    return modules


def _collect(sources: Sequence[ModuleType]) -> dict[str, Any]:
    members = {name: getattr(source, name) for source in sources for name in source.__all__}
    return {
        name: member
        for name, member in members.items()
        if name not in _SPHERES_OWN and not isinstance(member, ModuleType)
    }


def make_all(
    sources: Mapping[str, Sequence[ModuleType]], version: str, folders: list[str]
) -> dict[str, ModuleType]:
    """Returns all stand-ins by their names. `folders` holds the real torch-harmonics, if any."""

    def import_from_real_package(name: str) -> ModuleType:
        if name in _FROM_THE_REAL_PACKAGE and folders:
            return importlib.import_module(f"torch_harmonics.{name}")
        cause = "; it needs the real package to be installed" * (name in _FROM_THE_REAL_PACKAGE)
        raise AttributeError(
            f"sphere's stand-in for torch-harmonics {version} has no {name!r}{cause}"
        )

    contents = {path: _collect(each) for path, each in sources.items()}
    contents[""] |= {
        "__version__": version,
        "__path__": folders,
        "__getattr__": import_from_real_package,
    }
    modules = _make_package("torch_harmonics", contents)
    modules |= _make_package(
        "s2cnn", {path: {n: getattr(s2cnn, n) for n in names} for path, names in _S2CNN.items()}
    )
    for name in ("disco_helpers", "attention_helpers"):
        modules |= _make_package(name, {"": _collect([_kernels])})
    return modules
