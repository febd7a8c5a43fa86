"""Buildbot 3.7: one master on SQLite and one worker, set up by buildbot.cfg."""
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

from harness import Failure, Span, output, run_program, start_daemon, timed, until
from systems import web
from systems.node import Programs
from systems.system import CALLS_AT_ONCE, System, find_program

URL = "http://127.0.0.1:8010"


class Buildbot(System):
    events: HTTPResponse  # A line for each build request that completes.
    builds = 0  # How many have.

    @staticmethod
    def locate(build: Path) -> Programs:
        return {name: find_program(name, "Debian") for name in ("buildbot", "buildbot-worker")}

    def version(self) -> str:
        return output(self.setup.programs["buildbot"], "--version").split()[2]

    def start(self) -> float:
        """The time leaves out making the master's directory and database."""
        master, worker = self.setup.programs["buildbot"], self.setup.programs["buildbot-worker"]
        run_program(master, "create-master", "--quiet", "master")
        run_program(worker, "create-worker", "--quiet", "worker", "127.0.0.1:9989", "w", "local")
        shutil.copy(Path(__file__).with_suffix(".cfg"), "master/master.cfg")
        Path("master/slots").write_text(str(self.setup.slots))

        began = time.time()
        self.server_pid = start_daemon("master", master, "start", "--nodaemon", "master")
        self.events = until(lambda: web.request(f"{URL}/events"))
        until(lambda: "BuildMaster is running" in Path("master/twistd.log").read_text())
        self.launch("true", 1)
        accepted = time.time()

        # Second, because a worker that finds no master backs off for seconds.
        start_daemon("worker", worker, "start", "--nodaemon", "worker")
        self.wait(1)
        return accepted - began

    def run(self, command: str, jobs: int = 1) -> Span:
        def submit_and_wait() -> None:
            self.launch(command, jobs)
            self.wait(jobs)

        return timed(submit_and_wait)

    def run_separately(self, command: str, jobs: int) -> Span:
        def submit_and_wait() -> None:
            with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
                list(pool.map(lambda job: force(command, [job % self.setup.slots]), range(jobs)))
            self.wait(jobs)

        return timed(submit_and_wait)

    def launch(self, command: str, jobs: int) -> None:
        """A call can ask no more than one build of each builder."""
        for first in range(0, jobs, self.setup.slots):
            force(command, list(range(min(self.setup.slots, jobs - first))))

    def run_with_log(self, command: str, megabytes: int) -> HTTPResponse:
        self.run(command)
        return web.request(f"{URL}/builds/{self.builds}/steps/job/logs/stdio/raw")

    def wait(self, builds: int) -> None:
        for _ in range(builds):
            if json.loads(self.events.readline())["results"] != 0:
                raise Failure("a build failed")
            self.builds += 1


def force(command: str, builders: list[int]) -> None:
    web.call(f"{URL}/forceschedulers/force", {"builderNames": [f"b{n}" for n in builders], "command": command})
