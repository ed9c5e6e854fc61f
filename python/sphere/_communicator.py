"""The object through which the ranks of a mesh exchange messages."""

import ctypes
import sys
from typing import Any, NoReturn

from sphere._library import Error, NcclId, check, destroy_with, library

_NCCL_ID_BYTES = ctypes.sizeof(NcclId)


class Communicator:
    """One rank's connection to the other ranks that run a sharded graph with it.

    Make one with `mpi`, `threads`, `nccl` or `copy_nccl`, and pass it to `compile` or `Trainer`.
    All the ranks must then compile and run the same programs in the same order.

    Each of those methods takes a `timeout` in seconds. A rank that waits longer than that for
    another raises `Error`. After a run has failed on any rank, the communicator cannot be used
    again. It cannot be copied or pickled.

    Attributes:
        rank: The number of this rank, from 0 to `size - 1`.
        size: The number of ranks.
    """

    rank: int
    size: int

    def __init__(self, _handle: int | None) -> None:
        """Internal. Call `mpi`, `threads`, `nccl` or `copy_nccl` instead."""
        self._handle = ctypes.c_void_p(_handle)
        destroy_with(self, library.sphere_communicator_destroy, self._handle)
        self.rank = library.sphere_communicator_rank(self._handle)
        self.size = library.sphere_communicator_size(self._handle)

    @staticmethod
    def mpi(comm: Any = None, *, timeout: float = 600) -> "Communicator":
        """Connects processes through MPI. All of them must make this call.

        Sphere uses the library that the process has loaded, or else the one that suits its
        launcher: Open MPI, or one with the ABI of MPICH. If you started MPI below
        `MPI_THREAD_SERIALIZED`, only the thread that did so may use the communicator.

        Args:
            comm: An intracommunicator of mpi4py, of which sphere uses a copy. By default the ranks
                are all the processes that `mpirun` started, and mpi4py is not needed.
            timeout: How many seconds a rank may wait for another.

        Returns:
            This process's communicator.

        Raises:
            Error: If `comm` is something else, or the MPI library cannot be loaded.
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
        """Connects ranks that are threads of this process, for which no MPI is needed.

        You start the threads yourself, and give each one of the communicators.

        Args:
            size: The number of ranks, from 1 to 1024.
            timeout: How many seconds a rank may wait for another.

        Returns:
            One communicator for each rank, in the order of the ranks.
        """
        # The cap only keeps the array small. The library's own limit is far below it, so the
        # library still refuses a size that is too large.
        size = min(size, 1 << 16)
        handles = (ctypes.c_void_p * max(size, 1))()
        check(library.sphere_communicator_create_threads(max(size, 0), timeout, handles))
        return [Communicator(handle) for handle in handles]

    @staticmethod
    def create_nccl_id() -> bytes:
        """Returns a new id for `nccl`. One rank makes it, and you pass it on to all the others."""
        made = NcclId()
        check(library.sphere_nccl_create_id(made))
        return bytes(made)

    @staticmethod
    def nccl(
        nccl_id: bytes, rank: int, size: int, *, device: int | None = None, timeout: float = 600
    ) -> "Communicator":
        """Connects GPUs through NCCL alone, for a host without MPI. All ranks must make this call.

        Args:
            nccl_id: The bytes that one of the ranks got from `create_nccl_id`.
            rank: The number of this rank, from 0 to `size - 1`.
            size: The number of ranks.
            device: The number of this rank's GPU. By default it is chosen as in `compile`.
            timeout: How many seconds a rank may wait for another.

        Returns:
            This rank's communicator. With it, a rank that fails cannot tell the others why, so they
            get an error of NCCL, or reach the time-out.
        """
        if not isinstance(nccl_id, bytes) or len(nccl_id) != _NCCL_ID_BYTES:
            raise Error(
                f"expected the {_NCCL_ID_BYTES} bytes of an NCCL id, as create_nccl_id returns them"
            )
        handle = ctypes.c_void_p()
        place = (NcclId.from_buffer_copy(nccl_id), rank, size, -1 if device is None else device)
        check(library.sphere_communicator_create_nccl(*place, timeout, ctypes.byref(handle)))
        return Communicator(handle.value)

    @staticmethod
    def copy_nccl(address: int, *, timeout: float = 600) -> "Communicator":
        """Connects the ranks of an NCCL communicator that the host already has.

        All of those ranks must make this call. Sphere works on a copy of the NCCL communicator.

        Args:
            address: The host's `ncclComm_t`, which is a pointer, as an integer.
            timeout: How many seconds a rank may wait for another.

        Returns:
            This rank's communicator.
        """
        handle = ctypes.c_void_p()
        check(library.sphere_communicator_copy_nccl(address, timeout, ctypes.byref(handle)))
        return Communicator(handle.value)

    @property
    def bytes_sent(self) -> int:
        """The number of bytes that this rank has sent in all runs so far."""
        return int(library.sphere_communicator_bytes_sent(self._handle))

    def abort(self, reason: str) -> None:
        """Makes the calls of the other ranks fail, so that they do not wait for this one.

        Call it when your own code fails on this rank, and so cannot make its next call of sphere.

        Args:
            reason: The text that the errors on the other ranks will quote.
        """
        library.sphere_communicator_abort(self._handle, reason.encode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Communicator cannot be copied or pickled")
