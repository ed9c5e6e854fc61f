"""Puts sphere's layers in the place of the packages `torch_harmonics` and `s2cnn`."""

import importlib.metadata
import importlib.util
import os
import sys
import warnings
from pathlib import Path

import torch

from sphere.torch._install import releases, stand_ins
from sphere.torch._install.report import Judge

# A child process finds a `sitecustomize` in this folder, and any named version in the variable.
_STARTUP = str(Path(__file__).with_name("startup"))
_VERSION_VARIABLE = "SPHERE_TORCH_HARMONICS"


class Installation:
    """What `install` has put in place.

    Attributes:
        version: The release of torch-harmonics whose rules the layers follow, such as `"0.8.0"`.
    """

    def __init__(self, version: str, judge: Judge) -> None:
        self.version, self._judge = version, judge

    def report(self, model: torch.nn.Module) -> str:
        """Returns a text that says which spherical layers of `model` are sphere's.

        It has a line for each class of layer, with the layers' names. For a class that is not
        sphere's, such as a copy that a package brings along, the line gives the reason.
        """
        return self._judge.write(self._judge.sort(model))


_installed: Installation | None = None


def install(version: str | None = None) -> Installation:
    """Makes `import torch_harmonics` and `import s2cnn` give sphere's layers from now on.

    Call it before anything imports those packages, whether or not they are installed. It also holds
    for the Python processes that this one starts, for which it extends `PYTHONPATH`. Later calls
    change nothing, and return the same object.

    If torch-harmonics is installed, its modules `examples` and `plotting` run on sphere's layers.

    Args:
        version: The release of torch-harmonics whose rules to follow, from `"0.8.0"` on. The
            default is the one that is installed, and without one, the newest that sphere knows.

    Returns:
        An object with the attribute `version`, and with the method `report(model)`. That returns a
        text which says which layers of a model are sphere's, and which are not and why.

    Raises:
        ValueError: If the version is no version number, or is older than 0.8.0.
        RuntimeError: If an earlier call chose another version.
    """
    global _installed
    if _installed:
        if version and releases.parse(version) != releases.parse(_installed.version):
            raise RuntimeError(
                f"sphere already stands in for torch-harmonics {_installed.version}, "
                f"and cannot change to {version} in the same process"
            )
        return _installed

    sys.meta_path[:] = [each for each in sys.meta_path if not hasattr(each, "installs_sphere")]
    real = importlib.util.find_spec("torch_harmonics")
    folders = list(real.submodule_search_locations or []) if real and real.origin else []
    named = version or os.environ.get(_VERSION_VARIABLE)
    version = named or (_read_version(folders[0]) if folders else releases.NEWEST)
    modules = stand_ins.make_all(releases.list_modules(version), version, folders)
    _forget_real_packages()
    sys.modules.update(modules)
    _pass_on(named)
    _installed = Installation(version, Judge(modules))
    return _installed


def _read_version(folder: str) -> str:
    try:
        return importlib.metadata.version("torch-harmonics")
    except importlib.metadata.PackageNotFoundError:
        raise ValueError(
            f"the torch_harmonics in {folder} was not installed by pip or conda, so sphere cannot "
            "tell whose rules to follow; name its version"
        ) from None


def _forget_real_packages() -> None:
    names = [name for name in sys.modules if name.partition(".")[0] in stand_ins.PACKAGES]
    if early := [package for package in stand_ins.PACKAGES if package in names]:
        warnings.warn(
            f"{' and '.join(early)} had been imported before sphere.torch.install(), and the "
            "modules that imported it keep its layers; call install() first",
            stacklevel=3,
        )
    for name in names:
        del sys.modules[name]


def _pass_on(version: str | None) -> None:
    """Makes the processes that this one starts install sphere too, when they need the packages."""
    others = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([_STARTUP, *others]))
    if version:
        os.environ[_VERSION_VARIABLE] = version
