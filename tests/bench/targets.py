"""What Troupe is to reach, as one node and as a cluster, mostly as ratios to other systems in the same run."""
from dataclasses import dataclass, replace

from results import Results


@dataclass(frozen=True)
class Target:
    """Troupe's figure in a case, divided by the rival's if there is one. With no bound it is only reported."""

    title: str
    case: str
    figure: str
    rival: str | None = None
    rival_cases: tuple[str, ...] = ()  # The rival's highest figure in these counts. By default, the same case.
    at_least: float | None = None
    at_most: float | None = None
    system: str = "troupe"

    def value(self, results: Results) -> float | None:
        own = results.value(self.case, self.figure, self.system)
        if own is None or self.rival is None:
            return own
        figures = [results.value(case, self.figure, self.rival) for case in self.rival_cases or [self.case]]
        measured = [figure for figure in figures if figure is not None]
        return own / max(measured) if len(measured) == len(figures) else None

    def verdict(self, results: Results) -> str:
        value = self.value(results)
        if value is None:
            return "not measured"
        if self.at_least is not None:
            return "met" if value >= self.at_least else "missed"
        if self.at_most is not None:
            return "met" if value <= self.at_most else "missed"
        return "no target"


NOMAD_BURSTS = ("burst", "burst_separate", "burst_wide", "burst_separate_wide")

ONE_NODE = [
    Target("burst, one run / bare machine", "burst", "jobs_per_s", "bare", at_least=1 / 2),
    Target("burst, separate runs / bare machine", "burst_separate", "jobs_per_s", "bare", ("burst",), at_least=1 / 2),
    Target("burst, bash / bare machine's sh", "burst_bash", "jobs_per_s", "bare", ("burst",)),
    Target("burst, one run / Nomad's best", "burst", "jobs_per_s", "nomad", NOMAD_BURSTS),
    Target("latency p50, gRPC / bare machine", "latency", "start_p50_ms", "bare", at_most=3),
    Target("latency p50, command line / Nomad's API", "latency_cli", "start_p50_ms", "nomad", ("latency",),
           at_most=1 / 3),
    Target("logs / Nomad", "logs", "mb_per_s", "nomad", at_least=2),
    Target("log lines lost", "logs", "lines_lost", at_most=0),
    Target("cold start / Buildbot", "cold_start", "accepted_ms", "buildbot", at_most=1 / 5),
    Target("idle PSS, MiB", "idle", "pss_mib", at_most=33),
    Target("idle CPU, % of a core", "idle", "cpu_percent", at_most=0.5),
    Target("PSS per running job, MiB", "running", "pss_mib_per_job", at_most=0.25),
]

CLUSTER = [
    Target("burst, one run / Nomad cluster's best", "burst", "jobs_per_s", "nomad-cluster", NOMAD_BURSTS, at_least=20),
    Target("burst, separate runs / Nomad cluster's best", "burst_separate", "jobs_per_s", "nomad-cluster", NOMAD_BURSTS,
           at_least=20),
    Target("latency p50, gRPC / bare machine", "latency", "start_p50_ms", "bare", at_most=5),
    Target("latency p50, command line / Nomad cluster's API", "latency_cli", "start_p50_ms", "nomad-cluster",
           ("latency",), at_most=1 / 3),
    Target("failover / Nomad cluster", "failover", "running_ms", "nomad-cluster", at_most=1 / 3),
    Target("logs / Nomad cluster", "logs", "mb_per_s", "nomad-cluster", at_least=1),
    Target("log lines lost", "logs", "lines_lost", at_most=0),
    Target("worker's idle PSS, MiB", "idle", "worker_pss_mib", at_most=22),
    Target("worker's PSS after a burst, MiB", "idle", "worker_pss_after_burst_mib"),
    Target("coordinator's idle PSS, MiB", "idle", "coordinator_pss_mib", at_most=50),
    Target("coordinator's PSS after a burst, MiB", "idle", "coordinator_pss_after_burst_mib"),
    Target("worker's idle CPU, % of a core", "idle", "worker_cpu_percent", at_most=0.5),
    Target("coordinator's idle CPU, % of a core", "idle", "coordinator_cpu_percent", at_most=3),
    Target("PSS per running job, MiB", "running", "pss_mib_per_job", at_most=0.25),
]

TARGETS = ONE_NODE + [replace(target, system="troupe-cluster") for target in CLUSTER]
