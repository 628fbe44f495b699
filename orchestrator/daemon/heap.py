"""Gives freed memory back to the system."""

import ctypes

# Only glibc has it, and only glibc needs it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_free_memory() -> None:
    """Shrinks the process by the pages that are free.

    glibc has a heap for each of many threads, and by itself keeps each at its largest. With a new
    thread for every cycle and a pool of them for the dashboard, those peaks add up.
    """
    if _malloc_trim:
        _malloc_trim(0)
