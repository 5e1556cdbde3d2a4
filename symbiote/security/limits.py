"""What a command may use, and the system calls that it may not make."""

import errno
import os
import platform
import struct
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

MEMORY = 4 << 30
PROCESSES = 512
THREADS = 4096
FILE_SIZE = 8 << 30
TMP_SIZE = 1 << 30
CODE_TMP_SIZE = 64 << 20

# The audit number, then ioctl, unshare, clone, and the three calls of the kernel's keyring.
_CALLS = {"x86_64": (0xC000003E, 16, 272, 56, (248, 249, 250)), "aarch64": (0xC00000B7, 29, 97, 220, (217, 218, 219))}
_LOAD, _EQUAL, _AT_LEAST, _HAS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CLONE3, _X32, _NEW_USER, _TIOCSTI = 435, 0x40000000, 0x10000000, 0x5412


def system_call_filter() -> bytes:
    """A seccomp program against the keyring, typing into a terminal and user namespaces. Empty on other processors."""
    if platform.machine() not in _CALLS:
        return b""
    audit, ioctl, unshare, clone, keyring = _CALLS[platform.machine()]
    allow = (_RETURN, 0, 0, 0x7FFF0000)
    refuse, absent = ((_RETURN, 0, 0, 0x50000 | code) for code in (errno.EPERM, errno.ENOSYS))
    program = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, audit), absent, (_LOAD, 0, 0, 0), (_AT_LEAST, 0, 1, _X32), absent]
    # A filter cannot read the flags of clone3. Told that it is absent, the C library uses clone.
    for call in (*keyring, _CLONE3):
        program += [(_EQUAL, 0, 1, call), absent]
    checks = (ioctl, 24, _EQUAL, _TIOCSTI), (unshare, 16, _HAS, _NEW_USER), (clone, 16, _HAS, _NEW_USER)
    for call, argument, test, value in checks:
        program += [(_EQUAL, 0, 4, call), (_LOAD, 0, 0, argument), (test, 0, 1, value), refuse, allow]
    return b"".join(struct.pack("HBBI", *step) for step in (*program, allow))


def excess(leader: int, memory: int | None = None, processes: int | None = None) -> str | None:
    """The limit that a process tree has passed. Linux itself limits memory per process, and not root's forks."""
    memory, processes = memory or MEMORY, processes or PROCESSES
    children: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append((int(name), int(fields[17])))
    tree = [(leader, 1)]
    for process, _ in tree:
        tree += children.pop(process, [])
    if len(tree) > processes or sum(threads for _, threads in tree) > THREADS:
        return f"it passed the limit of {processes} processes or {THREADS} threads"
    # Resident sizes are quick to read, but count a page once for each process that shares it.
    measures = ("status", (b"RssAnon:", b"RssShmem:")), ("smaps_rollup", (b"Pss:",))
    if all(sum(_memory(process, *measure) for process, _ in tree) > memory for measure in measures):
        return f"it passed the limit of {memory >> 20} MB of memory"
    return None


def _memory(process: int, file: str, names: tuple[bytes, ...]) -> int:
    try:
        lines = Path(f"/proc/{process}/{file}").read_bytes().split(b"\n")
    except PermissionError:
        return _memory(process, "status", (b"VmRSS:",)) if file != "status" else 0
    except OSError:
        return 0
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith(names))
