"""What the kernel says of the machine and of a trial's processes."""
import mmap
import os
import platform
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def describe(directory: Path) -> dict[str, str]:
    """The hardware, and the file system that holds `directory`."""
    file_systems = subprocess.check_output(["findmnt", "-n", "-o", "FSTYPE", "--target", directory], text=True)
    return {
        "processor": fields("/proc/cpuinfo").get("model name", platform.machine()),
        "cores": str(len(os.sched_getaffinity(0))),
        "memory": f"{mebibytes(fields('/proc/meminfo')['MemTotal']) / 1024:.1f} GiB",
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "kernel": platform.release(),
        "file_system": file_systems.split()[-1],
        "load_at_start": f"{os.getloadavg()[0]:.2f}",
    }


def fields(file: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in Path(file).read_text().splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def mebibytes(field: str) -> float:
    return int(field.removesuffix(" kB")) / 1024


def processes() -> dict[int, str]:
    """The command name of each live process of the trial, other than the script."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            status = fields(f"{entry}/status")
            if entry.name != "1" and not status["State"].startswith("Z"):
                found[int(entry.name)] = status["Name"]
    return found


def children(parent: int) -> list[int]:
    found = []
    for pid in processes():
        with suppress(FileNotFoundError, ProcessLookupError):
            if int(fields(f"/proc/{pid}/status")["PPid"]) == parent:
                found.append(pid)
    return found


def runs_any(pid: int, programs: Iterable[str]) -> bool:
    """By inode, since a process may see other mounts."""
    try:
        return any(os.path.samefile(f"/proc/{pid}/exe", program) for program in programs)
    except (FileNotFoundError, ProcessLookupError):
        return False


def memory_mib(pids: Iterable[int], kind: str = "Pss") -> float:
    total = 0.0
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            total += mebibytes(fields(f"/proc/{pid}/smaps_rollup")[kind])
    return total


def cpu_seconds(pids: Iterable[int]) -> dict[int, float]:
    """By each process's CPU clock, since /proc counts in ticks of 10 ms."""
    used = {}
    for pid in pids:
        with suppress(OSError):
            used[pid] = time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) gives.
    return used


def busy_seconds() -> float:
    """Of all the machine's cores."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def warm_free_memory(size_bytes: int) -> None:
    """A virtual machine's first touch of a page is slow. The pages touched here are the next to be handed out."""
    mmap.mmap(-1, size_bytes, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def unroutable_packets() -> int:
    """Attempts to reach an IPv4 address outside the namespace."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])
