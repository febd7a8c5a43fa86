"""One `troupe node`, through all its restarts."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import processes
from .client import BUILD
from .patience import DEADLINE_SECONDS, wait_until


class Node:
    """`launcher` is the command line up to the word `node`. With no `host`, the node does not listen."""

    def __init__(self, name: str, data: Path, log: Path, env: dict[str, str], options: Sequence[str | Path] = (),
                 launcher: Sequence[str | Path] = (BUILD / "troupe",), host: str | None = "127.0.0.1") -> None:
        self.name = name
        self.data = data
        self.profile = data / "admin.profile"
        self.log = log
        self.options = list(options)
        self.token: str | None = None
        self.address: str | None = None
        self._env = env
        self._launcher = launcher
        self._resources = contextlib.ExitStack()
        if host is not None:
            self.move_to(host)

    def close(self) -> None:
        self._resources.close()

    def move_to(self, host: str) -> None:
        """Takes effect at the next start."""
        # A socket that is bound and never listens keeps the port from everybody else while the node is down.
        reservation = self._resources.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((host if host.startswith("127.") else "", 0))
        self.host, self.port = host, reservation.getsockname()[1]
        self.address = f"{host}:{self.port}"

    def spawn(self) -> None:
        words = [*self._launcher, "node", "--data-dir", self.data, "--name", self.name, *self.options]
        words += ["--listen", self.address] if self.address else []
        words += ["--join", self.token] if self.token else []
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(words, cwd="/", env=self._env, stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log)
        self._resources.callback(self.process.wait, DEADLINE_SECONDS)

    def start(self) -> None:
        """Returns when the node is ready."""
        self.spawn()
        self.says("is ready")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def said(self) -> str:
        """The log since the last start."""
        return self.log.read_bytes()[self._log_start:].decode(errors="replace")

    def says(self, pattern: str) -> None:
        def logged() -> bool:
            running = self.running
            found = re.search(pattern, self.said()) is not None
            if not found and not running:
                raise AssertionError(f"{self.name} exited with {self.process.returncode}:\n{self.said()[-3000:]}")
            return found

        wait_until(logged, f"{self.name} says {pattern!r}")

    def gives_up(self) -> str:
        """Waits for the node to exit with a failure by itself, and returns what it said."""
        wait_until(lambda: not self.running, f"{self.name} exits")
        if self.process.returncode != 1:
            raise AssertionError(f"{self.name} exited with {self.process.returncode}, not 1:\n{self.said()[-3000:]}")
        if "deadline has passed" in self.said():
            raise AssertionError(f"{self.name} hung as it stopped")
        return self.said()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(DEADLINE_SECONDS)

    def kill(self) -> None:
        """Fails if the node has already died of something else."""
        if (code := self.stop(signal.SIGKILL)) != -signal.SIGKILL:
            raise AssertionError(f"{self.name} had exited with {code}:\n{self.log.read_text()[-3000:]}")

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def credential(self) -> dict[str, str]:
        """Its certificate and its key, as a profile would hold them."""
        blocks = re.findall(r"-----BEGIN .*?-----END [A-Z ]*-----\n", (self.data / "credential").read_text("latin-1"),
                            re.DOTALL)
        return {"certificate": "".join(blocks[:-1]), "key": blocks[-1]}

    def keeper(self) -> int | None:
        found = processes.running("troupe-keeper", "serve", str(self.data / "keeper"))
        return found[0] if found else None

    def kill_keeper(self) -> None:
        keeper = self.keeper()
        if keeper is None:
            raise AssertionError("the node has no keeper")
        os.kill(keeper, signal.SIGKILL)
        wait_until(lambda: keeper not in processes.descendants(), "the keeper is dead")

    def etcd(self) -> int | None:
        """The process of its member."""
        for pid in processes.running("etcd"):
            if any(word.startswith(f"--data-dir={self.data}/") for word in processes.arguments(pid)):
                return pid
        return None

    def kill_etcd(self) -> None:
        os.kill(wait_until(self.etcd, f"{self.name} runs its etcd member"), signal.SIGKILL)
