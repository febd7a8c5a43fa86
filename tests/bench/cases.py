"""Each workload's cases: what is measured, on which systems, set up how."""
from collections.abc import Callable
from dataclasses import dataclass

import workloads
from systems.system import System
from workloads import Figures, Sizes

PEERS = ("nomad", "buildbot")
SERVERS = ("troupe", *PEERS)
EVERY_SYSTEM = ("troupe", "bare", *PEERS)


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    title: str
    measure: Callable[[System, Sizes], Figures]
    systems: tuple[str, ...]
    repeats: int = 3  # By default. One is enough where a trial takes many samples, or lets a level settle.
    slots: Callable[[Sizes], int] = lambda sizes: sizes.slots
    shell: str | None = "sh"


CASES = {case.name: case for case in [
    Case("burst", "burst", "burst, one run", workloads.burst_together, EVERY_SYSTEM),
    Case("burst_separate", "burst", "burst, separate runs", workloads.burst_separately, SERVERS),
    Case("burst_bash", "burst", "burst, one run, default shell (bash)", workloads.burst_together, ("troupe",),
         shell=None),
    # With few slots Nomad mostly waits for its client to report, which understates what it can do.
    Case("burst_wide", "burst", "burst, one run, a slot for each job", workloads.burst_together, ("nomad",),
         slots=lambda sizes: sizes.jobs),
    Case("burst_separate_wide", "burst", "burst, separate runs, a slot for each job", workloads.burst_separately,
         ("nomad",), slots=lambda sizes: sizes.jobs),
    Case("latency", "latency", "latency, API", workloads.latency_by_api, EVERY_SYSTEM, repeats=1),
    Case("latency_cli", "latency", "latency, command line", workloads.latency_by_cli, ("troupe", "nomad"), repeats=1),
    Case("logs", "logs", "logs", workloads.logs, EVERY_SYSTEM),
    Case("cold_start", "footprint", "cold start", workloads.cold_start, SERVERS),
    Case("idle", "footprint", "idle", workloads.idle, SERVERS, repeats=1),
    Case("running", "footprint", "running jobs", workloads.running_jobs, SERVERS, repeats=1,
         slots=lambda sizes: sizes.running),
]}

WORKLOADS = tuple(dict.fromkeys(case.workload for case in CASES.values()))
