"""Compiles graphs of operators on the sphere, and runs them on NumPy and DLPack arrays."""

from sphere import _library
from sphere._attributes import Basis, Grid
from sphere._builder import Value
from sphere._communicator import Communicator
from sphere._fields import Axis, Field, read_field, write_fields
from sphere._graph import Graph
from sphere._library import Error
from sphere._program import Program, Shard, TensorInfo, compile
from sphere._trainer import Trainer

__version__ = _library.version()

__all__ = [
    "Axis",
    "Basis",
    "Communicator",
    "Error",
    "Field",
    "Graph",
    "Grid",
    "Program",
    "Shard",
    "TensorInfo",
    "Trainer",
    "Value",
    "compile",
    "read_field",
    "write_fields",
]
