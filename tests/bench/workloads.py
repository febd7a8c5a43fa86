"""The measurements. Each takes a system that has not started, and is the same for every system."""
import math
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import BufferedIOBase

import machine
from harness import SHARED, Failure, Span, until
from systems.node import COORDINATOR, WORKER
from systems.system import System
from systems.troupe import CLIENT

Figures = dict[str, float]

LINE_BYTES = 100
LOG_HEADER_BYTES = 1 << 20  # Room for a system's own words around a job's output.
WARM_BYTES = 1 << 30


@dataclass(frozen=True)
class Sizes:
    jobs: int  # In a burst.
    wide_jobs: int  # In a burst with a slot for each job.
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
        span, first_instruction = run_stamped(run, f"stamp{sample}")
        started.append(first_instruction - span.began)
        known.append(span.seconds)
    return {"start_p50_ms": percentile(started, 50) * 1e3, "start_p99_ms": percentile(started, 99) * 1e3,
            "result_p50_ms": percentile(known, 50) * 1e3}


def run_stamped(run: Callable[[str], Span], file_name: str) -> tuple[Span, float]:
    """Also gives the time at which the job read the clock."""
    stamp = SHARED / file_name
    span = run(f"date +%s%N > {stamp}")
    return span, int(stamp.read_text()) / 1e9


def failover(system: System, sizes: Sizes) -> Figures:
    warm_up(system)
    killed = system.kill_leader()
    _, first_instruction = run_stamped(system.run, "stamp")
    return {"running_ms": (first_instruction - killed) * 1e3}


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
    figures = tally(system, "pss_mib", pss_by_process())
    figures |= {"server_pss_mib": machine.memory_mib([system.server_pid]),
                "rss_mib": machine.memory_mib(own_processes(), "Rss")}
    figures |= tally(system, "cpu_percent", cpu_percent_by_process(sizes.idle_s))
    system.run("true", sizes.jobs)
    time.sleep(sizes.idle_s)
    return figures | tally(system, "pss_after_burst_mib", pss_by_process())


def pss_by_process() -> dict[int, float]:
    return {pid: machine.memory_mib([pid]) for pid in own_processes()}


def cpu_percent_by_process(seconds: float) -> dict[int, float]:
    before = machine.cpu_seconds(own_processes())
    time.sleep(seconds)
    after = machine.cpu_seconds(own_processes())
    return {pid: (used - before.get(pid, 0)) / seconds * 100 for pid, used in after.items()}


def tally(system: System, figure: str, by_process: dict[int, float]) -> Figures:
    """The whole system's sum and, if it has nodes of both roles, that of the highest node in each."""
    figures = {figure: sum(by_process.values())}
    for role, nodes in processes_by_role(system, by_process).items():
        figures[f"{role}_{figure}"] = max(sum(by_process[pid] for pid in node) for node in nodes)
    return figures


def processes_by_role(system: System, pids: Iterable[int]) -> dict[str, list[list[int]]]:
    """A list for each node, whose processes are those that run its copies of the programs."""
    if len(system.nodes) < 2:
        return {}
    found: dict[str, list[list[int]]] = {COORDINATOR: [], WORKER: []}
    unclaimed = set(pids)
    for node in system.nodes:
        own = [pid for pid in unclaimed if machine.runs_any(pid, node.programs.values())]
        found[node.role].append(own)
        unclaimed -= set(own)
    if strays := [name for pid, name in machine.processes().items() if pid in unclaimed]:
        raise Failure(f"cannot tell which node runs {', '.join(strays)}")
    return found


def running_jobs(system: System, sizes: Sizes) -> Figures:
    system.start()
    time.sleep(sizes.idle_s)
    before = pss_by_process()

    system.launch("exec sleep 86400", sizes.running)
    until(lambda: list(machine.processes().values()).count("sleep") == sizes.running, every_s=0.2)
    time.sleep(sizes.idle_s / 2)
    after = pss_by_process()
    return {"pss_mib_per_job": (sum(after.values()) - sum(before.values())) / sizes.running,
            "processes_per_job": (len(after) - len(before)) / sizes.running}


def own_processes() -> list[int]:
    """The system's: all but the benchmark's client and the jobs' own."""
    return [pid for pid, name in machine.processes().items() if name not in (CLIENT, "sleep")]


def warm_up(system: System) -> None:
    system.start()
    system.run("true")
    time.sleep(1)
