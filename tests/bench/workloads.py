"""The measurements. Each takes a system that has not started, and is the same for every system."""
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedIOBase

import machine
from harness import SHARED, Failure, Span, until
from systems.system import System
from systems.troupe import CLIENT

Figures = dict[str, float]

LINE_BYTES = 100
LOG_HEADER_BYTES = 1 << 20  # Room for a system's own words around a job's output.
WARM_BYTES = 1 << 30


@dataclass(frozen=True)
class Sizes:
    jobs: int  # In a burst.
    slots: int
    samples: int
    megabytes: int
    running: int
    idle_s: float


def burst_together(system: System, sizes: Sizes) -> Figures:
    return burst(system, system.run, sizes.jobs)


def burst_separately(system: System, sizes: Sizes) -> Figures:
    return burst(system, system.run_separately, sizes.jobs)


def burst(system: System, run: Callable[[str, int], Span], jobs: int) -> Figures:
    warm_up(system)
    machine.warm_free_memory(WARM_BYTES)
    busy = machine.busy_seconds()
    span = run("true", jobs)
    return {"jobs_per_s": jobs / span.seconds, "cpu_ms_per_job": (machine.busy_seconds() - busy) / jobs * 1e3}


def latency_by_api(system: System, sizes: Sizes) -> Figures:
    return latency(system, system.run, sizes.samples)


def latency_by_cli(system: System, sizes: Sizes) -> Figures:
    return latency(system, system.run_by_cli, sizes.samples)


def latency(system: System, run: Callable[[str], Span], samples: int) -> Figures:
    warm_up(system)
    run("date")
    started, known = [], []
    for sample in range(samples):
        time.sleep(0.1 + sample * 0.618 % 1)  # Spreads the samples over the period of a system's one-second timers.
        stamp = SHARED / f"stamp{sample}"
        span = run(f"date +%s%N > {stamp}")
        started.append(int(stamp.read_text()) / 1e9 - span.began)
        known.append(span.seconds)
    return {"start_p50_ms": percentile(started, 50) * 1e3, "start_p99_ms": percentile(started, 99) * 1e3,
            "result_p50_ms": percentile(known, 50) * 1e3}


def percentile(values: list[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def logs(system: System, sizes: Sizes) -> Figures:
    lines = write_lines(sizes.megabytes)
    buffer = bytearray(b"\n") * (len(lines) + LOG_HEADER_BYTES)  # Filled, so that its pages are there.
    warm_up(system)
    machine.warm_free_memory(max(WARM_BYTES, 5 * len(lines)))

    began = time.monotonic()
    with system.run_with_log(f"cat {SHARED}/lines", sizes.megabytes) as log:
        stored = time.monotonic()
        size = read_into(buffer, log)
        ended = time.monotonic()
    return {"mb_per_s": sizes.megabytes / (ended - began), "job_ms": (stored - began) * 1e3,
            "read_ms": (ended - stored) * 1e3, "lines_lost": count_lost(lines, bytes(buffer[:size]))}


def write_lines(megabytes: int) -> bytes:
    """Numbered lines, made beforehand so that the job that prints them costs next to nothing."""
    lines = b"".join(b"%0*d\n" % (LINE_BYTES - 1, n) for n in range(megabytes * 10**6 // LINE_BYTES))
    with open(SHARED / "lines", "wb") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(lines)
        file.flush()
        os.fdatasync(file)
    return lines


def read_into(buffer: bytearray, log: BufferedIOBase) -> int:
    size = 0
    while count := log.readinto(memoryview(buffer)[size:]):
        size += count
    if size == len(buffer):
        raise Failure("the log is longer than what the job printed")
    return size


def count_lost(lines: bytes, log: bytes) -> int:
    if lines in log:
        return 0
    lost = len(set(lines.splitlines()) - set(log.splitlines()))
    if lost == 0:
        raise Failure("the log has lines repeated or out of order")
    return lost


def cold_start(system: System, sizes: Sizes) -> Figures:
    machine.warm_free_memory(WARM_BYTES)
    return {"accepted_ms": system.start() * 1e3}


def idle(system: System, sizes: Sizes) -> Figures:
    system.start()
    time.sleep(sizes.idle_s)
    figures = {"pss_mib": machine.memory_mib(own_processes()),
               "server_pss_mib": machine.memory_mib([system.server_pid]),
               "rss_mib": machine.memory_mib(own_processes(), "Rss"),
               "cpu_percent": cpu_share(sizes.idle_s) * 100}
    system.run("true", sizes.jobs)
    time.sleep(sizes.idle_s)
    return figures | {"pss_after_burst_mib": machine.memory_mib(own_processes())}


def cpu_share(seconds: float) -> float:
    before = machine.cpu_seconds(own_processes())
    time.sleep(seconds)
    after = machine.cpu_seconds(own_processes())
    return sum(used - before.get(pid, 0) for pid, used in after.items()) / seconds


def running_jobs(system: System, sizes: Sizes) -> Figures:
    system.start()
    time.sleep(sizes.idle_s)
    before = own_processes()
    idle_mib = machine.memory_mib(before)

    system.launch("exec sleep 86400", sizes.running)
    until(lambda: list(machine.processes().values()).count("sleep") == sizes.running, every_s=0.2)
    time.sleep(sizes.idle_s / 2)
    after = own_processes()
    return {"pss_mib_per_job": (machine.memory_mib(after) - idle_mib) / sizes.running,
            "processes_per_job": (len(after) - len(before)) / sizes.running}


def own_processes() -> list[int]:
    """The system's: all but the benchmark's client and the jobs' own."""
    return [pid for pid, name in machine.processes().items() if name not in (CLIENT, "sleep")]


def warm_up(system: System) -> None:
    system.start()
    system.run("true")
    time.sleep(1)
