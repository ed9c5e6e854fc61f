"""The C interface of libsphere, through ctypes."""

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any


class Error(Exception):
    """A graph, an option or an array that sphere cannot use. The message names the cause."""


class DataType(ctypes.Structure):
    _fields_ = (("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16))


class Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("dtype", DataType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Info(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", DataType),
        ("ndim", c_int32),
        ("shape", POINTER(c_int64)),
    )


class ShardInfo(ctypes.Structure):
    _fields_ = (
        ("global_shape", POINTER(c_int64)),
        ("offset", POINTER(c_int64)),
        ("term", c_int64),
        ("terms", c_int64),
        ("replica", c_int64),
    )


class Location(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("line", ctypes.c_uint32), ("column", ctypes.c_uint32))


DEVICE_CPU = 1
DEVICE_CUDA = 2
TYPE_FLOAT = 2
TYPE_COMPLEX = 5

# The inputs and the outputs of a run, each with their count.
_TENSORS = (POINTER(Tensor), c_size_t) * 2
_COMPILE = (c_void_p, c_char_p, c_size_t, c_char_p, POINTER(c_char_p))
_PROTOTYPES = {
    "sphere_version": (c_char_p,),
    "sphere_error_message": (c_char_p, c_void_p),
    "sphere_error_destroy": (None, c_void_p),
    "sphere_compile": (*_COMPILE, POINTER(c_void_p)),
    "sphere_compile_sharded": (*_COMPILE, c_void_p, POINTER(c_void_p)),
    "sphere_communicator_create_mpi": (c_void_p, c_void_p, c_double, POINTER(c_void_p)),
    "sphere_communicator_create_threads": (c_void_p, c_int32, c_double, POINTER(c_void_p)),
    "sphere_nccl_create_id": (c_void_p, c_char_p),
    "sphere_communicator_create_nccl": (
        c_void_p,
        c_char_p,
        c_int32,
        c_int32,
        c_int32,
        c_double,
        POINTER(c_void_p),
    ),
    "sphere_communicator_copy_nccl": (c_void_p, c_void_p, c_double, POINTER(c_void_p)),
    "sphere_communicator_destroy": (None, c_void_p),
    "sphere_communicator_rank": (c_int32, c_void_p),
    "sphere_communicator_size": (c_int32, c_void_p),
    "sphere_communicator_bytes_sent": (c_int64, c_void_p),
    "sphere_communicator_abort": (None, c_void_p, c_char_p),
    "sphere_program_input_shard": (c_void_p, c_void_p, c_size_t, POINTER(ShardInfo)),
    "sphere_program_output_shard": (c_void_p, c_void_p, c_size_t, POINTER(ShardInfo)),
    "sphere_program_bytes_sent": (c_int64, c_void_p),
    "sphere_program_destroy": (None, c_void_p),
    "sphere_program_input_count": (c_size_t, c_void_p),
    "sphere_program_output_count": (c_size_t, c_void_p),
    "sphere_program_input": (c_void_p, c_void_p, c_size_t, POINTER(Info)),
    "sphere_program_output": (c_void_p, c_void_p, c_size_t, POINTER(Info)),
    "sphere_program_workspace_bytes": (c_size_t, c_void_p),
    "sphere_program_warnings": (c_char_p, c_void_p),
    "sphere_program_explain": (c_char_p, c_void_p),
    "sphere_program_launch": (c_void_p, c_void_p, *_TENSORS, c_void_p),
    "sphere_program_synchronize": (c_void_p, c_void_p, c_void_p),
    "sphere_program_run": (c_void_p, c_void_p, *_TENSORS),
    "sphere_program_run_in": (c_void_p, c_void_p, *_TENSORS, c_void_p, c_size_t),
    "sphere_program_launch_in": (c_void_p, c_void_p, *_TENSORS, c_void_p, c_size_t, c_void_p),
    "sphere_graph_create": (c_void_p, POINTER(c_void_p)),
    "sphere_graph_destroy": (None, c_void_p),
    "sphere_graph_add_input": (c_void_p, c_void_p, POINTER(Info), Location, POINTER(c_int64)),
    "sphere_graph_add_constant": (c_void_p, c_void_p, POINTER(Tensor), Location, POINTER(c_int64)),
    "sphere_graph_add_op": (
        c_void_p,
        c_void_p,
        c_char_p,
        POINTER(c_int64),
        c_size_t,
        c_char_p,
        Location,
        POINTER(c_int64),
    ),
    "sphere_graph_add_output": (c_void_p, c_void_p, c_char_p, c_int64, Location),
    "sphere_graph_set_mesh": (c_void_p, c_void_p, c_char_p, Location),
    "sphere_graph_shard_input": (c_void_p, c_void_p, c_char_p, c_char_p, Location),
    "sphere_graph_shard_output": (c_void_p, c_void_p, c_char_p, c_char_p, Location),
    "sphere_graph_get_type": (c_void_p, c_void_p, c_int64, POINTER(Info)),
    "sphere_graph_print": (c_void_p, c_void_p, POINTER(c_char_p)),
    "sphere_internal_compile_again": (*_COMPILE, c_void_p, POINTER(c_void_p)),
    "sphere_internal_connect_host": (
        c_void_p,
        c_int32,
        c_int32,
        c_void_p,
        c_void_p,
        POINTER(c_void_p),
    ),
    "sphere_internal_open_field": (
        c_void_p,
        c_char_p,
        c_char_p,
        POINTER(c_double),
        c_int32,
        POINTER(c_void_p),
        POINTER(c_char_p),
    ),
    "sphere_internal_read_field": (c_void_p, c_void_p, c_int64, POINTER(Tensor)),
    "sphere_internal_close_field": (None, c_void_p),
    "sphere_internal_write_fields": (c_void_p, c_char_p, c_char_p, POINTER(Tensor)),
    "sphere_internal_read_table": (c_void_p, c_char_p, c_void_p),
    "sphere_trainer_create": (*_COMPILE, c_void_p, POINTER(c_void_p)),
    "sphere_trainer_destroy": (None, c_void_p),
    "sphere_trainer_count": (c_size_t, c_void_p, c_int32),
    "sphere_trainer_describe": (
        c_void_p,
        c_void_p,
        c_int32,
        c_size_t,
        POINTER(Info),
        POINTER(ShardInfo),
    ),
    "sphere_trainer_step": (c_void_p, c_void_p, *_TENSORS),
    "sphere_trainer_steps": (c_int64, c_void_p),
    "sphere_trainer_get": (c_void_p, c_void_p, c_char_p, POINTER(Tensor)),
    "sphere_trainer_set": (c_void_p, c_void_p, c_char_p, POINTER(Tensor)),
    "sphere_trainer_learning_rate": (c_double, c_void_p),
    "sphere_trainer_set_learning_rate": (c_void_p, c_void_p, c_double),
    "sphere_trainer_save": (c_void_p, c_void_p, c_char_p),
    "sphere_trainer_load": (c_void_p, c_void_p, c_char_p),
    "sphere_trainer_kfac_report": (c_void_p, c_void_p, POINTER(c_char_p)),
    "sphere_trainer_count_inverses": (c_void_p, c_void_p, POINTER(c_size_t)),
    "sphere_trainer_export_inverses": (c_void_p, c_void_p, c_void_p, c_size_t),
    "sphere_trainer_import_inverses": (c_void_p, c_void_p, c_void_p, c_size_t),
    "sphere_trainer_explain": (c_char_p, c_void_p),
    "sphere_trainer_warnings": (c_char_p, c_void_p),
}


# Where lib/ and bin/ are: in the package if it is installed, and else in the checkout.
_PACKAGE = Path(__file__).resolve().parent
PREFIX = _PACKAGE if (_PACKAGE / "lib").is_dir() else _PACKAGE.parents[1] / "build"


def _load() -> ctypes.CDLL:
    name = "libsphere.so.1" if PREFIX == _PACKAGE else "libsphere.so"
    path = os.environ.get("SPHERE_LIBRARY") or str(PREFIX / "lib" / name)
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"{error}; run 'make build', or set SPHERE_LIBRARY") from error
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = arguments
    return loaded


library = _load()


def check(error: int | None) -> None:
    if error:
        message = library.sphere_error_message(error).decode(errors="replace")
        library.sphere_error_destroy(error)
        raise Error(message)


def destroy_with(owner: object, destroy: Callable[[c_void_p], None], handle: c_void_p) -> None:
    """Not at exit, when another thread may still be using the handle."""
    finalizer: Any = weakref.finalize(owner, destroy, handle)
    finalizer.atexit = False


def version() -> str:
    return str(library.sphere_version().decode())
