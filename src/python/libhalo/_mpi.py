"""libhalo_mpi, for communicators of mpi4py."""

from __future__ import annotations

from typing import Any

from ._library import CData, ffi, load, string
from .errors import UnsupportedError

ffi.cdef("int MPI_Get_library_version(char *version, int *length);")
_LONGEST_VERSION = 1 << 16  # more than MPI_MAX_LIBRARY_VERSION_STRING in any MPI


def context_creator(comm: Any) -> tuple[CData, int]:
    """The function that creates a context, and `comm` as it takes it."""
    from mpi4py import MPI

    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    library = load("halo_mpi")
    version = ffi.new("char[]", _LONGEST_VERSION)
    library.MPI_Get_library_version(version, ffi.new("int *"))
    ours, theirs = string(version), MPI.Get_library_version().rstrip("\0")
    if ours != theirs:
        raise UnsupportedError(f"libhalo was built with {ours!r}, but mpi4py uses {theirs!r}")
    return library.halo_mpi_context_create_f, comm.py2f()
