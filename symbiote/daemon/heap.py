"""Has glibc give freed memory back, which by default it keeps once for each thread that has used it."""

import sys

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8


def keep_heap_small() -> None:
    """The memory index writes on new threads at each commit, and every one would keep its buffers."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none, and needs none.
            mallopt(ARENA_MAX, 1)
            mallopt(MMAP_THRESHOLD, 512 << 10)  # Above asyncio's read buffer, and below the index's pages.
            mallopt(TRIM_THRESHOLD, 2 << 20)
