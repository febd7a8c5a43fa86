"""One of a system's daemons, which in production would have a machine to itself."""
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import Failure, start_daemon

Programs = dict[str, str]  # Absolute paths, by name.

COORDINATOR, WORKER = "coordinator", "worker"  # Nomad calls them server and client.


@dataclass(frozen=True)
class Node:
    name: str
    role: str
    address: str
    slots: int
    programs: Programs
    variables: dict[str, str] = field(default_factory=dict)

    def start(self, program: str, *arguments: str) -> int:
        return start_daemon(self.name, self.programs[program], *arguments, variables=self.variables)

    def with_own_programs(self) -> "Node":
        """PSS divides a file's pages among all that map it, so nodes that run the same files each look smaller."""
        directory = Path("programs", self.name).absolute()
        directory.mkdir(parents=True)
        for program in self.programs.values():
            for library in libraries_of(program):
                shutil.copy(library, directory)
        copies = {name: str(shutil.copy(path, directory / name)) for name, path in self.programs.items()}
        os.sync()
        return replace(self, programs=copies, variables={"LD_LIBRARY_PATH": str(directory)})


def libraries_of(program: str) -> list[str]:
    """All but the C library, which other processes share on any machine."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout  # Empty for a static program.
    return [path for name, path in re.findall(r"(\S+) => (/.*) \(", listing) if not name.startswith("libc.so")]


def split(slots: int, workers: int) -> list[int]:
    if slots < workers:
        raise Failure(f"{workers} workers need a slot each; ask for more than {slots}")
    return [len(range(worker, slots, workers)) for worker in range(workers)]
