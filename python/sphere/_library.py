"""Loads libsphere, and declares its C interface to ctypes."""

import ctypes
import importlib.util
import os
import sys
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from pathlib import Path
from typing import Any

try:
    from sphere import _generated_ctypes as c
except ImportError as error:
    raise ImportError("sphere is not built; run 'make build'") from error


class Error(Exception):
    """Raised for a graph, an option, an array or a file that sphere cannot use.

    It is also raised when a run fails, on this rank or another. The message names the cause, and
    for a fault in a graph, its place in the source. The wording may change between releases.
    """

    # Tracebacks should show the public name.
    __module__ = "sphere"


DataType = c.DLDataType
Tensor = c.DLTensor
Info = c.sphere_tensor_info
ShardInfo = c.sphere_shard_info
Location = c.sphere_location
NcclId = c.sphere_nccl_id

DEVICE_CPU = 1
DEVICE_CUDA = 2
TYPE_UINT = 1
TYPE_FLOAT = 2
TYPE_BFLOAT = 4
TYPE_COMPLEX = 5

# PREFIX holds lib/ and bin/. It is the package itself if that is installed, and otherwise the
# build directory of the checkout.
_PACKAGE = Path(__file__).resolve().parent
PREFIX = _PACKAGE if (_PACKAGE / "lib").is_dir() else _PACKAGE.parents[1] / "build"


def _load() -> ctypes.CDLL:
    name = "libsphere.so.1" if PREFIX == _PACKAGE else "libsphere.so"
    path = os.environ.get("SPHERE_LIBRARY") or str(PREFIX / "lib" / name)
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"{error}; run 'make build', or set SPHERE_LIBRARY") from error
    for name, (result, *arguments) in c.PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = arguments
    return loaded


def _announce_cuda_wheels() -> None:
    """Tells the library, and the tools that this process starts, where pip has put CUDA."""
    folders = [str(lib) for site in sys.path for lib in sorted(Path(site).glob("nvidia/*/lib"))]
    if folders:
        os.environ.setdefault("SPHERE_CUDA_WHEEL_PATH", ":".join(folders))


def _announce_dependency(variable: str, package: str, pattern: str) -> None:
    """Names the library that a wheel carries. Conda's packages leave it in the environment."""
    spec = importlib.util.find_spec(package)
    for file in Path(spec.origin).parents[1].glob(pattern) if spec and spec.origin else []:
        os.environ.setdefault(variable, str(file))


_announce_cuda_wheels()
if PREFIX == _PACKAGE:
    _announce_dependency("SPHERE_NETCDF_LIBRARY", "netCDF4", "net[cC][dD][fF]4.libs/libnetcdf*")
    _announce_dependency(
        "SPHERE_LAPACK_LIBRARY", "scipy_openblas32", "scipy_openblas32/lib/libscipy_openblas*.so"
    )
library = _load()


def check(error: int | None) -> None:
    """Raises `Error` if a function of the library returned one, and frees the library's copy."""
    if error:
        message = library.sphere_error_message(error).decode(errors="replace")
        library.sphere_error_destroy(error)
        raise Error(message)


def destroy_with(owner: object, destroy: Callable[[c_void_p], None], handle: c_void_p) -> None:
    """Calls `destroy(handle)` when `owner` is collected.

    It does not do so when Python exits, because another thread may still be using the handle.
    """
    finalizer: Any = weakref.finalize(owner, destroy, handle)
    finalizer.atexit = False


def version() -> str:
    return str(library.sphere_version().decode())
