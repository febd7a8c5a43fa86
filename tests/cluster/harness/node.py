"""A `troupe node` on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import processes
from .client import BUILD
from .patience import DEADLINE_SECONDS, wait_until


class Node:
    """`launcher` is the command line up to the word `node`."""

    def __init__(self, data: Path, log: Path, env: dict[str, str], options: Sequence[str] = (),
                 launcher: Sequence[str | Path] = (BUILD / "troupe",)) -> None:
        self.data = data
        self.profile = data / "admin.profile"
        self.log = log
        self._env = env

        # A socket that is bound and never listens keeps the port from everybody else while the node is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.address = "%s:%d" % self._reservation.getsockname()
        self._words = [*launcher, "node", "--data-dir", data, "--listen", self.address, *options]

    def close(self) -> None:
        self._reservation.close()
        self.process.wait(DEADLINE_SECONDS)

    def spawn(self) -> None:
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self._words, cwd="/", env=self._env, stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log)

    def start(self) -> None:
        """Returns when the node is ready."""
        def ready() -> bool:
            said = self.log.read_bytes()[self._log_start:].decode(errors="replace")
            if self.process.poll() is not None:
                raise AssertionError(f"the node exited with {self.process.returncode}:\n{said}")
            return "is ready" in said

        self.spawn()
        wait_until(ready, "the node is ready")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(DEADLINE_SECONDS)

    def kill(self) -> None:
        """Fails if the node has already died of something else."""
        if (code := self.stop(signal.SIGKILL)) != -signal.SIGKILL:
            raise AssertionError(f"the node had exited with {code}:\n{self.log.read_text()[-3000:]}")

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def keeper(self) -> int | None:
        found = processes.running("troupe-keeper", "serve", str(self.data / "keeper"))
        return found[0] if found else None

    def kill_keeper(self) -> None:
        keeper = self.keeper()
        if keeper is None:
            raise AssertionError("the node has no keeper")
        os.kill(keeper, signal.SIGKILL)
        wait_until(lambda: keeper not in processes.descendants(), "the keeper is dead")
