"""The machine with no system on it: a job is a child process, and nothing is recorded or synced."""
import shlex
from io import BufferedReader
from pathlib import Path

from harness import Span, run_program
from systems.node import Programs
from systems.system import System


class Bare(System):
    @staticmethod
    def locate(build: Path) -> Programs:
        return {}

    def version(self) -> str:
        return f"sh is {Path('/bin/sh').resolve().name}"

    def start(self) -> float:
        return self.run("true").seconds

    def run(self, command: str, jobs: int = 1) -> Span:
        if jobs > 1:
            command = f"seq {jobs} | xargs -P{self.setup.slots} -I{{}} /bin/sh -c {shlex.quote(command)}"
        return run_program("/bin/sh", "-c", command)

    def run_with_log(self, command: str, megabytes: int) -> BufferedReader:
        self.run(f"{command} | cat > log")
        return open("log", "rb")
