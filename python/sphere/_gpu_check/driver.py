"""As much of a CUDA host as the tests and the benchmarks need, so that they need no framework."""

import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_float, c_size_t, c_ulonglong, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sphere._library import DEVICE_CUDA, Tensor
from sphere._types import describe_type

_NON_BLOCKING = 1

_make_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_CAPSULE_NAME = b"dltensor"


@functools.cache
def load(name: str = "libcuda.so.1") -> ctypes.CDLL:
    """From where sphere loads it."""
    folders = os.environ.get("SPHERE_CUDA_LIBRARY_PATH", "").split(":")
    paths = [Path(folder, name) for folder in folders if folder]
    return ctypes.CDLL(next((str(path) for path in paths if path.exists()), name))


def call(name: str, *arguments: object) -> None:
    if status := getattr(load(), name)(*arguments):
        raise RuntimeError(f"{name} failed with {status}")


def create(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def count_devices() -> int:
    count = ctypes.c_int()
    call("cuInit", 0)
    call("cuDeviceGetCount", byref(count))
    return count.value


class Stream:
    def __init__(self, device: int = 0) -> None:
        call("cuInit", 0)
        self.device = device
        self.context = create("cuDevicePrimaryCtxRetain", device)
        with self.current():
            self.handle = create("cuStreamCreateWithPriority", _NON_BLOCKING, 0)
        self.cuda_stream = self.handle.value

    @contextmanager
    def current(self) -> Iterator[None]:
        call("cuCtxPushCurrent_v2", self.context)
        try:
            yield
        finally:
            create("cuCtxPopCurrent_v2")

    def call(self, name: str, *arguments: object) -> None:
        """The stream is the last argument."""
        with self.current():
            call(name, *arguments, self.handle)

    def capture(self, work: Callable[[], object]) -> "CapturedGraph":
        graph = c_void_p()
        with self.current():
            call("cuStreamBeginCapture_v2", self.handle, 0)
            try:
                work()
            finally:
                call("cuStreamEndCapture", self.handle, byref(graph))
            executable = create("cuGraphInstantiateWithFlags", graph, c_ulonglong(0))
            call("cuGraphDestroy", graph)
        return CapturedGraph(self, executable)

    def measure(self, work: Callable[[], object]) -> float:
        """In milliseconds, on the device."""
        milliseconds = c_float()
        with self.current():
            start, end = create("cuEventCreate", 0), create("cuEventCreate", 0)
            self.call("cuEventRecord", start)
            work()
            self.call("cuEventRecord", end)
            self.call("cuStreamSynchronize")
            call("cuEventElapsedTime", byref(milliseconds), start, end)
            for event in (start, end):
                call("cuEventDestroy_v2", event)
        return milliseconds.value


class CapturedGraph:
    """A call replays it on its stream."""

    def __init__(self, stream: Stream, executable: c_void_p) -> None:
        self.stream, self.executable = stream, executable

    def __call__(self) -> None:
        self.stream.call("cuGraphLaunch", self.executable)

    def destroy(self) -> None:
        with self.stream.current():
            call("cuGraphExecDestroy", self.executable)


class DeviceArray:
    """A copy of `array`, `offset` bytes into memory of its own, which `free` gives back."""

    def __init__(self, array: NDArray[Any], stream: Stream, offset: int = 0) -> None:
        self.stream, self.shape, self.dtype = stream, array.shape, array.dtype
        with stream.current():
            self.memory = create("cuMemAlloc_v2", c_size_t(array.nbytes + offset + 1))
        self.address = c_void_p((self.memory.value or 0) + offset)
        self.tensor = Tensor(
            data=self.memory,
            device_type=DEVICE_CUDA,
            device_id=stream.device,
            ndim=array.ndim,
            dtype=describe_type(array.dtype),
            shape=(ctypes.c_int64 * array.ndim)(*array.shape),
            byte_offset=offset,
        )
        self.write(array)

    def __dlpack__(self, *, stream: int | None = None) -> object:
        return _make_capsule(ctypes.addressof(self.tensor), _CAPSULE_NAME, None)

    def write(self, array: NDArray[Any]) -> None:
        dense = np.ascontiguousarray(array, self.dtype)
        data, size = c_void_p(dense.ctypes.data), c_size_t(dense.nbytes)
        self.stream.call("cuMemcpyHtoDAsync_v2", self.address, data, size)
        self.stream.call("cuStreamSynchronize")

    def read(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        data, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        self.stream.call("cuMemcpyDtoHAsync_v2", data, self.address, size)
        self.stream.call("cuStreamSynchronize")
        return array

    def free(self) -> None:
        with self.stream.current():
            call("cuMemFree_v2", self.memory)
