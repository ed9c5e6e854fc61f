"""Compiles a formula for each set of shapes that it meets, and runs it on tensors as they lie."""

import ctypes
import functools
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sphere import Communicator, Error, Graph
from sphere._library import DEVICE_CPU, DEVICE_CUDA, Tensor, check, library
from sphere._program import describe_type
from sphere.torch._formula import build, read
from sphere.torch._layout import find_layouts, find_placement
from sphere.torch._transport import connect

_HUGE_PAGE = 1 << 21
_DEVICE_ALIGNMENT = 16
NUMPY_TYPES: dict[torch.dtype, np.dtype[Any]] = {
    torch.float32: np.dtype(np.float32),
    torch.float64: np.dtype(np.float64),
    torch.complex64: np.dtype(np.complex64),
    torch.complex128: np.dtype(np.complex128),
}
_TORCH_TYPES = {numpy: dtype for dtype, numpy in NUMPY_TYPES.items()}
_advise = ctypes.CDLL(None).madvise
_advise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
# A call describes its tensors as plain words, since structures cost microseconds in ctypes.
_WORDS = ctypes.sizeof(Tensor) // 8
_CALL = (ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_void_p, ctypes.c_size_t] * 2)
_run = ctypes.CFUNCTYPE(*_CALL)(("sphere_program_run", library))
_launch = ctypes.CFUNCTYPE(*_CALL, ctypes.c_void_p)(("sphere_program_launch", library))

Signature = tuple[tuple[torch.Size, torch.dtype, torch.device], ...]


def _build_graph(formula: str, signature: Signature) -> Graph:
    graph, node = Graph(), read(formula)
    placement = find_placement(node)
    sources, targets = find_layouts(node) if placement else ([], [])
    if placement:
        graph.mesh(placement["mesh"])
    operands = []
    for i, (shape, dtype, _) in enumerate(signature):
        operands.append(
            graph.input(
                f"x{i}", sources[i].widen(shape) if placement else shape, NUMPY_TYPES[dtype]
            )
        )
        if placement:
            graph.shard_input(f"x{i}", sources[i].spell(len(shape)))
    for i, result in enumerate(build(graph, node, operands)):
        graph.output(f"y{i}", result)
        if placement:
            graph.shard_output(f"y{i}", targets[i].spell(len(result.shape)))
    return graph


class Compiled:
    def __init__(
        self,
        graph: Graph,
        device: torch.device,
        threads: int,
        precision: str,
        communicator: Communicator | None = None,
    ) -> None:
        self.device = device
        self.program = graph.compile(
            target=device.type,
            threads=threads,
            device=device.index,
            precision=precision,
            communicator=communicator,
        )
        self.results = [(y.shape, _TORCH_TYPES[y.dtype]) for y in self.program.outputs]
        infos = self.program.inputs + self.program.outputs
        self.is_on_gpu = self.device.type == "cuda"
        self.template = (Tensor * len(infos))()
        for tensor, info in zip(self.template, infos, strict=True):
            tensor.device_type = DEVICE_CUDA if self.is_on_gpu else DEVICE_CPU
            tensor.device_id = self.device.index or 0
            tensor.ndim, tensor.dtype = len(info.shape), describe_type(info.dtype)
            tensor.shape = (ctypes.c_int64 * len(info.shape))(*info.shape)
        self._words = ctypes.c_uint64 * (len(infos) * _WORDS)

    def run(self, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        inputs = [self._make_dense(x) for x in operands]
        outputs = [self._allocate(*result) for result in self.results]
        # A copy, since other threads may call too.
        words = self._words.from_buffer_copy(self.template)
        words[::_WORDS] = [tensor.data_ptr() for tensor in inputs + outputs]
        first = ctypes.addressof(words)
        first_output = first + 8 * _WORDS * len(inputs)
        arguments = (self.program._handle, first, len(inputs), first_output, len(outputs))
        if self.is_on_gpu:
            with torch.cuda.device(self.device):
                check(_launch(*arguments, torch.cuda.current_stream().cuda_stream))
        else:
            check(_run(*arguments))
        return outputs

    def _make_dense(self, x: torch.Tensor) -> torch.Tensor:
        is_zeros = not x.data_ptr() and x.numel()
        if is_zeros:
            return torch.zeros(x.shape, dtype=x.dtype, device=x.device)
        if x.is_conj() or x.is_neg() or (self.is_on_gpu and x.data_ptr() % _DEVICE_ALIGNMENT):
            return x.clone(memory_format=torch.contiguous_format)
        return x.contiguous()

    def _allocate(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """Filling fresh small pages would take longer than most layers do."""
        result = torch.empty(size=shape, dtype=dtype, device=self.device)
        if result.nbytes >= 2 * _HUGE_PAGE and not self.is_on_gpu:
            skipped = -result.data_ptr() % mmap.PAGESIZE
            _advise(result.data_ptr() + skipped, result.nbytes - skipped, mmap.MADV_HUGEPAGE)
        return result


def find_settings(device: torch.device) -> tuple[int, str]:
    """PyTorch's threads, and its precision for products."""
    rounds = device.type == "cuda" and torch.backends.cuda.matmul.allow_tf32
    return torch.get_num_threads(), "tf32" if rounds else "full"


def _compile(formula: str, signature: Signature, threads: int, precision: str) -> Compiled:
    device, *others = {device for _, _, device in signature}
    if others or device.type not in ("cpu", "cuda"):
        names = " and ".join(sorted(map(str, [device, *others])))
        raise RuntimeError(f"expected all tensors on the CPU or on one GPU, but got {names}")
    placement = find_placement(read(formula))
    try:
        communicator = connect(placement["ranks"]) if placement else None
        compiled = Compiled(
            _build_graph(formula, signature), device, threads, precision, communicator
        )
    except Error as error:
        raise RuntimeError(str(error)) from None
    for info, (shape, _, _) in zip(compiled.program.inputs, signature, strict=True):
        if info.shape != shape:
            raise RuntimeError(f"expected a shard of {info.shape} here, but got {tuple(shape)}")
    return compiled


# Programs share their tables, so another batch size costs only its kernels.
_find_serial = functools.lru_cache(256)(_compile)
# Ranks compile together, so none may forget a program that the others still have.
_on_meshes: dict[object, Compiled] = {}


def run(formula: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    signature = tuple([(x.shape, x.dtype, x.device) for x in operands])
    settings = find_settings(signature[0][2])
    if not find_placement(read(formula)):
        return _find_serial(formula, signature, *settings).run(operands)
    key = (formula, signature, torch.distributed.group.WORLD)
    if key not in _on_meshes:
        _on_meshes[key] = _compile(formula, signature, *settings)
    return _on_meshes[key].run(operands)
