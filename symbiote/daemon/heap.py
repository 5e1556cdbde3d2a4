"""Has glibc give freed memory back, which by default it keeps once for each thread that has used it."""

import sys
from collections.abc import Callable
from functools import cache

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8


def keep_heap_small() -> None:
    """The memory index writes on new threads at each commit, and every one would keep its buffers."""
    if mallopt := _glibc("mallopt"):
        mallopt(ARENA_MAX, 1)
        mallopt(MMAP_THRESHOLD, 512 << 10)  # Above asyncio's read buffer, and below the index's pages.
        mallopt(TRIM_THRESHOLD, 2 << 20)


async def trim_heap() -> None:
    """A chore. By itself, glibc gives back only what is free at the heap's end."""
    if malloc_trim := _glibc("malloc_trim"):
        malloc_trim(0)


@cache
def _glibc(name: str) -> Callable[..., int] | None:
    """musl has neither function, and needs none."""
    if sys.platform != "linux":
        return None
    import ctypes

    return getattr(ctypes.CDLL(None), name, None)
