"""Keeps the C library from holding on to memory that the orchestrator has freed.

glibc gives threads heaps of their own, and leaves each as large as it has ever been. With a new
thread for every cycle and a pool of them for the dashboard, every heap comes to hold the peak of
the largest page. Other C libraries do not do that, and lack these functions.
"""

import ctypes
import gc

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")
_M_TRIM_THRESHOLD = -1
_M_ARENA_MAX = -8


def limit_heaps() -> None:
    """Lets threads share the heaps that exist, and has each shrink when its end is free."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)
        _libc.mallopt(_M_TRIM_THRESHOLD, 128 * 1024)  # The default, which otherwise keeps rising.


def release_free_memory() -> None:
    """Frees what a cycle left in loops of references, and gives back the heaps' free pages."""
    gc.collect()
    if _IS_GLIBC:
        _libc.malloc_trim(0)
