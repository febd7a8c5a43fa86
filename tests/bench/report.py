"""The results as tables, or as JSON."""
import json
from collections.abc import Mapping
from dataclasses import asdict

from cases import CASES, Case
from results import Results
from systems import SYSTEMS
from targets import TARGETS, Target

Row = list[str]

TARGET_HEADINGS = {"troupe": "Troupe, one node", "troupe-cluster": "Troupe, 3 coordinators and 2 workers"}

FIGURE_TITLES = {
    "jobs_per_s": "jobs per second",
    "cpu_ms_per_job": "machine CPU per job, ms",
    "start_p50_ms": "to first instruction, p50, ms",
    "start_p99_ms": "to first instruction, p99, ms",
    "result_p50_ms": "to result known, p50, ms",
    "running_ms": "from the kill to a new job running, ms",
    "mb_per_s": "written and read back, MB/s",
    "job_ms": "the job, ms",
    "read_ms": "reading back, ms",
    "lines_lost": "lines lost",
    "accepted_ms": "to first accepted job, ms",
    "pss_mib": "PSS, MiB",
    "coordinator_pss_mib": "  highest coordinator or server",
    "worker_pss_mib": "  highest worker or client",
    "server_pss_mib": "PSS of the node, server or master alone, MiB",
    "rss_mib": "RSS, MiB",
    "cpu_percent": "CPU, % of a core",
    "coordinator_cpu_percent": "  highest coordinator or server",
    "worker_cpu_percent": "  highest worker or client",
    "pss_after_burst_mib": "PSS after a burst, MiB",
    "coordinator_pss_after_burst_mib": "  highest coordinator or server",
    "worker_pss_after_burst_mib": "  highest worker or client",
    "pss_mib_per_job": "PSS per job, MiB",
    "processes_per_job": "added processes per job",
}


def as_json(results: Results, cases: list[Case]) -> str:
    figures = {case: {figure: {system: results.value(case, figure, system) for system in by_system}
                      for figure, by_system in by_figure.items()}
               for case, by_figure in results.samples.items()}
    targets = [asdict(target) | {"value": target.value(results), "verdict": target.verdict(results)}
               for target in targets_of(cases)]
    return json.dumps(asdict(results) | {"figures": figures, "targets": targets})


def as_text(results: Results, cases: list[Case]) -> str:
    tables = [figure_rows(results, cases)]
    tables += [target_rows(results, cases, system) for system in TARGET_HEADINGS if system in results.versions]
    return "\n\n".join([*map(table, tables), "\n".join(notes(results))])


def targets_of(cases: list[Case]) -> list[Target]:
    return [target for target in TARGETS if CASES[target.case] in cases]


def figure_rows(results: Results, cases: list[Case]) -> list[Row]:
    systems = [system for system in SYSTEMS if system in results.versions]
    rows = [["Figures", *systems]]
    for case in cases:
        if case.name not in results.samples:
            continue
        rows.append([case.title, *("" for _ in systems)])
        for figure in sorted(results.samples[case.name], key=list(FIGURE_TITLES).index):
            values = (results.value(case.name, figure, system) for system in systems)
            rows.append([f"  {FIGURE_TITLES[figure]}", *map(number, values)])
    return rows


def target_rows(results: Results, cases: list[Case], system: str) -> list[Row]:
    return [[TARGET_HEADINGS[system], "value", "target", ""]] + [
        [target.title, number(target.value(results)), bound(target), target.verdict(results)]
        for target in targets_of(cases) if target.system == system]


def bound(target: Target) -> str:
    if target.at_least is not None:
        return f">= {target.at_least:.3g}"
    return "" if target.at_most is None else f"<= {target.at_most:.3g}"


def notes(results: Results) -> list[str]:
    lines = [facts("Machine", results.machine), facts("Versions", results.versions), facts("Sizes", results.sizes)]
    lines += [f"Not measured: {system}: {reason}" for system, reason in results.not_measured.items()]
    lines += [f"Failed: {failure}" for failure in results.failures]
    lines += [f"{system} tried to send {count} packets beyond loopback"
              for system, count in results.unroutable_packets.items() if count]
    return lines


def facts(title: str, values: Mapping[str, object]) -> str:
    return f"{title}: " + "; ".join(f"{name.replace('_', ' ')} = {value}" for name, value in values.items())


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def table(rows: list[Row]) -> str:
    """The first column is set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ("   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
