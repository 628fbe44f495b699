"""Keeps the C library from holding on to memory that the orchestrator has freed.

glibc gives threads heaps of their own, and leaves each as large as it has ever been. With a new
thread for every cycle and a pool of them for the dashboard, every heap comes to hold the peak of
the largest page. Other C libraries do not do that, and lack these functions.
"""

import ctypes
import gc
import itertools

from orchestrator.caches import empty_caches

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "malloc_trim")
_M_TRIM_THRESHOLD = -1
_M_ARENA_MAX = -8
_CYCLES_BETWEEN_EMPTYINGS = 50
_cycles = itertools.count(1)


def limit_heaps() -> None:
    """Lets threads share the heaps that exist, and has each shrink when its end is free."""
    if _IS_GLIBC:
        _libc.mallopt(_M_ARENA_MAX, 1)
        _libc.mallopt(_M_TRIM_THRESHOLD, 128 * 1024)  # The default, which otherwise keeps rising.


def release_free_memory() -> None:
    """Gives back the free pages in the middle of the heaps. It is called after each cycle.

    What a cache gains cycle by cycle lies scattered over the heaps, where each piece keeps a whole
    page. So the caches are emptied now and then, and fill again with what is in use, side by side.
    """
    if next(_cycles) % _CYCLES_BETWEEN_EMPTYINGS == 0:
        empty_caches()
        gc.collect()
    if _IS_GLIBC:
        _libc.malloc_trim(0)
