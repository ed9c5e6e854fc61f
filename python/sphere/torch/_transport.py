"""Carries the library's messages between ranks over torch.distributed."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from sphere import Communicator
from sphere._library import check, library

# The library's tags start here, far from those that a model's own messages are likely to have.
_FIRST_TAG = 0x5FE2E

# The library sets this too, to order its NCCL communicator against PyTorch's. But NCCL reads it
# only once, and `DistributedDataParallel` has used NCCL before the first layer runs.
os.environ.setdefault("NCCL_LAUNCH_ORDER_IMPLICIT", "1")


class _Message(ctypes.Structure):
    _fields_ = (("peer", ctypes.c_int), ("data", ctypes.c_void_p), ("bytes", ctypes.c_int64))


_Messages = (ctypes.POINTER(_Message), ctypes.c_size_t)
_Start = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int64, ctypes.c_int32, *_Messages, *_Messages)
_Finish = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int64)


class _Transport:
    """The callbacks through which the library sends and receives.

    Two ranks that exchange messages may share neither a polar nor an azimuth group, so all messages
    go through the default process group.
    """

    def __init__(self, ranks: Sequence[int]) -> None:
        self.ranks = ranks
        self.in_flight: dict[int, list[Any]] = {}
        self.error = ctypes.create_string_buffer(0)
        self.callbacks = (_Start(self._guard(self._start)), _Finish(self._guard(self._finish)))

    def _guard(self, work: Callable[..., None]) -> Callable[..., int | None]:
        """Wraps a callback so that it returns its exception as a C string, or else None."""

        def guarded(*arguments: object) -> int | None:
            try:
                work(*arguments)
            except BaseException as error:
                self.error = ctypes.create_string_buffer(repr(error).encode(errors="replace"))
                return ctypes.addressof(self.error)
            return None

        return guarded

    def _start(
        self,
        ticket: int,
        channel: int,
        sends: Any,
        send_count: int,
        receives: Any,
        receive_count: int,
    ) -> None:
        works = self.in_flight[ticket] = []
        for post, messages in (
            (dist.irecv, receives[:receive_count]),
            (dist.isend, sends[:send_count]),
        ):
            for message in messages:
                if message.bytes:
                    memory = (ctypes.c_char * message.bytes).from_address(message.data)
                    tensor = torch.frombuffer(memory, dtype=torch.uint8)
                    works.append(post(tensor, self.ranks[message.peer], tag=_FIRST_TAG + channel))

    def _finish(self, ticket: int) -> None:
        for work in self.in_flight.pop(ticket):
            work.wait()


@functools.cache
def _connect(ranks: tuple[int, ...], world: object) -> tuple[Communicator, _Transport | None]:
    rank = ranks.index(dist.get_rank())
    if "cpu:" in dist.get_backend_config():
        transport, handle = _Transport(ranks), ctypes.c_void_p()
        check(
            library.sphere_internal_connect_host(
                rank, len(ranks), *transport.callbacks, ctypes.byref(handle)
            )
        )
        return Communicator(handle.value), transport
    shared = [Communicator.create_nccl_id() if rank == 0 else b""]
    if rank == 0:
        for other in ranks[1:]:
            dist.send_object_list(shared, other)
    else:
        dist.recv_object_list(shared, ranks[0])
    return Communicator.nccl(shared[0], rank, len(ranks), device=torch.cuda.current_device()), None


def connect(ranks: Sequence[int]) -> Communicator:
    """Returns a communicator of these global ranks, all of which must make this call.

    It lasts as long as the default process group does.
    """
    return _connect(tuple(ranks), dist.group.WORLD)[0]
