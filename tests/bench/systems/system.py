"""What a workload may ask of a system."""
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

from harness import Span
from systems.node import Node, Programs

CALLS_AT_ONCE = 8  # When jobs are submitted separately.


class Missing(Exception):
    """The system is not installed. The message says how to get it."""


@dataclass(frozen=True)
class Setup:
    programs: Programs
    slots: int
    shell: str | None  # A workflow's `shell`, or None for its default. Only Troupe has the choice.
    own_programs: bool  # Whether each node runs copies of its own.

    def equip(self, nodes: list[Node]) -> list[Node]:
        return [node.with_own_programs() for node in nodes] if self.own_programs else nodes


class System(ABC):
    """One instance, with its state in the working directory. It ends with the trial's namespaces.

    A job is a shell command. A method that waits for jobs raises `Failure` unless all of them succeed.
    """

    server_pid: int  # Of the process that takes submissions, once started.
    nodes: Sequence[Node] = ()  # Of a system that can be a cluster.

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @staticmethod
    @abstractmethod
    def locate(build: Path) -> Programs:
        """Raises `Missing` if a program is."""

    @staticmethod
    @contextmanager
    def tidying_host() -> Iterator[None]:
        """Surrounds a trial from outside, to remove what namespaces do not contain."""
        yield

    @abstractmethod
    def version(self) -> str:
        """Also brings the programs into the page cache."""

    @abstractmethod
    def start(self) -> float:
        """Starts from nothing and runs one job. Returns the seconds until that job was accepted."""

    @abstractmethod
    def run(self, command: str, jobs: int = 1) -> Span:
        """Submits the jobs together through the API, and waits for them."""

    @abstractmethod
    def run_with_log(self, command: str, megabytes: int) -> AbstractContextManager[BufferedIOBase]:
        """Runs a job that prints this much to its end, then opens its log."""

    def run_separately(self, command: str, jobs: int) -> Span:
        """Submits each job with a call of its own, and waits for them."""
        raise NotImplementedError

    def run_by_cli(self, command: str) -> Span:
        """Submits a job through the command line, and waits for it."""
        raise NotImplementedError

    def launch(self, command: str, jobs: int) -> None:
        """Submits the jobs together and does not wait."""
        raise NotImplementedError

    def kill_leader(self) -> float:
        """Returns the time at which it was killed. `run` goes on working."""
        raise NotImplementedError


def find_program(name: str, source: str) -> str:
    variable = name.upper().replace("-", "_")
    path = shutil.which(os.environ.get(variable) or name)
    if not path:
        raise Missing(f"no `{name}`: install it from {source}, and put it on PATH or name it in ${variable}")
    return os.path.abspath(path)
