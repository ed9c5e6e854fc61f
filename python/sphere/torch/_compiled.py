"""A graph that is compiled for one device, and runs directly on the memory of PyTorch's tensors.

These programs hold no workspace. Each call borrows one from PyTorch's allocator, so the memory in
use depends on the largest program, and not on how many there are.
"""

import ctypes
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sphere import Communicator, Error, Graph, Program, bfloat16
from sphere._library import DEVICE_CPU, DEVICE_CUDA, Tensor, check, library
from sphere._types import describe_type
from sphere.torch._settings import Settings

_HUGE_PAGE = 1 << 21
_DEVICE_ALIGNMENT = 16
NUMPY_TYPES: dict[torch.dtype, np.dtype[Any]] = {
    torch.bfloat16: bfloat16,
    torch.float16: np.dtype(np.float16),
    torch.float32: np.dtype(np.float32),
    torch.float64: np.dtype(np.float64),
    torch.complex64: np.dtype(np.complex64),
    torch.complex128: np.dtype(np.complex128),
}
_TORCH_TYPES = {numpy: dtype for dtype, numpy in NUMPY_TYPES.items()}
_advise = ctypes.CDLL(None).madvise
_advise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
# A call describes its tensors as an array of 64-bit words, since filling in a ctypes structure
# costs microseconds.
_WORDS = ctypes.sizeof(Tensor) // 8
_CALL = (ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_void_p, ctypes.c_size_t] * 3)
_run = ctypes.CFUNCTYPE(*_CALL)(("sphere_program_run_in", library))
_launch = ctypes.CFUNCTYPE(*_CALL, ctypes.c_void_p)(("sphere_program_launch_in", library))


def _ask_for_huge_pages(x: torch.Tensor) -> torch.Tensor:
    """Asks for huge pages for `x`, since faulting in small ones takes longer than most layers."""
    if x.nbytes >= 2 * _HUGE_PAGE and x.is_cpu:
        skipped = -x.data_ptr() % mmap.PAGESIZE
        _advise(x.data_ptr() + skipped, x.nbytes - skipped, mmap.MADV_HUGEPAGE)
    return x


def copy_densely(x: torch.Tensor) -> torch.Tensor:
    """Returns a contiguous clone of `x`, in huge pages if it is large. `x` must pass `is_plain`."""
    if x.nbytes < 2 * _HUGE_PAGE:
        return x.clone(memory_format=torch.contiguous_format)
    return _ask_for_huge_pages(x.new_empty(x.shape)).copy_(x)


class _Workspace:
    def __init__(self, size: int, device: torch.device) -> None:
        self.memory = _ask_for_huge_pages(torch.empty(size, dtype=torch.uint8, device=device))
        self.address, self.size = self.memory.data_ptr(), size


# PyTorch gives freed CPU memory back to the system, so each thread's workspace waits here for the
# next call. All are freed whenever a program is, since it may be the one that made them so large.
_idle: list[_Workspace] = []
# These are never freed: the workspace of a failed run, which late messages may still reach, and a
# program that was captured in a CUDA graph, which may be replayed at any time.
_kept_for_good: set[object] = set()


class Compiled:
    # PyTorch's profiler names each run after these.
    ops: Sequence[str] = ()

    def __init__(
        self,
        graph: Graph,
        device: torch.device,
        settings: Settings,
        communicator: Communicator | None = None,
        is_agreed: bool = False,
        tunes: bool = False,
    ) -> None:
        """Compiles `graph`. If `is_agreed`, all ranks have compiled it together before."""
        self._idle = _idle
        self.device, self.is_on_gpu = device, device.type == "cuda"
        options = {"target": device.type, "device": device.index, "workspace": "lent"}
        options |= {"tune": "true"} if tunes else {}
        source = (graph.text().encode(), "<graph>", options | settings._asdict())
        try:
            self.program = Program(*source, communicator, is_agreed)
        except Error as error:
            # PyTorch gives its idle memory back only when an allocation of its own fails. If one
            # rank runs out, all get its message, and so all come here.
            if not self.is_on_gpu or "device memory" not in str(error):
                raise
            torch.cuda.empty_cache()
            self.program = Program(*source, communicator, is_agreed)
        self._results = [(y.shape, _TORCH_TYPES[y.dtype]) for y in self.program.outputs]
        self._workspace_bytes = library.sphere_program_workspace_bytes(self.program._handle)
        infos = self.program.inputs + self.program.outputs
        self._template = (Tensor * len(infos))()
        for tensor, info in zip(self._template, infos, strict=True):
            tensor.device_type = DEVICE_CUDA if self.is_on_gpu else DEVICE_CPU
            tensor.device_id = device.index or 0
            tensor.ndim, tensor.dtype = len(info.shape), describe_type(info.dtype)
            tensor.shape = (ctypes.c_int64 * len(info.shape))(*info.shape)
        self._words = ctypes.c_uint64 * (len(infos) * _WORDS)

    def __del__(self) -> None:
        self._idle.clear()

    def run(self, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        outputs = [
            torch.empty(size=shape, dtype=dtype, device=self.device)
            for shape, dtype in self._results
        ]
        self.run_into(operands, outputs)
        return outputs

    def run_into(self, operands: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> None:
        """Runs the program, and writes its results into the newly allocated `outputs`.

        Each result fills its tensor's memory in row-major order, whatever that tensor's strides
        are.
        """
        # Even an idle `record_function` costs more than a tiny layer does.
        if torch.autograd._profiler_enabled():
            with torch.profiler.record_function("sphere::" + ", ".join(dict.fromkeys(self.ops))):
                self._run_into(operands, outputs)
        else:
            self._run_into(operands, outputs)

    def count_operations(self) -> int:
        """Returns the floating-point operations of one run, as the compiler counts them."""
        return round(float(library.sphere_internal_count_operations(self.program._handle)))

    def _run_into(self, operands: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> None:
        tensors = [*map(self._make_dense, operands), *map(_ask_for_huge_pages, outputs)]
        # The template is copied, since other threads may be calling this program too.
        words = self._words.from_buffer_copy(self._template)
        words[::_WORDS] = [tensor.data_ptr() for tensor in tensors]
        first = ctypes.addressof(words)
        first_output = first + 8 * _WORDS * len(operands)
        call = (self.program._handle, first, len(operands), first_output, len(outputs))
        workspace = self._borrow_workspace()
        if self.is_on_gpu:
            with torch.cuda.device(self.device):
                if torch.cuda.is_current_stream_capturing():
                    _kept_for_good.add(self)
                stream = torch.cuda.current_stream().cuda_stream
                error = _launch(*call, workspace.address, workspace.size, stream)
        else:
            error = _run(*call, workspace.address, workspace.size)
        if error and self.program._communicator:
            _kept_for_good.add(workspace)
        elif not self.is_on_gpu:
            _idle.append(workspace)
        check(error)

    def _borrow_workspace(self) -> _Workspace:
        if not self.is_on_gpu:
            try:
                if (workspace := _idle.pop()).size >= self._workspace_bytes:
                    return workspace
                del workspace
            except IndexError:
                pass
        return _Workspace(self._workspace_bytes, self.device)

    def _make_dense(self, x: torch.Tensor) -> torch.Tensor:
        is_zeros = not x.data_ptr() and x.numel()
        if is_zeros:
            return torch.zeros(x.shape, dtype=x.dtype, device=x.device)
        if x.is_conj() or x.is_neg() or (self.is_on_gpu and x.data_ptr() % _DEVICE_ALIGNMENT):
            return x.clone(memory_format=torch.contiguous_format)
        return x.contiguous()
