"""Gives each trial namespaces and a directory of its own, and starts and awaits its processes."""
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import machine

T = TypeVar("T")

# Where every system's jobs can read and write. Troupe's have a /tmp, /var/tmp and /home of their own.
SHARED = Path("/srv")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Failure(Exception):
    """The trial has no result. The message says why."""


@dataclass(frozen=True)
class Span:
    """From a submission until its result is known, in seconds since 1970."""

    began: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began


def scratch_root() -> Path:
    """Not /tmp, which is often in memory, where a synced commit costs nothing."""
    return Path(os.environ.get("TMPDIR") or "/var/tmp").resolve()


@contextmanager
def trial_directory(keep: bool) -> Iterator[Path]:
    directory = Path(tempfile.mkdtemp(prefix="bench-", dir=scratch_root()))
    try:
        yield directory
    finally:
        if not keep:
            shutil.rmtree(directory)
        os.sync()  # The next trial does not pay for this one's writes.


def run_isolated(argv: Sequence[str], directory: Path) -> str:
    """The output of a program run as PID 1 of new namespaces, so that no process or mount outlives it.

    It inherits none of the caller's variables, and so no proxy, token or address.
    """
    done = subprocess.run(
        ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", *argv], cwd=directory, text=True,
        env={"PATH": PATH, "HOME": str(directory), "LANG": "C.UTF-8"}, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise Failure(done.stderr.strip() or f"the trial ended with status {done.returncode}")
    return done.stdout


def furnish_namespaces(timeout_s: int) -> None:
    """The first thing that the isolated program does."""
    def give_up(*_: object) -> None:
        raise Failure(f"timed out after {timeout_s} s")

    if os.getpid() != 1 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise Failure("refusing to run outside a loopback-only namespace")
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(timeout_s)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    Path("shared").mkdir()
    Path("shared").chmod(0o1777)
    subprocess.run(["mount", "--bind", "shared", SHARED], check=True)


daemons: dict[str, subprocess.Popen[bytes]] = {}


def start_daemon(name: str, *argv: str, variables: Mapping[str, str] | None = None) -> int:
    """Returns its process id. Its output goes to NAME.log."""
    with open(f"{name}.log", "ab") as log:
        daemons[name] = subprocess.Popen(argv, stdout=log, stderr=log, env={**os.environ, **(variables or {})})
    return daemons[name].pid


def kill_daemon(name: str) -> float:
    """Sends SIGKILL to it and its children. Returns the time of that, once the daemon is gone."""
    daemon = daemons.pop(name)
    pids = [daemon.pid, *machine.children(daemon.pid)]
    killed = time.time()
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    daemon.wait()
    return killed


def until(probe: Callable[[], T | None], every_s: float = 0.01) -> T:
    """Polls until the probe gives something true, a daemon exits or the trial's time is up."""
    while True:
        try:
            if value := probe():
                return value
        except OSError:
            pass
        for name, daemon in daemons.items():
            if daemon.poll() is not None:
                raise Failure(f"{name} exited with {daemon.returncode}: {tail(f'{name}.log')}")
        time.sleep(every_s)


def run_program(*argv: str) -> Span:
    """Runs a program with its standard output in `stdout`. Unlike `subprocess`, adds next to nothing to its time."""
    with open("stdout", "wb") as out, open("stderr", "wb") as err:
        redirections = [(os.POSIX_SPAWN_DUP2, out.fileno(), 1), (os.POSIX_SPAWN_DUP2, err.fileno(), 2)]
        environment = dict(os.environ)
        began = time.time()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, environment, file_actions=redirections), 0)
        span = Span(began, time.time())
    if status != 0:
        raise Failure(f"`{' '.join(argv)}` failed: {tail('stderr')}")
    return span


def timed(work: Callable[[], object]) -> Span:
    began = time.time()
    work()
    return Span(began, time.time())


def output(*argv: str) -> str:
    run_program(*argv)
    return Path("stdout").read_text()


def tail(file: str) -> str:
    return "\n".join(Path(file).read_text(errors="replace").splitlines()[-10:])
