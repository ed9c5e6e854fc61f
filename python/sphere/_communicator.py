"""How ranks talk."""

import ctypes
import sys
from typing import Any, NoReturn

from sphere._library import Error, check, destroy_with, library


class Communicator:
    """One rank's end of a group, from `mpi` or `threads`.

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

    @property
    def bytes_sent(self) -> int:
        """What this rank has handed to the transport in all runs so far."""
        return int(library.sphere_communicator_bytes_sent(self._handle))

    def abort(self, reason: str) -> None:
        """Makes the other ranks' calls fail with `reason`, instead of waiting for this one."""
        library.sphere_communicator_abort(self._handle, reason.encode(errors="replace"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sphere.Communicator cannot be copied or pickled")
