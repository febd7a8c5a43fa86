"""One `troupe node` as users run it: TLS, synced commits, isolated jobs and captured logs."""
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from harness import Failure, Span, output, run_program, start_daemon, tail, until
from systems.system import Missing, Programs, Setup, System

CLIENT = "bench"  # The program of client.cpp.
PROFILE = "data/admin.profile"
WORKFLOW = "bench.yml"


class Client:
    """Calls the API over one channel, which its first submission opens."""

    def __init__(self, program: str) -> None:
        with open("client.log", "wb") as log:
            self.process = subprocess.Popen(
                [program, PROFILE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        self.read_line()

    def submit(self, runs: int) -> None:
        print(runs, WORKFLOW, file=self.process.stdin, flush=True)

    def wait(self, jobs: int) -> tuple[Span, float]:
        """Also gives the time at which the last run was accepted."""
        began, accepted, ended, succeeded = map(int, self.read_line().split())
        if succeeded != jobs:
            raise Failure(f"{succeeded} of {jobs} jobs succeeded")
        return Span(began / 1e9, ended / 1e9), accepted / 1e9

    def read_line(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise Failure(f"{tail('client.log')}\n{tail('node.log')}")
        return line


class Troupe(System):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.program = setup.programs["troupe"]
        Path("node.log").touch()
        self.client = Client(setup.programs[CLIENT])
        self.make_repository()

    @staticmethod
    def locate(build: Path) -> Programs:
        programs = {name: str(build / name) for name in ("troupe", "troupe-keeper", CLIENT)}
        for path in programs.values():
            if not os.access(path, os.X_OK):
                raise Missing(f"no {path}: `./dev bench` builds it")
        return programs

    def version(self) -> str:
        return output(self.program, "--version").split()[1]

    def start(self) -> float:
        self.write_workflow("true")
        began = time.time()
        self.server_pid = start_daemon("node", self.program, "node", "--data-dir", "data", "--listen", "127.0.0.1:7400",
                                       "--slots", str(self.setup.slots))
        until(Path(PROFILE).exists, every_s=0.001)
        self.client.submit(runs=1)
        _, accepted = self.client.wait(jobs=1)
        return accepted - began

    def run(self, command: str, jobs: int = 1) -> Span:
        self.launch(command, jobs)
        return self.client.wait(jobs)[0]

    def run_separately(self, command: str, jobs: int) -> Span:
        self.write_workflow(command)
        self.client.submit(runs=jobs)
        return self.client.wait(jobs)[0]

    def run_by_cli(self, command: str) -> Span:
        self.write_workflow(command)
        return run_program(self.program, "--profile", PROFILE, "submit", "--wait", WORKFLOW)

    def launch(self, command: str, jobs: int) -> None:
        self.write_workflow(command, jobs)
        self.client.submit(runs=1)

    @contextmanager
    def run_with_log(self, command: str, megabytes: int) -> Iterator[BufferedIOBase]:
        self.run_by_cli(command)
        run = Path("stdout").read_text().strip()
        argv = [self.program, "--profile", PROFILE, "logs", "--raw", run]
        with subprocess.Popen(argv, stdout=subprocess.PIPE) as cli:
            yield cast(BufferedIOBase, cli.stdout)
        if cli.returncode != 0:
            raise Failure(f"`troupe logs` exited with {cli.returncode}")

    def write_workflow(self, command: str, jobs: int = 1) -> None:
        lines = ["on: push", "jobs:", "  job:", "    runs-on: self-hosted"]
        if jobs > 1:
            lines += ["    strategy:", "      matrix:", f"        n: {list(range(jobs))}"]
        lines += ["    steps:", f"      - run: {json.dumps(command)}"]
        if self.setup.shell:
            lines += [f"        shell: {self.setup.shell}"]
        # Some file systems write out at once a file that is truncated and filled again.
        Path(WORKFLOW).unlink(missing_ok=True)
        Path(WORKFLOW).write_text("\n".join(lines) + "\n")

    @staticmethod
    def make_repository() -> None:
        """Users submit from a work tree, where the command line also has to find the commit."""
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
        subprocess.run([*git, "init", "--quiet", "--initial-branch=main"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--message=Begin"], check=True)
