"""All that one run of the benchmark has found."""
import statistics
from dataclasses import dataclass, field

from trial import Outcome


@dataclass
class Results:
    machine: dict[str, str]
    sizes: dict[str, float]
    versions: dict[str, str] = field(default_factory=dict)
    # By case, figure and system: a value for each repeat.
    samples: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)
    not_measured: dict[str, str] = field(default_factory=dict)  # Why, by system.
    failures: list[str] = field(default_factory=list)
    unroutable_packets: dict[str, int] = field(default_factory=dict)

    def add(self, case: str, system: str, outcome: Outcome) -> None:
        self.versions[system] = outcome.version
        self.unroutable_packets[system] = self.unroutable_packets.get(system, 0) + outcome.unroutable_packets
        for figure, value in outcome.figures.items():
            self.samples.setdefault(case, {}).setdefault(figure, {}).setdefault(system, []).append(value)

    def value(self, case: str, figure: str, system: str) -> float | None:
        """The median of the repeats; but lost lines are added up, since a median would hide them."""
        values = self.samples.get(case, {}).get(figure, {}).get(system)
        if not values:
            return None
        return sum(values) if figure == "lines_lost" else statistics.median(values)
