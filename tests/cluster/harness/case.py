"""The base of every test."""

import itertools
import json
import os
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

from . import processes
from .checkpoints import Checkpoints
from .client import BUILD, Client, Outcome, Run
from .node import Node

LOG_LINES_SHOWN = int(os.environ.get("TROUPE_LOG_LINES", 30))

needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


class Case(unittest.TestCase):
    """Gives a test its own directories, checkpoints and client, and afterwards kills whatever it started.

    `project` is where commands run, and `temp` is their TMPDIR.
    """

    maxDiff = 4000
    host = "127.0.0.1"  # Where steps reach the test.

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        self._result = result or self.defaultTestResult()
        self._problems_before = self._problems()
        return super().run(self._result)

    def _problems(self) -> int:
        return len(self._result.failures) + len(self._result.errors)

    def setUp(self) -> None:
        processes.adopt_orphans()
        self.scratch = self.make_directory()
        self.project, self.temp, self.home = (self.scratch / name for name in ("project", "temp", "home"))
        for directory in self.project, self.temp, self.home:
            directory.mkdir()

        self.checkpoints = Checkpoints(self.host)
        self.addCleanup(self.checkpoints.close)
        self.troupe = Client(self.project, {
            "PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home), "TMPDIR": str(self.temp),
            "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": str(self.scratch)})
        self._serial = itertools.count(1)
        self._nodes: list[Node] = []
        self.addCleanup(self._show_logs_if_failed)

    def _show_logs_if_failed(self) -> None:
        if self._problems() > self._problems_before:
            for log in sorted(self.scratch.glob("*.log")):
                lines = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
                print(f"\n--- The end of {log.name}", *lines, sep="\n", file=sys.stderr)

    def tearDown(self) -> None:
        try:
            for node in self._nodes:
                if node.process.poll() is None:
                    listed = self.troupe("dead-letter", "list", "--json", "--profile", node.profile).json
                    self.assertEqual(listed, {"dead_letters": []})
        finally:
            processes.kill_descendants()

    def make_directory(self, parent: str | Path | None = None) -> Path:
        path = self.enterContext(tempfile.TemporaryDirectory(prefix="troupe-test-", dir=parent))
        self.addCleanup(processes.kill_descendants)  # For a setUp that fails, since tearDown is then left out.
        return Path(path).resolve()

    def start_node(self, *options: str, slots: int = 8, data: Path | None = None,
                   launcher: Sequence[str | Path] = (BUILD / "troupe",)) -> Node:
        """Founds a cluster, and points the client at it."""
        name = f"node-{next(self._serial)}"
        node = Node("alpha", data or self.scratch / name, self.scratch / f"{name}.log", dict(self.troupe.env),
                    ["--slots", str(slots), *options], launcher)
        self.addCleanup(node.close)
        self.addCleanup(processes.kill_descendants)
        self._nodes.append(node)
        node.start()
        self.troupe.env["TROUPE_PROFILE"] = str(node.profile)
        return node

    def write(self, source: dict | str | bytes) -> Path:
        """Writes a workflow file outside the project. One that is given as data can call `checkpoint`."""
        if isinstance(source, dict):
            source = source | {"env": self.checkpoints.env | source.get("env", {})}
            source = json.dumps(source, indent=1, ensure_ascii=False)
        path = self.scratch / f"workflow-{next(self._serial)}.yml"
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        return path

    def submit(self, source: dict | str | bytes, *options: str) -> Run:
        """Starts a node first if the test has none."""
        if not self._nodes:
            self.start_node()
        return Run(self.troupe, self.troupe("submit", self.write(source), *options).out.strip())

    def run_here(self, source: dict | str | bytes, *options: str, code: int = 0,
                 env: dict[str, str] | None = None) -> Outcome:
        return self.troupe("run", self.write(source), *options, code=code, env=env)
