"""Measures Troupe, the bare machine, Nomad and Buildbot in one run, and compares Troupe with its targets."""
import argparse
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import harness
import machine
import report
from cases import CASES, PEERS, TROUPES, WORKLOADS, Case
from results import Results
from systems import SYSTEMS
from systems.node import Programs
from systems.system import Missing
from trial import Trial
from workloads import Sizes

ROOT = Path(__file__).resolve().parents[2]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (all)")
    add("--only", type=lambda text: text.split(","), default=list(SYSTEMS), metavar="SYSTEM,...",
        help=f"{', '.join(SYSTEMS)} (all)")
    add("--json", action="store_true", help="print one object, which also has each repeat's figures")
    add("--build", type=Path, default=os.environ.get("TROUPE_BUILD") or ROOT / "build", metavar="DIR",
        help="holds troupe, troupe-keeper and bench ($TROUPE_BUILD, or else build/)")
    add("--keep", action="store_true", help="keep each trial's directory, with the system's logs")
    add("--repeats", type=positive, metavar="N", help="trials of each case on each system (1 to 5, by case)")
    for option, default, meaning in [
            ("--jobs", 2000, "jobs in a burst, for Troupe and the bare machine"),
            ("--peer-jobs", 100, "jobs in a burst, for Nomad and Buildbot"),
            ("--wide-jobs", 300, "jobs in Nomad's bursts with a slot for each job"),
            ("--slots", 8, "jobs that run at once"),
            ("--samples", 30, "jobs in a trial of latency"),
            ("--megabytes", 200, "size of the log"),
            ("--running", 50, "jobs that run while their memory is measured"),
            ("--idle", 10, "seconds for memory to settle, and over which idle CPU is measured"),
            ("--timeout", 600, "seconds allowed for a trial")]:
        add(option, type=positive, default=default, metavar="N", help=f"{meaning} ({default})")

    options = parser.parse_intermixed_args()
    for given, known in ((options.workloads, WORKLOADS), (options.only, tuple(SYSTEMS))):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"`{unknown[0]}` is not one of {', '.join(known)}")
    return options


def check_host(build: Path) -> None:
    if os.geteuid() != 0:
        sys.exit("bench: making namespaces needs root; run it with sudo")
    for path in (ROOT, build, harness.scratch_root()):
        if path.is_relative_to(harness.SHARED):
            sys.exit(f"bench: a trial mounts over {harness.SHARED}, which would hide {path}; move it elsewhere")


def sizes_for(system: str, options: argparse.Namespace) -> Sizes:
    return Sizes(jobs=options.peer_jobs if system in PEERS else options.jobs, wide_jobs=options.wide_jobs,
                 slots=options.slots, samples=options.samples, megabytes=options.megabytes, running=options.running,
                 idle_s=options.idle)


def plan(cases: list[Case], programs: dict[str, Programs], options: argparse.Namespace) -> Iterator[Trial]:
    """A workload goes in rounds over its cases and systems, so that a slow spell of the machine hits all alike."""
    for workload in WORKLOADS:
        repeats = {(case.name, system): options.repeats or case.repeats_on(system)
                   for case in cases if case.workload == workload for system in case.systems if system in programs}
        for done in range(max(repeats.values(), default=0)):
            yield from (Trial(case, system, programs[system], sizes_for(system, options), options.timeout)
                        for (case, system), count in repeats.items() if done < count)


def carry_out(trial: Trial, results: Results, keep: bool) -> str:
    """Returns a line on how it went."""
    name = f"{CASES[trial.case].title}: {trial.system}"
    with harness.trial_directory(keep) as directory:
        try:
            outcome = trial.run(directory)
            results.add(trial.case, trial.system, outcome)
            figure, value = next(iter(outcome.figures.items()))
            line = f"{name}: {report.FIGURE_TITLES[figure]}: {report.number(value)}"
        except harness.Failure as failure:
            line = f"{name}: {failure}"
            results.failures.append(line)
    return f"{line} (kept {directory})" if keep else line


def main() -> int:
    options = parse_options()
    build = options.build.resolve()
    check_host(build)
    results = Results(machine.describe(harness.scratch_root()),
                      asdict(sizes_for("troupe", options)) | {"peer_jobs": options.peer_jobs})

    programs = {}
    for system in options.only:
        try:
            programs[system] = SYSTEMS[system].locate(build)
        except Missing as missing:
            results.not_measured[system] = str(missing)
            print(f"{system} is not measured: {missing}", file=sys.stderr)

    cases = [case for case in CASES.values() if case.workload in (options.workloads or WORKLOADS)]
    trials = list(plan(cases, programs, options))
    for number, trial in enumerate(trials, start=1):
        print(f"[{number}/{len(trials)}] {carry_out(trial, results, options.keep)}", file=sys.stderr)

    print(report.as_json(results, cases) if options.json else report.as_text(results, cases))
    return 1 if results.failures or results.not_measured.keys() & TROUPES else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
