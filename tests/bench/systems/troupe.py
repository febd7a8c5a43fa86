"""Troupe as users run it, alone or as a cluster: TLS, synced commits, isolated jobs and captured logs."""
import json
import os
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

from harness import Failure, Span, kill_daemon, output, run_program, tail, until
from systems.node import COORDINATOR, WORKER, Node, Programs, split
from systems.system import Missing, Setup, System, find_program

CLIENT = "bench"  # The program of client.cpp.
PROFILE = "coordinator1/admin.profile"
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
        # The client would wait for ever for a node that has exited.
        until(lambda: select.select([self.process.stdout], [], [], 1)[0], every_s=0)
        line = self.process.stdout.readline()
        if not line:
            raise Failure(f"the client exited: {tail('client.log')}")
        return line


class Troupe(System):
    """One node, which coordinates and has all the slots."""

    coordinators, workers = 1, 0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.program = setup.programs["troupe"]
        self.nodes = setup.equip(self.plan_nodes())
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
        founder, *others = self.nodes
        self.server_pid = start_node(founder)
        until(Path(PROFILE).exists, every_s=0.001)
        if others:
            self.join(others)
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

    def kill_leader(self) -> float:
        """Its etcd member is its child, and dies with it."""
        return kill_daemon(until(lambda: str(self.status()["leader"])))

    def plan_nodes(self) -> list[Node]:
        programs = {name: path for name, path in self.setup.programs.items() if name != CLIENT}
        own_slots = 0 if self.workers else self.setup.slots
        # A coordinator's etcd member takes ports just above its own.
        nodes = [Node(f"coordinator{n + 1}", COORDINATOR, f"127.0.0.1:{7400 + 10 * n}", own_slots, programs)
                 for n in range(self.coordinators)]
        return nodes + [Node(f"worker{n + 1}", WORKER, f"127.0.0.1:{7500 + n}", slots, programs)
                        for n, slots in enumerate(split(self.setup.slots, self.workers))]

    def join(self, nodes: list[Node]) -> None:
        for node in nodes:
            start_node(node, "--join", self.ask("token", "create", "--role", node.role).strip())
            until(lambda: "is ready" in Path(f"{node.name}.log").read_text())
        until(self.is_formed, every_s=0.1)
        # The client reads the profile once, and needs every address to outlast a coordinator.
        until(lambda: len(json.loads(Path(PROFILE).read_text())["addresses"]) == self.coordinators)

    def is_formed(self) -> bool:
        status = self.status()
        voters = [each["seat"] for each in status["coordinators"]].count("voter")
        return voters == self.coordinators and bool(status["connected_workers"] == self.workers)

    def status(self) -> Any:
        return json.loads(self.ask("cluster", "status", "--json"))

    def ask(self, *arguments: str) -> str:
        return output(self.program, "--profile", PROFILE, *arguments)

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


class TroupeCluster(Troupe):
    """The coordinators have no slots."""

    coordinators, workers = 3, 2

    @staticmethod
    def locate(build: Path) -> Programs:
        return Troupe.locate(build) | {"etcd": find_program("etcd", "Debian")}


def start_node(node: Node, *options: str) -> int:
    if etcd := node.programs.get("etcd"):
        config = Path(f"{node.name}.yml")
        config.write_text(f"etcd:\n  program: {json.dumps(etcd)}\n")
        options += ("--config", str(config))
    return node.start("troupe", "node", "--name", node.name, "--data-dir", node.name, "--listen", node.address,
                      "--slots", str(node.slots), *options)
