"""One case on one fresh system. `Trial.run` starts this file as PID 1 of the trial's namespaces."""
import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import harness
import machine
from cases import CASES
from systems import SYSTEMS
from systems.node import Programs
from systems.system import Setup
from workloads import Figures, Sizes


@dataclass(frozen=True)
class Outcome:
    version: str
    figures: Figures
    unroutable_packets: int


@dataclass(frozen=True)
class Trial:
    case: str
    system: str
    programs: Programs
    sizes: Sizes
    timeout_s: int

    def run(self, directory: Path) -> Outcome:
        with SYSTEMS[self.system].tidying_host():
            argv = [sys.executable, str(Path(__file__).resolve()), json.dumps(asdict(self))]
            return Outcome(**json.loads(harness.run_isolated(argv, directory)))

    def run_inside(self) -> Outcome:
        harness.furnish_namespaces(self.timeout_s)
        case = CASES[self.case]
        sizes = case.resize(self.sizes)
        system = SYSTEMS[self.system](Setup(self.programs, sizes.slots, case.shell, case.own_programs))
        version = system.version()
        figures = case.measure(system, sizes)
        return Outcome(version, figures, machine.unroutable_packets())


def main() -> None:
    fields = json.loads(sys.argv[1])
    trial = Trial(**fields | {"sizes": Sizes(**fields["sizes"])})
    try:
        print(json.dumps(asdict(trial.run_inside())))
    except harness.Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
