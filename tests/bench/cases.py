"""Each workload's cases: what is measured, on which systems, set up how."""
from collections.abc import Callable
from dataclasses import dataclass, replace

import workloads
from systems.system import System
from workloads import Figures, Sizes

TROUPES = ("troupe", "troupe-cluster")
NOMADS = ("nomad", "nomad-cluster")
PEERS = (*NOMADS, "buildbot")
SERVERS = (*TROUPES, *PEERS)
EVERY_SYSTEM = (*TROUPES, "bare", *PEERS)


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    title: str
    measure: Callable[[System, Sizes], Figures]
    systems: tuple[str, ...]
    repeats: int = 3  # By default. One is enough where a trial takes many samples, or lets a level settle.
    resize: Callable[[Sizes], Sizes] = lambda sizes: sizes
    shell: str | None = "sh"
    own_programs: bool = False  # Each node runs its own copies, which only matters to memory.
    once: tuple[str, ...] = ()  # Systems that by default get one trial: they are slow, and no target turns on them.

    def repeats_on(self, system: str) -> int:
        return 1 if system in self.once else self.repeats


def widen(sizes: Sizes) -> Sizes:
    return replace(sizes, jobs=sizes.wide_jobs, slots=sizes.wide_jobs)


CASES = {case.name: case for case in [
    Case("burst", "burst", "burst, one run", workloads.burst_together, EVERY_SYSTEM, once=PEERS),
    Case("burst_separate", "burst", "burst, separate runs", workloads.burst_separately, SERVERS, once=PEERS),
    Case("burst_bash", "burst", "burst, one run, default shell (bash)", workloads.burst_together, ("troupe",),
         shell=None),
    # With few slots Nomad mostly waits for its clients to report, which understates what it can do.
    Case("burst_wide", "burst", "burst, one run, a slot for each job", workloads.burst_together, NOMADS,
         resize=widen, once=("nomad",)),
    Case("burst_separate_wide", "burst", "burst, separate runs, a slot for each job", workloads.burst_separately,
         NOMADS, resize=widen, once=("nomad",)),
    Case("latency", "latency", "latency, API", workloads.latency_by_api, EVERY_SYSTEM, repeats=1),
    Case("latency_cli", "latency", "latency, command line", workloads.latency_by_cli, (*TROUPES, "nomad"), repeats=1),
    Case("failover", "failover", "failover", workloads.failover, ("troupe-cluster", "nomad-cluster"), repeats=5),
    Case("logs", "logs", "logs", workloads.logs, EVERY_SYSTEM, once=("buildbot",)),
    Case("cold_start", "footprint", "cold start", workloads.cold_start, ("troupe", "nomad", "buildbot"),
         once=("nomad",)),
    Case("idle", "footprint", "idle", workloads.idle, SERVERS, repeats=1, own_programs=True),
    Case("running", "footprint", "running jobs", workloads.running_jobs, SERVERS, repeats=1, own_programs=True,
         resize=lambda sizes: replace(sizes, slots=sizes.running)),
]}

WORKLOADS = tuple(dict.fromkeys(case.workload for case in CASES.values()))
