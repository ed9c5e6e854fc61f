"""How ranks talk."""

import ctypes
import sys
from typing import Any, NoReturn

from sphere._library import Error, NcclId, check, destroy_with, library

_NCCL_ID_BYTES = ctypes.sizeof(NcclId)


class Communicator:
    """One rank's end of a group, from `mpi`, `threads`, `nccl` or `copy_nccl`.

    All its ranks compile and run the same programs in the same order. A rank that waits for
    another for longer than `timeout` seconds raises `Error`. After a run has failed on any rank,
    the communicator cannot be used again.
    """

    rank: int
    size: int

    def __init__(self, _handle: int | None) -> None:
        """Internal: use `mpi` or `threads`."""
        self._handle = ctypes.c_void_p(_handle)
        destroy_with(self, library.sphere_communicator_destroy, self._handle)
        self.rank = library.sphere_communicator_rank(self._handle)
        self.size = library.sphere_communicator_size(self._handle)

    @staticmethod
    def mpi(comm: Any = None, *, timeout: float = 600) -> "Communicator":
        """Joins the ranks of `comm`, a communicator of mpi4py, all of which must call.

        By default it joins those that `mpirun` started, and needs no mpi4py.
        """
        address = None
        if comm is not None:
            mpi = sys.modules.get("mpi4py.MPI")
            if mpi is None or not isinstance(comm, mpi.Intracomm):
                raise Error(f"expected an intracommunicator of mpi4py, but got {comm!r}")
            address = mpi._handleof(comm)
        handle = ctypes.c_void_p()
        check(library.sphere_communicator_create_mpi(address, timeout, ctypes.byref(handle)))
        return Communicator(handle.value)

    @staticmethod
    def threads(size: int, *, timeout: float = 600) -> "list[Communicator]":
        """The ends of `size` ranks in this process, each for a thread of its own."""
        # The library refuses a size past its limit, which is far below this one.
        size = min(size, 1 << 16)
        handles = (ctypes.c_void_p * max(size, 1))()
        check(library.sphere_communicator_create_threads(max(size, 0), timeout, handles))
        return [Communicator(handle) for handle in handles]

    @staticmethod
    def create_nccl_id() -> bytes:
        """One rank makes this, and hands it to the others for `nccl`."""
        made = NcclId()
        check(library.sphere_nccl_create_id(made))
        return bytes(made)

    @staticmethod
    def nccl(
        nccl_id: bytes, rank: int, size: int, *, device: int | None = None, timeout: float = 600
    ) -> "Communicator":
        """Joins GPUs without MPI. All ranks must call."""
        if not isinstance(nccl_id, bytes) or len(nccl_id) != _NCCL_ID_BYTES:
            raise Error(f"expected the {_NCCL_ID_BYTES} bytes of an NCCL id")
        handle = ctypes.c_void_p()
        place = (NcclId.from_buffer_copy(nccl_id), rank, size, -1 if device is None else device)
        check(library.sphere_communicator_create_nccl(*place, timeout, ctypes.byref(handle)))
        return Communicator(handle.value)

    @staticmethod
    def copy_nccl(address: int, *, timeout: float = 600) -> "Communicator":
        """Joins the ranks of the `ncclComm_t` at `address`, all of which must call."""
        handle = ctypes.c_void_p()
        check(library.sphere_communicator_copy_nccl(address, timeout, ctypes.byref(handle)))
        return Communicator(handle.value)

    @property
    def bytes_sent(self) -> int:
        """What this rank has handed to the transport in all runs so far."""
        return int(library.sphere_communicator_bytes_sent(self._handle))

    def abort(self, reason: str) -> None:
        """Makes the other ranks' calls fail with `reason`, instead of waiting for this one."""
        library.sphere_communicator_abort(self._handle, reason.encode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Communicator cannot be copied or pickled")
