"""The `troupe` command, and a run as the command shows it."""

import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .patience import DEADLINE_SECONDS, wait_until

BUILD = Path(os.environ.get("TROUPE_BUILD", Path(__file__).parents[3] / "build")).resolve()


@dataclass
class Outcome:
    code: int
    data: bytes
    err: str

    @property
    def out(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def json(self) -> Any:
        return json.loads(self.data)


class Command:
    """A command in progress. Its output goes to files, so it never waits for a reader."""

    def __init__(self, words: list[str], directory: Path, env: dict[str, str], stdin: str = "") -> None:
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self._words = words
        with tempfile.TemporaryFile("w+") as given:
            given.write(stdin)
            given.seek(0)
            self.process = subprocess.Popen(
                words, cwd=directory, env=env, stdin=given, stdout=self._out, stderr=self._err)

    def out(self) -> bytes:
        """Standard output so far."""
        return os.pread(self._out.fileno(), os.fstat(self._out.fileno()).st_size, 0)

    def err(self) -> bytes:
        """Standard error so far."""
        return os.pread(self._err.fileno(), os.fstat(self._err.fileno()).st_size, 0)

    def finish(self, code: int | None = 0) -> Outcome:
        """Waits for the end, and requires this exit code unless it is None."""
        with self._out, self._err:
            self.process.wait(DEADLINE_SECONDS)
            outcome = Outcome(self.process.returncode, self.out(), self.err().decode(errors="replace"))
        if code not in (None, outcome.code):
            raise AssertionError(f"`{shlex.join(self._words)}` exited with {outcome.code}, not {code}\n"
                                 f"{outcome.out[-3000:]}\n{outcome.err[-3000:]}")
        return outcome


class Client:
    """Calls `troupe` in a directory, with nothing of the tester's own environment."""

    def __init__(self, directory: Path, env: dict[str, str]) -> None:
        self.directory = directory
        self.env = env

    def start(self, *words: str | Path, env: dict[str, str] | None = None, stdin: str = "") -> Command:
        return Command([str(BUILD / "troupe"), *map(str, words)], self.directory, self.env | (env or {}), stdin)

    def __call__(self, *words: str | Path, code: int | None = 0, env: dict[str, str] | None = None,
                 stdin: str = "") -> Outcome:
        return self.start(*words, env=env, stdin=stdin).finish(code)


class Run:
    def __init__(self, troupe: Client, run_id: str) -> None:
        self._troupe = troupe
        self.id = run_id

    def status(self) -> dict:
        return self._troupe("status", self.id, "--json").json

    def jobs(self) -> dict[str, dict]:
        """By name."""
        return {job["name"]: job for job in self.status()["jobs"]}

    def results(self) -> dict[str, str]:
        return {name: job["status"] for name, job in self.jobs().items()}

    def job(self, name: str) -> dict:
        """With its steps and outputs."""
        (job,) = self._troupe("status", self.id, name, "--json").json["jobs"]
        return job

    def outcomes(self, name: str) -> list[str]:
        return [step["outcome"] for step in self.job(name)["steps"]]

    def log(self, *words: str) -> str:
        return self._troupe("logs", self.id, "--raw", *words).out

    def waits(self, name: str, cause: str) -> None:
        """Waits until the job is queued for a reason that mentions `cause`."""
        def explained() -> bool:
            job = self.jobs().get(name)
            return job is not None and job["status"] == "queued" and cause in job["waiting_reason"]

        wait_until(explained, f"the job {name} waits because of {cause!r}")

    def job_ends(self, name: str) -> dict:
        wait_until(lambda: self.jobs().get(name, {}).get("ended_unix_ms"), f"the job {name} ends")
        return self.job(name)

    def cancel(self, *options: str) -> None:
        self._troupe("cancel", self.id, *options)

    def ends(self, status: str = "success") -> "Run":
        """Waits for the run, and requires this status of it."""
        outcome = self._troupe("wait", self.id, "--json", code=0 if status == "success" else 1)
        if outcome.json["status"] != status:
            raise AssertionError(f"the run ended as {outcome.json['status']}, not {status}\n{outcome.err}")
        return self
