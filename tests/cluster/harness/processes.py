"""The processes that descend from this one. No other is ever listed, and so no other is ever signalled."""

import contextlib
import ctypes
import os
import signal
from collections import defaultdict
from pathlib import Path

from .patience import wait_until

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Keeps a process that detaches, as the keeper does, among the descendants."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def _read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def arguments(pid: int) -> list[str]:
    return _read(pid, "cmdline").split("\0")[:-1]


def peak_memory_bytes(pid: int) -> int:
    return int(_read(pid, "status").partition("VmHWM:")[2].split()[0]) * 1024


def children() -> dict[int, list[int]]:
    """The living children of each process."""
    found = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if stat := _read(pid, "stat"):
            state, parent = stat.rpartition(")")[2].split()[:2]
            if state not in "ZX":
                found[int(parent)].append(pid)
    return found


def descendants() -> list[int]:
    """Parents come before their children."""
    table = children()
    found = list(table[os.getpid()])
    for pid in found:
        found.extend(table[pid])
    return found


def running(*command: str) -> list[int]:
    """The descendants whose command line begins with these words."""
    return [pid for pid in descendants() if tuple(arguments(pid)[:len(command)]) == command]


def kill_descendants() -> None:
    def none_left() -> bool:
        left = descendants()
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not left

    wait_until(none_left, "every process of the test has ended")
