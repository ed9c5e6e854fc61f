"""Compiles graphs of operations on the sphere, and runs them on NumPy and DLPack arrays.

Write a graph as MLIR text, or build it with `Graph`. `compile` turns the text into a `Program`,
which you call with arrays. `Trainer` compiles a whole training step instead, and a `Communicator`
lets several ranks run either together. `save` compiles a program into a file, and `load` reads it.
`read_field` and `write_fields` move fields from and to files. The layers for PyTorch are in
`sphere.torch`.
"""

from sphere import _library
from sphere._attributes import Basis
from sphere._builder import Value
from sphere._communicator import Communicator
from sphere._compile import compile
from sphere._fields import Axis, Field, read_field, write_fields
from sphere._graph import Graph
from sphere._grids import Grid, RingGrid
from sphere._library import Error
from sphere._program import Program, Shard, TensorInfo
from sphere._saved import load, save
from sphere._trainer import Trainer
from sphere._types import bfloat16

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
    "RingGrid",
    "Shard",
    "TensorInfo",
    "Trainer",
    "Value",
    "bfloat16",
    "compile",
    "load",
    "read_field",
    "save",
    "write_fields",
]
